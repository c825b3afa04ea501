oned_library(oned_ops
  SOURCES activation.cpp arithmetic.cpp conversion.cpp convolution.cpp fully_connected.cpp
          fused_activation.cpp integer_math.cpp movement.cpp pooling.cpp reduction.cpp
          registry.cpp reshaping.cpp strided_offset.cpp weighted_sum.cpp window.cpp
  USES oned_ir)
