#pragma once

#include <map>
#include <memory>
#include <optional>

#include "core/ir/tensor.h"

namespace oned::onnx {

// An ONNX file as plain structs, so that only one source file needs protobuf.

struct SourceGraph;

/// A single number or text is a list of one.
struct SourceAttribute {
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::optional<Tensor> tensor;
  std::shared_ptr<const SourceGraph> graph;
};

struct SourceNode {
  /// With its domain and a dot ahead, unless that is ONNX's own.
  std::string type;
  std::string name;
  /// An omitted one has an empty name.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, SourceAttribute, std::less<>> attributes;
};

struct SourcePort {
  std::string name;
  /// None if the file gives no tensor type that we have.
  std::optional<TensorType> type;
};

struct SourceGraph {
  std::string name;
  /// Without those that have an initializer.
  std::vector<SourcePort> inputs;
  std::vector<SourcePort> outputs;
  std::map<std::string, Tensor> initializers;
  std::vector<SourceNode> nodes;
};

struct SourceModel {
  int opset = 1;
  SourceGraph graph;
};

SourceModel read_source(const Bytes& file);

/// The element type with this number in ONNX. Fails if we lack it.
DType dtype_of(int64_t code);

}  // namespace oned::onnx
