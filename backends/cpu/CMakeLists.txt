set(kernels kernels/portable.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND kernels kernels/avx2.cpp kernels/avx512.cpp kernels/avx512_vnni.cpp)
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set_property(SOURCE kernels/avx2.cpp PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE kernels/avx512.cpp PROPERTY COMPILE_OPTIONS ${avx512})
  set_property(SOURCE kernels/avx512_vnni.cpp PROPERTY COMPILE_OPTIONS ${avx512} -mavx512vnni)
endif()
oned_library(oned_cpu_kernels SOURCES ${kernels})
target_compile_options(oned_cpu_kernels PRIVATE -fno-math-errno -Wno-psabi $<$<CONFIG:Release>:-O3>)

oned_library(oned_cpu_backend
  SOURCES band.cpp binary.cpp conversion.cpp cpu_backend.cpp depthwise.cpp dispatch.cpp elements.cpp
          gemm.cpp hybrid.cpp layer.cpp lstm.cpp matmul.cpp movement.cpp normalization.cpp
          packed_layer.cpp pooling.cpp rearrangement.cpp resize.cpp rope.cpp softmax.cpp unary.cpp
  USES oned_cpu_kernels oned_runtime)
