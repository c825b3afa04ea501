oned_add_subdirectories()
oned_library(oned_backends SOURCES builtin.cpp
             USES oned_cpu_backend oned_opencl_backend oned_plugin_backend oned_reference_backend)
