find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# oned_test(NAME SOURCES file... USES library...)
function(oned_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES} oned_test_files GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)  # Tests take longer to optimize than to run.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

oned_add_subdirectories()
