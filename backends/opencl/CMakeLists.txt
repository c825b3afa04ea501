find_package(OpenCL REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
set(embedded ${ONED_GENERATED_DIR}/opencl_sources.inc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${kernels} embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${kernels}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_opencl_backend SOURCES ${sources} ${embedded}
             USES oned_backend_common PRIVATE oned_digest OpenCL::OpenCL)
