oned_proto_schema(oned_onnx_schema onnx)
oned_library(oned_outline
  SOURCES external_files.cpp outline.cpp protobuf_file.cpp
  USES oned_base
  PRIVATE oned_model_schemas oned_onnx_schema)
