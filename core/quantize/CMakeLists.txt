oned_library(oned_quantize
  SOURCES activations.cpp calibration.cpp constants.cpp grid.cpp operator_rules.cpp ports.cpp
          quantizer.cpp samples.cpp scheme.cpp
  USES oned_rewrite oned_runtime)
