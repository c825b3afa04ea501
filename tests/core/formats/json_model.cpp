#include "tests/core/formats/json_model.h"

#include <flatbuffers/idl.h>

#include <stdexcept>

#include "core/base/file.h"
#include "tests/support/files.h"

namespace oned {
namespace {

std::string schema_text(ModelFormat format) {
  std::string text(map_file(source_folder() / "proto/models/circle.fbs").text());
  if (format == ModelFormat::kCircle) return text;
  const auto replace = [&](std::string_view from, std::string_view to) {
    text.replace(text.find(from), from.size(), to);
  };
  replace("CIR0", "TFL3");
  replace("compression_type: CompressionType", "external_buffer: uint32");
  replace("  debug_metadata_index: int32 = -1 (id: 6);\n", "");
  replace("deprecated_data_format: DataFormat", "debug_metadata_index: int32 = -1");
  return text;
}

}  // namespace

Bytes json_model(const std::string& fields, ModelFormat format) {
  const std::string json =
      concat("{", format == ModelFormat::kTflite ? "version: 3, " : "", fields, "}");
  flatbuffers::Parser parser;
  if (!parser.Parse(schema_text(format).c_str()) || !parser.Parse(json.c_str())) {
    throw std::logic_error(parser.error_);
  }
  return Bytes::of(std::span(parser.builder_.GetBufferPointer(), parser.builder_.GetSize()));
}

}  // namespace oned
