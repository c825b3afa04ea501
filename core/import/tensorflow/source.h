#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/ir/tensor.h"

namespace oned::tensorflow {

// TensorFlow's files as plain structs, so that few source files need protobuf.

/// An output of a node, by the node's place in its graph.
struct Edge {
  int node;
  int output = 0;
  auto operator<=>(const Edge&) const = default;
};

/// A part of a graph that can be called.
struct Routine {
  std::vector<Edge> arguments;
  std::vector<Edge> results;
  /// The nodes that must run, whether or not a result needs them.
  std::vector<int> effects;
};

/// A single value is a list of one. Booleans and element types are integers, and functions texts.
struct SourceAttribute {
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::vector<Shape> shapes;
  bool names_functions = false;
  /// Decodes on demand, so that a constant which nothing needs cannot fail an import.
  std::function<Tensor()> tensor;
};

struct SourceNode {
  std::string type;
  std::string name;
  std::vector<Edge> inputs;
  /// The nodes that run before it.
  std::vector<int> controls;
  std::map<std::string, SourceAttribute, std::less<>> attributes;
  /// The parts of its own graph that it calls, if it stands for TensorFlow 1's control flow.
  std::vector<Routine> routines;

  /// An empty one if it is absent.
  const SourceAttribute& attribute(std::string_view key) const;
};

using SourceNodes = std::vector<SourceNode>;

struct SourceFunction {
  SourceNodes nodes;
  Routine routine;
};

struct SourceSignature {
  /// Tensor names by key. The name is empty for a sparse or ragged tensor.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
};

struct Source {
  SourceNodes nodes;
  /// The version of the writer, or 0.
  int producer = 0;
  /// Each reads a function of the library.
  std::map<std::string, std::function<SourceFunction()>, std::less<>> functions;

  // Only a SavedModel has these.
  std::map<std::string, SourceSignature> signatures;
  std::string restore_node;
};

/// Whether the file starts as a GraphDef does, in either form.
bool looks_like_graph_def(const Bytes& file);
Source read_graph_def(const Bytes& file);

/// The meta graph with these tags. Without any, the only one, or else the one tagged "serve".
Source read_saved_model(const Bytes& file, const std::vector<std::string>& tags);

/// `node` or `node:output`, if the graph has that node.
std::optional<Edge> find_tensor(const SourceNodes& nodes, std::string_view name);

/// The element type with this number in TensorFlow. Fails if we lack it.
DType dtype_of(int64_t code);

/// The nodes that `roots` read or wait for, however indirectly, in the graph's order.
std::vector<int> nodes_before(const SourceNodes& nodes, std::vector<int> roots);

}  // namespace oned::tensorflow
