oned_library(oned_evaluate SOURCES comparison.cpp probes.cpp verification.cpp
             USES oned_rewrite oned_runtime)
