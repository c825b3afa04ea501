add_library(oned_test_files STATIC files.cpp)
target_link_libraries(oned_test_files PUBLIC oned_base)
target_compile_definitions(oned_test_files PRIVATE ONED_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(oned_test_models STATIC models.cpp)
target_link_libraries(oned_test_models PUBLIC oned_reference_backend GTest::gtest)
