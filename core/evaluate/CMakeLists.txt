oned_library(oned_evaluate SOURCES accuracy.cpp comparison.cpp detection_precision.cpp probes.cpp verification.cpp
             USES oned_rewrite oned_runtime)
