#include "core/passes/layout.h"

#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/passes/channel_shuffles.h"
#include "core/passes/layout_hooks.h"
#include "core/passes/permutations.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"

namespace oned {
namespace {

/// The cost of bringing `value` from one order of its axes into another. A reshape counts as 1.
double bytes_moved(const Value& value, const Dims& from, const Dims& to) {
  if (from == to) return 0;
  const Shape shape = Shape(Dims::filled(from.size() - value.shape().rank(), 1)) + value.shape();
  const auto long_axes = [&](const Dims& order) {
    Dims axes;
    std::ranges::copy_if(order, std::back_inserter(axes),
                         [&](int64_t axis) { return !shape[static_cast<int>(axis)].is(1); });
    return axes;
  };
  if (long_axes(from) == long_axes(to)) return 1;
  constexpr int64_t kUsualSize = 16;
  auto bytes = static_cast<double>(element_size(value.dtype()));
  for (const Dim& size : shape) bytes *= static_cast<double>(size.value_or(kUsualSize));
  return bytes;
}

/// Operators of one rank that share turnable values, and so take one order.
class Region {
 public:
  Region(std::vector<Node*> nodes, int rank) : nodes_(std::move(nodes)), rank_(rank) {
    const std::unordered_set<const Node*> members(nodes_.begin(), nodes_.end());
    const auto is_inside = [&](Use use) {
      return members.contains(use.node) && is_turned_input(*use.node, use.index);
    };
    std::unordered_set<const Value*> seen;
    for (const Node* node : nodes_) {
      for (int i = 0; i < std::ssize(node->inputs()); ++i) {
        const Value* input = node->input(i);
        if (is_turned_input(*node, i) && needs_turning(*input) && seen.insert(input).second)
          add_entry(*input, std::ranges::all_of(input->uses(), is_inside));
      }
      if (!has_turned_outputs(*node)) continue;
      for (const Value* output : node->outputs()) {
        seen.insert(output);
        const size_t first = borders_.size();
        for (const Use use : output->uses()) {
          const Dims wanted = permutation_of(use.node).value_or(identity_permutation(rank_));
          const auto is_same = [&](const Border& border) { return border.orders[0] == wanted; };
          if (!is_inside(use) && std::none_of(borders_.begin() + first, borders_.end(), is_same))
            borders_.push_back({output, {wanted}});
        }
      }
    }
  }

  /// Of equals, the order that it has.
  Dims cheapest_order() const {
    std::vector<Dims> orders = {identity_permutation(rank_)};
    for (const Border& border : borders_) {
      if (std::ranges::count(orders, border.orders[0]) == 0) orders.push_back(border.orders[0]);
    }
    return std::ranges::min(orders, {}, [&](const Dims& order) { return cost(order); });
  }

  /// Each result comes from a transpose afterwards, which cancels with those that follow it.
  void turn(Graph& graph, const Dims& order) const {
    std::unordered_map<const Value*, Value*> twins;
    for (Node* node : nodes_) {
      Builder builder(graph, node);
      std::vector<Value*> inputs(node->inputs().begin(), node->inputs().end());
      for (int i = 0; i < std::ssize(inputs); ++i) {
        if (!is_turned_input(*node, i) || inputs[i]->shape().rank() == 0) continue;
        Value*& twin = twins[inputs[i]];
        inputs[i] = twin = twin != nullptr ? twin : add_transpose(builder, inputs[i], order);
      }
      std::vector<Value*> results = add_turned(builder, *node, inputs, order);
      const std::vector<Value*> outputs(node->outputs().begin(), node->outputs().end());
      for (size_t i = 0; i < results.size() && has_turned_outputs(*node); ++i) {
        twins[outputs[i]] = results[i];
        results[i]->name = graph.fresh_name(outputs[i]->name + "/turned");
        results[i]->type.shape = permuted(outputs[i]->shape(), order);
        results[i] = add_transpose(builder, results[i], inverse_of(order));
      }
      graph.erase(node);
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i]->data) {
          outputs[i]->data = results[i]->data;
        } else {
          graph.set_result(results[i]->producer(), 0, outputs[i]);
        }
      }
    }
  }

 private:
  /// A value that enters or leaves, with the orders in which the outside has or wants it. The
  /// cheapest of them counts.
  struct Border {
    const Value* value;
    std::vector<Dims> orders;
  };

  static bool needs_turning(const Value& value) { return !value.data && value.shape().rank() > 0; }

  void add_entry(const Value& value, bool is_ours_alone) {
    const std::optional<Dims> order =
        value.shape().rank() == rank_ ? permutation_of(value.producer()) : std::nullopt;
    Border& border = borders_.emplace_back(
        Border{&value, {order ? inverse_of(*order) : identity_permutation(rank_)}});
    // A transpose that others need runs anyway.
    if (!is_ours_alone) border.orders.push_back(identity_permutation(rank_));
  }

  double cost(const Dims& order) const {
    double bytes = 0;
    for (const Border& border : borders_) {
      bytes += std::min(bytes_moved(*border.value, border.orders.front(), order),
                        bytes_moved(*border.value, border.orders.back(), order));
    }
    for (const Node* node : nodes_) {
      const Dims restoring = has_turned_outputs(*node) ? Dims() : restoring_order(*node, order);
      if (!restoring.empty())
        bytes += bytes_moved(*node->output(), identity_permutation(restoring.size()),
                             inverse_of(restoring));
    }
    return bytes;
  }

  std::vector<Node*> nodes_;
  int rank_;
  std::vector<Border> borders_;
};

