find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
oned_library(oned_formats
  SOURCES circle_reader.cpp circle_writer.cpp dimension_symbols.cpp model_format.cpp nnpackage.cpp
          npy.cpp options_table.cpp payloads.cpp tensor_table.cpp
  USES oned_ops
  PRIVATE oned_model_schemas nlohmann_json::nlohmann_json)
