oned_test(quantize_test SOURCES accuracy_test.cpp calibration_test.cpp grid_test.cpp quantizer_test.cpp
          USES oned_quantize oned_test_models)
