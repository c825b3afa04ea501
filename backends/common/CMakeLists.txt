oned_library(oned_backend_common SOURCES layer.cpp matrices.cpp operands.cpp reduced_axes.cpp
             USES oned_runtime)
