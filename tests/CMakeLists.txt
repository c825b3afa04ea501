find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

oned_precompiled(oned_test_headers <gmock/gmock.h>)
target_link_libraries(oned_test_headers PRIVATE GTest::gmock_main)
target_compile_options(oned_test_headers PRIVATE -O0)

# oned_test(NAME SOURCES file... USES library...)
function(oned_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES} oned_test_files GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)  # Tests take longer to optimize than to run.
  target_precompile_headers(${name} REUSE_FROM oned_test_headers)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

oned_add_subdirectories()
