#pragma once

#include <filesystem>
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
  /// In a function: the attribute of its caller that gives the value.
  std::string reference;
};

using SourceAttributes = std::map<std::string, SourceAttribute, std::less<>>;

struct SourceNode {
  /// With its domain and a dot ahead, unless that is ONNX's own.
  std::string type;
  std::string name;
  /// An omitted one has an empty name.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  SourceAttributes attributes;
  /// The version of ONNX's own operator set that it was written for.
  int opset = 1;
  std::string overload;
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
  /// What the file says of the tensors in between.
  std::vector<SourcePort> described;
};

struct SourceFunction {
  /// Its ports have only names.
  SourceGraph body;
  SourceAttributes defaults;
};

struct SourceModel {
  SourceGraph graph;
  /// By type, as a node has it, and overload.
  std::map<std::pair<std::string, std::string>, SourceFunction> functions;
};

/// External data lies in `folder`.
SourceModel read_source(const Bytes& file, const std::filesystem::path& folder);

/// The main graph, with the bodies of local functions in place of their calls.
SourceGraph with_functions_inlined(const SourceModel& model);

/// Puts single nodes in place of chains that circle computes better as a whole.
void replace_idioms(SourceGraph& graph);

/// The element type with this number in ONNX. Fails if we lack it.
DType dtype_of(int64_t code);

}  // namespace oned::onnx
