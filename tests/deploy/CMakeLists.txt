add_test(NAME deploy.tensors COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tensors_test.sh)
