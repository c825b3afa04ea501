#pragma once

#include <filesystem>
#include <map>

#include "core/ir/model.h"

namespace oned::onnx {

struct ImportOptions {
  /// Where external data lies.
  std::filesystem::path folder;
  /// In place of the graph's own, if there are any.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// By name. The name is empty for a model of one such port.
  std::map<std::string, Shape> input_shapes;
  std::map<std::string, Shape> output_shapes;
  /// The first is for GRU too.
  bool unrolls_rnn = false;
  bool unrolls_lstm = false;
};

struct Imported {
  /// Each convolution still lies between two transposes, and each quantized operator between
  /// conversions.
  Model model;
  /// Whether the source has 16-bit floats. They are float32 in the model.
  bool has_halves;
};

/// Fails with the list of all that is unsupported.
Imported import_model(const Bytes& file, const ImportOptions& options = {});

/// Stores large float32 constants as float16 before a DEQUANTIZE, where that loses nothing.
void store_halves(Model& model);

}  // namespace oned::onnx