/// The nodes of each region, in execution order.
std::vector<std::vector<Node*>> regions_of(Graph& graph) {
  const std::vector<Node*> nodes = graph.node_list();
  std::vector<size_t> parents(nodes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  std::unordered_map<const Value*, size_t> first_nodes;
  std::vector<size_t> turnable;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::optional<int> rank = turnable_rank(*nodes[i]);
    if (!rank) continue;
    turnable.push_back(i);
    const auto share = [&](const Value* value) {
      if (value->data || value->shape().rank() != *rank) return;
      const size_t other = root_of(first_nodes.emplace(value, i).first->second);
      parents[root_of(i)] = other;
    };
    for (int input = 0; input < std::ssize(nodes[i]->inputs()); ++input) {
      if (is_turned_input(*nodes[i], input)) share(nodes[i]->input(input));
    }
    if (has_turned_outputs(*nodes[i])) std::ranges::for_each(nodes[i]->outputs(), share);
  }
  std::vector<std::vector<Node*>> regions(nodes.size());
  for (const size_t i : turnable) regions[root_of(i)].push_back(nodes[i]);
  std::erase_if(regions, [](const std::vector<Node*>& region) { return region.empty(); });
  return regions;
}

/// Leaves one transpose for each source and order.
void merge_transposes(Model& model) {
  const std::vector<std::string_view> names = {"remove_redundant_transpose",
                                               "remove_unnecessary_transpose"};
  apply_passes(model, select_passes(names));
  for (Graph& graph : model.graphs) {
    std::unordered_map<const Value*, std::vector<Node*>> by_source;
    for (Node* node : graph.node_list()) {
      const std::optional<Dims> order = permutation_of(node);
      if (!order || node->output()->is_graph_output()) continue;
      std::vector<Node*>& earlier = by_source[node->input(0)];
      const auto same = std::ranges::find(earlier, order, permutation_of);
      same == earlier.end() ? earlier.push_back(node)
                            : graph.replace_uses(node->output(), (*same)->output());
    }
    graph.remove_dead();
  }
}

/// Whether any region turned.
bool turn_regions(Graph& graph) {
  bool has_turned = false;
  for (std::vector<Node*>& nodes : regions_of(graph)) {
    const int rank = *turnable_rank(*nodes[0]);
    const Region region(std::move(nodes), rank);
    const Dims order = region.cheapest_order();
    if (order == identity_permutation(rank)) continue;
    region.turn(graph, order);
    has_turned = true;
  }
  return has_turned;
}

}  // namespace

void settle_layout(Model& model) {
  // A region's choice changes what its neighbours pay, which rarely reaches further than this.
  constexpr int kRounds = 4;
  merge_transposes(model);
  gather_channel_shuffles(model);
  for (int round = 0; round < kRounds; ++round) {
    bool has_turned = false;
    for (Graph& graph : model.graphs) has_turned |= turn_regions(graph);
    if (!has_turned) break;
    merge_transposes(model);
  }
  // Only now, since a reshape would hide the order from the regions beside it.
  const std::vector<std::string_view> names = {
      "substitute_transpose_to_reshape", "remove_redundant_reshape", "remove_unnecessary_reshape"};
  apply_passes(model, select_passes(names));
}

}  // namespace oned
