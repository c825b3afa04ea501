#include "core/runtime/segment.h"

#include <algorithm>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/resources.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

bool is_call(const Node& node) {
  return node.as<ReadVariable>() ? !node.output()->shape().is_static()
                                 : !called_graphs(node).empty();
}

/// Takes every operator whose shapes are known, and leaves the others, with all that must follow
/// them, to later stages.
class Cutter {
 public:
  Cutter(const Stage& stage, std::span<const Binding> bindings, const Backends& backends)
      : stage_(stage), routine_(stage.routine()), bindings_(bindings), backends_(backends) {}

  Segment cut() && {
    for (const Stage::Input& input : stage_.inputs()) add_input(input);
    segment_.done = stage_.done();
    size_t index = 0;
    for (const Node& node : routine_.graph().nodes()) {
      auto is_done = segment_.done[index++];
      if (is_done) continue;
      is_done = is_ready(node) && take(node);
      if (!is_done) waiting_.push_back(&node);
      effects_wait_ |= node.has_effects() && (!is_done || segment_.call == &node);
      has_effects_ |= node.has_effects();
    }
    add_outputs();
    return std::move(segment_);
  }

 private:
  Value* add_twin(const Value& value) {
    Value* twin = twins_[&value] = segment_.graph.add_value(value);
    segment_.origins[twin] = &value;
    return twin;
  }

  void add_input(const Stage::Input& input) {
    const auto& [data, dims] = bindings_[input.slot];
    Value& twin = *add_twin(*input.value);
    twin.type.shape = Shape(dims);
    verify(twin.type);
    if (input.is_shown && is_shape_like(twin.dtype(), dims)) {
      twin.data = Bytes::copy_of({data, static_cast<size_t>(twin.type.bytes())});
    }
    segment_.graph.add_input(&twin);
    at_hand_.insert(input.value);
  }

  bool is_ready(const Node& node) const {
    const auto exists = [&](const Value* in) { return !in || in->data || twins_.contains(in); };
    return std::ranges::all_of(node.inputs(), exists) && !(effects_wait_ && node.has_effects());
  }

  bool take(const Node& node) {
    if (is_call(node)) {
      segment_.call = &node;
      return true;
    }
    std::vector<Value*> inputs;
    for (const Value* input : node.inputs()) {
      inputs.push_back(!input                   ? nullptr
                       : twins_.contains(input) ? twins_[input]
                                                : add_twin(*input));
    }
    std::vector<TensorType> declared;
    for (const Value* output : node.outputs()) declared.push_back(output->type);
    Inferred inferred = with_context(node, [&] {
      return infer_outputs(node.op, inputs, std::move(declared), node.encoding.intermediates);
    });
    if (!inferred.unsupported.empty()) {
      add_supplied(node, inputs, std::move(inferred));
      return true;
    }

    // The verifier cannot tell this while an input's rank is unknown.
    for (size_t i = 0; i < inferred.outputs.size(); ++i) {
      require_dtype(node, *node.output(i), inferred.outputs[i]);
    }

    const auto is_static = [](const TensorType& type) { return type.shape.is_static(); };
    if (std::ranges::all_of(inferred.outputs, is_static)) {
      fold_if_cheap(add_node(node, inputs, inferred.outputs));
    } else if (std::ranges::count(stage_.needs().probed, &node) > 0) {
      segment_.probed.insert(add_node(node, inputs, probe(routine_, node, bindings_)));
    } else {
      ask_for(node, inferred.wanted);
      return false;
    }
    return true;
  }

  Node* add_node(const Node& node, std::span<Value* const> inputs,
                 const std::vector<TensorType>& types) {
    std::vector<Value*> outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      outputs.emplace_back(add_twin(*node.output(i)))->type.shape = types[i].shape;
    }
    Node* twin = segment_.graph.add_node(node.op, inputs, outputs);
    twin->encoding = node.encoding;
    return twin;
  }

  void add_supplied(const Node& node, std::span<Value* const> inputs, Inferred inferred) {
    for (size_t i = 0; i < inferred.outputs.size(); ++i) {
      Shape& shape = inferred.outputs[i].shape;
      if (!shape.is_static()) shape = routine_.original(*node.output(i)).shape();
    }
    Node& twin = *add_node(node, inputs, inferred.outputs);
    segment_.supplied.insert(&twin);
    with_context(node, [&] {
      const Backends::Entry* supplier = backends_.supplier_of(twin);
      require(supplier != nullptr, inferred.unsupported);
      const std::vector<Shape> shapes = supplier->backend->output_shapes(twin);
      require(shapes.empty() || shapes.size() == twin.outputs().size(), supplier->name, " gives ",
              shapes.size(), " shapes for its ", twin.outputs().size(), " outputs");
      for (size_t i = 0; i < twin.outputs().size(); ++i) {
        TensorType& type = twin.output(i)->type;
        if (!shapes.empty()) type.shape = shapes[i];
        require(type.shape.is_static(), "neither the file nor ", supplier->name,
                " tells the shape of its output ", i);
        verify(type);
      }
    });
  }

  /// Arithmetic on shapes folds. Large results are left to run, so that no plan has to keep them.
  void fold_if_cheap(Node* node) {
    const bool is_cheap = node->op.def().kind == OpKind::kReshapes || is_small(*node);
    if (is_cheap && is_foldable(*node)) fold_in_place(segment_.graph, node);
  }

  /// What this segment computes is at hand only in the next stage, where the node asks again.
  void ask_for(const Node& node, const std::vector<int>& wanted) {
    const auto is_at_hand = [&](const Value* in) {
      return !in || in->data || at_hand_.contains(in);
    };
    const auto can_show = [&](const Value* in) {
      return !in->is_variable && is_shape_like(in->dtype(), twins_.at(in)->shape().dims());
    };
    std::vector<const Value*> values(wanted.size());
    std::ranges::transform(wanted, values.begin(), [&](int i) { return node.input(i); });
    Needs& unmet = segment_.unmet;
    if (!values.empty() && std::ranges::all_of(values, can_show)) {
      if (!std::ranges::all_of(values, is_at_hand)) return;
      unmet.shown.insert(unmet.shown.end(), values.begin(), values.end());
    } else if (std::ranges::all_of(node.inputs(), is_at_hand) &&
               !(has_effects_ && node.has_effects())) {
      unmet.probed.push_back(&node);
    }
  }

  void add_outputs() {
    std::unordered_set<const Value*> added;
    const auto keep = [&](std::span<Value* const> values) {
      for (const Value* value : values) {
        if (!twins_.contains(value) || value->data || at_hand_.contains(value)) continue;
        if (added.insert(value).second) segment_.graph.add_output(twins_[value]);
      }
    };
    keep(routine_.graph().outputs());
    if (segment_.call != nullptr) keep(segment_.call->inputs());
    for (const Node* node : waiting_) keep(node->inputs());
  }

  const Stage& stage_;
  const Routine& routine_;
  std::span<const Binding> bindings_;
  const Backends& backends_;
  Segment segment_;
  std::unordered_map<const Value*, Value*> twins_;
  /// The stage's inputs.
  std::unordered_set<const Value*> at_hand_;
  std::vector<const Node*> waiting_;
  /// Effects keep their order, so once one has to wait, all do.
  bool effects_wait_ = false;
  bool has_effects_ = false;
};

}  // namespace

Segment cut_segment(const Stage& stage, std::span<const Binding> bindings,
                    const Backends& backends) {
  return Cutter(stage, bindings, backends).cut();
}

}  // namespace oned
