#pragma once

// Operators that run other subgraphs. They have no kernels: the runtime runs them between segments.

#include "core/ir/operator.h"

namespace oned {

/// Input 0 picks the branch, which takes the other inputs.
struct If {
  static const OpDef def;
  int32_t then_graph = 0;
  int32_t else_graph = 0;
  void fields(Fields& f) {
    f("then_subgraph_index", then_graph)("else_subgraph_index", else_graph);
  }
};

/// Passes its inputs through the body for as long as the condition holds for them.
struct While {
  static const OpDef def;
  int32_t condition = 0;
  int32_t body = 0;
  void fields(Fields& f) { f("cond_subgraph_index", condition)("body_subgraph_index", body); }
};

/// Runs a subgraph without ports, unless it has run since the state was reset.
struct CallOnce {
  static const OpDef def;
  int32_t graph = 0;
  void fields(Fields& f) { f("init_subgraph_index", graph); }
};

}  // namespace oned
