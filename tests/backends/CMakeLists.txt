# One source, built into a plug-in for each way of being wrong.
foreach(fault future foreign hollow unplugged flaky)
  add_library(backend_${fault} MODULE faulty_plugin.c)
  target_compile_definitions(backend_${fault} PRIVATE FAULT_${fault})
  set_target_properties(backend_${fault} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/faulty_plugins)
  list(APPEND faulty_plugins backend_${fault})
endforeach()

oned_test(backends_test SOURCES opencl_test.cpp plugin_test.cpp
          USES oned_backends oned_formats oned_test_models)
add_dependencies(backends_test backend_example ${faulty_plugins})
set_source_files_properties(plugin_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            ONED_BUILD_DIR="${PROJECT_BINARY_DIR}")
