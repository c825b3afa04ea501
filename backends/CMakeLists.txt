oned_add_subdirectories()
oned_library(oned_backends SOURCES builtin.cpp USES oned_reference_backend)
