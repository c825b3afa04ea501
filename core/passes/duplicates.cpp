// Equal constants, and equal operators on equal inputs, are kept once.

#include <algorithm>
#include <unordered_map>

#include "core/ir/model.h"
#include "core/passes/families.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

size_t mixed(size_t hash, size_t more) { return hash * 0x100000001b3 ^ more; }

bool same_type(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.quantization == b.quantization && !a.shape.conflicts_with(b.shape);
}

/// Constants count by their elements, and all other values by who they are.
struct SameValue {
  static bool has_elements(const Value* value) {
    return value && value->is_constant() && value->dtype() != DType::kString;
  }

  /// Only the two ends of a constant count, so that most pages of the weights stay unread.
  size_t operator()(const Value* value) const {
    constexpr size_t kSample = 256;
    if (!has_elements(value)) return std::hash<const Value*>()(value);
    const std::string_view bytes = value->data->text();
    const std::hash<std::string_view> hash;
    const size_t start = mixed(bytes.size(), hash(bytes.substr(0, kSample)));
    return bytes.size() <= kSample ? start
                                   : mixed(start, hash(bytes.substr(bytes.size() - kSample)));
  }
  bool operator()(const Value* a, const Value* b) const {
    return a == b || (has_elements(a) && has_elements(b) && same_type(a->type, b->type) &&
                      (a->data->data() == b->data->data() || *a->data == *b->data));
  }
};

struct SameNode {
  size_t operator()(const Node* node) const {
    size_t hash = std::hash<const OpDef*>()(&node->op.def());
    for (const Value* input : node->inputs()) hash = mixed(hash, SameValue()(input));
    return hash;
  }
  bool operator()(const Node* a, const Node* b) const {
    return &a->op.def() == &b->op.def() &&
           std::ranges::equal(a->inputs(), b->inputs(), SameValue()) &&
           std::ranges::equal(a->outputs(), b->outputs(), same_type, &Value::type, &Value::type) &&
           a->op.attributes() == b->op.attributes();
  }
};

template <size_t kLeastBytes>
int64_t merge_constants(Model& model) {
  int64_t merged = 0;
  for (Graph& graph : model.graphs) {
    std::unordered_set<Value*, SameValue, SameValue> kept;
    for (Value* value : graph.value_list()) {
      if (!value->is_constant() || value->uses().empty() || value->is_graph_output()) continue;
      if (value->data->size() < kLeastBytes) continue;
      const auto [first, is_new] = kept.insert(value);
      if (is_new) continue;
      graph.replace_uses(value, *first);
      ++merged;
    }
  }
  return merged;
}

/// Returns false, with nothing changed, if both write a graph output in the same place.
bool merge_into(Graph& graph, Node* first, Node* second) {
  const std::vector<Value*> outputs(second->outputs().begin(), second->outputs().end());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]->is_graph_output() && first->output(i)->is_graph_output()) return false;
  }
  merge_origins(first->encoding.origins, second->encoding.origins);
  graph.erase(second);
  for (int i = 0; i < std::ssize(outputs); ++i) {
    Value *kept = first->output(i), *dropped = outputs[i];
    if (dropped->is_graph_output()) {
      std::swap(kept, dropped);
      graph.set_result(first, i, kept);
    }
    graph.replace_uses(dropped, kept);
  }
  return true;
}

/// Inputs are merged before their users are looked at, so one sweep finds whole equal chains.
int64_t merge_operators(Model& model) {
  int64_t merged = 0;
  for (Graph& graph : model.graphs) {
    // By the hash at the time: a merge that keeps a port's name changes what earlier nodes read.
    std::unordered_multimap<size_t, Node*> kept;
    for (Node* node : graph.node_list()) {
      if (node->has_effects() || node->outputs().empty()) continue;
      if (std::ranges::any_of(node->outputs(), &Value::is_variable)) continue;
      const size_t hash = SameNode()(node);
      const auto [first, end] = kept.equal_range(hash);
      const auto takes_it = [&](const auto& entry) {
        return SameNode()(entry.second, node) && merge_into(graph, entry.second, node);
      };
      if (std::any_of(first, end, takes_it)) {
        ++merged;
      } else {
        kept.emplace(hash, node);
      }
    }
  }
  return merged;
}

constexpr Pass kPasses[] = {
    model_pass("common_subexpression_elimination", merge_operators),
    // Also so that later rules see which weights are shared.
    model_pass("remove_duplicate_const", merge_constants<kSmallConstantBytes + 1>),
    {"remove_duplicate_const", Selection::kByNameOnly, {}, merge_constants<0>},
};

}  // namespace

std::span<const Pass> duplicate_passes() { return kPasses; }

}  // namespace oned
