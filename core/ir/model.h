#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// A named entry point. It refers to ports by position, so it survives rewrites.
struct Signature {
  struct Port {
    std::string name;
    /// In the graph's inputs or outputs.
    int index;
  };
  std::string key;
  int graph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Metadata {
  std::string name;
  Bytes data;
};

struct Model {
  /// The first is the main one. Control flow names the others by index.
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;
  std::string description;

  Graph& main() { return graphs.front(); }
  const Graph& main() const { return graphs.front(); }

  /// Shares the constants' bytes.
  Model clone() const {
    Model copy{{}, signatures, metadata, description};
    for (const Graph& graph : graphs) copy.graphs.push_back(graph.clone());
    return copy;
  }
};

}  // namespace oned
