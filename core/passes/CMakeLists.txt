oned_library(oned_passes
  SOURCES activation_fusion.cpp affine_fusion.cpp constant_folding.cpp layout.cpp registry.cpp
          reshapes.cpp tflite_lowering.cpp transposes.cpp
  USES oned_rewrite)
