oned_proto_schema(oned_onnx_schema onnx)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_onnx SOURCES ${sources} USES oned_lowering PRIVATE oned_onnx_schema)
target_link_libraries(oned_importers INTERFACE oned_onnx)
