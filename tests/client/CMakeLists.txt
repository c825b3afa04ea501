oned_test(client_test SOURCES outputs_test.cpp USES oned_client oned_grpc)
