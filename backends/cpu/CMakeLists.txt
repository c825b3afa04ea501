set(kernels kernels/portable.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND kernels kernels/avx2.cpp kernels/avx512.cpp kernels/avx512_vnni.cpp
       kernels/avx512_bf16.cpp)
  set(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  if(ONED_SANITIZE)
    list(APPEND avx512 -O0)  # Unrolled and instrumented, each takes minutes to compile.
  endif()
  set_property(SOURCE kernels/avx2.cpp PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE kernels/avx512.cpp PROPERTY COMPILE_OPTIONS ${avx512})
  set_property(SOURCE kernels/avx512_vnni.cpp PROPERTY COMPILE_OPTIONS ${avx512} -mavx512vnni)
  set_property(SOURCE kernels/avx512_bf16.cpp PROPERTY COMPILE_OPTIONS ${avx512} -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND kernels kernels/neon.cpp kernels/neon_dot.cpp)
  set_property(SOURCE kernels/neon_dot.cpp PROPERTY COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()
oned_library(oned_cpu_kernels OWN_FLAGS SOURCES ${kernels})
target_compile_options(oned_cpu_kernels PRIVATE -fno-math-errno -Wno-psabi $<$<CONFIG:Release>:-O3>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_cpu_backend SOURCES ${sources} USES oned_backend_common oned_cpu_kernels)
set_source_files_properties(packed_layer.cpp winograd_weights.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CONFIG:Release>:-O3>)
