oned_proto_schema(oned_caffe_schema caffe)
oned_proto_schema(oned_caffe2_schema caffe2)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_caffe SOURCES ${sources} USES oned_lowering oned_outline
  PRIVATE oned_caffe_schema oned_caffe2_schema)
# No loop over weights lies here, and this compiles faster.
foreach(target oned_caffe oned_caffe_schema oned_caffe2_schema)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
target_link_libraries(oned_importers INTERFACE oned_caffe)
