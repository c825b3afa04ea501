oned_test(ir_test SOURCES ir_test.cpp USES oned_test_models)
