file(GLOB kernels CONFIGURE_DEPENDS kernels/*.c)
oned_embed(embedded codegen_kernels.inc ${kernels})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_codegen SOURCES ${sources} ${embedded} USES oned_runtime)
