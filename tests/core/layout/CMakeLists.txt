oned_test(layout_test SOURCES layout_test.cpp USES oned_passes oned_test_models)
