file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_onnx SOURCES ${sources} USES oned_lowering oned_outline PRIVATE oned_onnx_schema)
target_link_libraries(oned_importers INTERFACE oned_onnx)
