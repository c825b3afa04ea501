oned_test(rewrite_test SOURCES driver_test.cpp USES oned_rewrite oned_test_models)
