oned_library(oned_onnx
  SOURCES call.cpp control.cpp elementwise.cpp emitter.cpp importer.cpp indexing.cpp matrices.cpp
          quantization.cpp recurrent.cpp reductions.cpp resize.cpp scope.cpp shapes.cpp source.cpp windows.cpp
  USES oned_ops
  PRIVATE oned_onnx_schema)
