oned_test(client_test SOURCES outputs_test.cpp USES oned_client oned_grpc)
oned_test(c_libraries_test SOURCES nnapi_operations_test.cpp nnapi_test.cpp nnfw_test.cpp
          USES neuralnetworks nnfw-dev oned_formats oned_test_models)
