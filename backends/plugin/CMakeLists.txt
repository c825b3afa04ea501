oned_library(oned_plugin_backend SOURCES library.cpp operator_view.cpp plugin_backend.cpp
             USES oned_runtime PRIVATE ${CMAKE_DL_LIBS})

add_library(backend_example MODULE example/example.c)
target_include_directories(backend_example PRIVATE .)
set_target_properties(backend_example PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/example_plugins)
oned_warnings(backend_example)
install(FILES oned_plugin.h TYPE INCLUDE COMPONENT libraries)
