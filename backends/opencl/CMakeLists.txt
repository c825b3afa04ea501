find_package(OpenCL REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
oned_embed(embedded opencl_sources.inc ${kernels})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_opencl_backend SOURCES ${sources} ${embedded}
             USES oned_backend_common PRIVATE oned_digest OpenCL::OpenCL)
