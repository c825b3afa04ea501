oned_library(oned_backend_common SOURCES layer.cpp operands.cpp USES oned_runtime)
