#include "core/ops/call_graph.h"

#include <set>

#include "core/base/limits.h"
#include "core/ir/verifier.h"
#include "core/ops/control_flow.h"
#include "core/ops/resources.h"

namespace oned {
namespace {

using Values = std::span<Value* const>;

void require_same_types(Values ours, Values theirs, const std::string& what) {
  require(ours.size() == theirs.size(), "it has ", ours.size(), " values for the ", theirs.size(),
          " ", what);
  for (size_t i = 0; i < ours.size(); ++i) {
    require(ours[i] != nullptr, "it omits one of the ", what);
    require(ours[i]->dtype() == theirs[i]->dtype(), "'", ours[i]->name, "' is ", ours[i]->dtype(),
            ", but '", theirs[i]->name, "', one of the ", what, ", is ", theirs[i]->dtype());
  }
}

void require_ports(const Model& model, int graph, Values inputs, Values outputs) {
  require_same_types(inputs, model.graphs[graph].inputs(), concat("inputs of subgraph ", graph));
  require_same_types(outputs, model.graphs[graph].outputs(), concat("outputs of subgraph ", graph));
}

void require_condition(Values values) {
  require(values.size() == 1 && values[0]->dtype() == DType::kBool &&
              !values[0]->shape().elements().conflicts_with(1),
          "its condition must be one bool");
}

void verify_call(const Model& model, const Node& node) {
  for (const int graph : called_graphs(node)) {
    require(0 <= graph && graph < std::ssize(model.graphs), "subgraph ", graph,
            " does not exist: there are ", model.graphs.size());
  }
  if (const auto* branch = node.as<If>()) {
    require_condition(node.inputs().first(1));
    require_ports(model, branch->then_graph, node.inputs().subspan(1), node.outputs());
    require_ports(model, branch->else_graph, node.inputs().subspan(1), node.outputs());
  } else if (const auto* loop = node.as<While>()) {
    const Values verdict = model.graphs[loop->condition].outputs();
    require_condition(verdict);
    require_ports(model, loop->condition, node.inputs(), verdict);
    require_ports(model, loop->body, node.inputs(), node.outputs());
    require_same_types(node.inputs(), node.outputs(), "outputs of the loop");
  } else if (const auto* once = node.as<CallOnce>()) {
    require_ports(model, once->graph, {}, {});
  }
}

/// Finds how deep, and by how many chains, each subgraph's calls go.
class CallWalker {
 public:
  explicit CallWalker(const Model& model) : model_(model), extents_(model.graphs.size()) {}

  void walk(int graph, int depth) {
    Extent& extent = extents_[graph];
    require(!extent.is_open, "subgraph ", graph, " calls itself, and recursion is not supported");
    limits::nesting.check("subgraphs are nested by", depth + extent.depth);
    if (extent.chains > 0) return;
    extent = {.is_open = true, .chains = 1};
    for (const Node& node : model_.graphs[graph].nodes()) {
      for (const int callee : called_graphs(node)) {
        walk(callee, depth + 1);
        extent.depth = std::max(extent.depth, extents_[callee].depth + 1);
        extent.chains += extents_[callee].chains;
        require(extent.chains <= kMaxCallChains, "the chains of calls are past the limit of ",
                kMaxCallChains);
      }
    }
    extent.is_open = false;
  }

 private:
  struct Extent {
    bool is_open = false;
    int depth = 0;
    int64_t chains = 0;
  };
  const Model& model_;
  std::vector<Extent> extents_;
};

/// Makes `shape` allow all that `other` does. Returns whether it had to change.
bool widen(Shape& shape, const Shape& other) {
  if (!shape.has_rank()) return false;
  if (!other.has_rank() || other.rank() != shape.rank()) {
    shape = Shape::unranked();
    return true;
  }
  bool changed = false;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!shape[axis].is_known() || shape[axis].same_as(other[axis])) continue;
    shape[axis] = Dim::unknown();
    changed = true;
  }
  return changed;
}

/// The subgraphs in which a shape had to change.
std::set<int> widen_once(const Model& model) {
  std::set<int> changed;
  const auto flow = [&](Values from, int graph, Values to) {
    for (size_t i = 0; i < to.size(); ++i) {
      if (widen(to[i]->type.shape, from[i]->shape())) changed.insert(graph);
    }
  };
  for (int caller = 0; caller < std::ssize(model.graphs); ++caller) {
    for (const Node& node : model.graphs[caller].nodes()) {
      if (const auto* loop = node.as<While>()) {
        const Graph& body = model.graphs[loop->body];
        flow(node.inputs(), loop->body, body.inputs());
        flow(body.outputs(), loop->body, body.inputs());
        flow(body.inputs(), loop->condition, model.graphs[loop->condition].inputs());
        flow(body.inputs(), caller, node.outputs());
      } else if (node.as<If>() != nullptr) {
        for (const int branch : called_graphs(node)) {
          flow(node.inputs().subspan(1), branch, model.graphs[branch].inputs());
          flow(model.graphs[branch].outputs(), caller, node.outputs());
        }
      }
    }
  }
  return changed;
}

}  // namespace

std::vector<int> called_graphs(const Node& node) {
  if (const auto* branch = node.as<If>()) return {branch->then_graph, branch->else_graph};
  if (const auto* loop = node.as<While>()) return {loop->condition, loop->body};
  if (const auto* once = node.as<CallOnce>()) return {once->graph};
  return {};
}

std::vector<const Graph*> reachable_graphs(const Model& model, int entry) {
  std::vector<const Graph*> graphs = {&model.graphs.at(entry)};
  std::set<int> seen = {entry};
  for (size_t i = 0; i < graphs.size(); ++i) {
    for (const Node& node : graphs[i]->nodes()) {
      for (const int callee : called_graphs(node)) {
        if (seen.insert(callee).second) graphs.push_back(&model.graphs.at(callee));
      }
    }
  }
  return graphs;
}

void verify_calls(const Model& model) {
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) with_context(node, [&] { verify_call(model, node); });
  }
  CallWalker walker(model);
  for (int graph = 0; graph < std::ssize(model.graphs); ++graph) walker.walk(graph, 0);
}

void widen_across_calls(Model& model) {
  for (std::set<int> changed; !(changed = widen_once(model)).empty();) {
    for (const int graph : changed) {
      for (Node* node : model.graphs[graph].node_list()) reinfer_shapes(*node);
    }
  }
}

void reinfer_shapes(Node& node) {
  if (node.as<ReadVariable>() || node.as<Opaque>() || !called_graphs(node).empty()) return;
  infer_shapes(node, Hints::kDiscard);
}

}  // namespace oned
