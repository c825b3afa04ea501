#include <algorithm>

#include "core/import/common/formulas.h"
#include "core/import/common/subgraphs.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

Values branch(Call& c, Emitter& e) {
  const SourceGraph &yes = c.graph("then_branch"), &no = c.graph("else_branch");
  return emit_if(
      e, c.scope.import.model, c.in(), [&](Emitter& inner) { return lower_graph(c, inner, yes); },
      [&](Emitter& inner) { return lower_graph(c, inner, no); });
}

Values inputs_from(const Call& c, size_t first) {
  Values values;
  for (size_t i = first; i < c.inputs().size(); ++i) values.push_back(c.in(i));
  return values;
}

/// The first `carried` results go on to the next iteration.
Iteration parted(const Values& results, ptrdiff_t carried) {
  require(carried <= std::ssize(results), "its body has too few outputs");
  return {{results.begin(), results.begin() + carried}, {results.begin() + carried, results.end()}};
}

/// Whether the body's condition is only ever the one that it was given.
bool passes_condition_on(const SourceGraph& body) {
  std::string name = body.outputs[0].name;
  std::for_each(body.nodes.rbegin(), body.nodes.rend(), [&](const SourceNode& node) {
    if (node.type == "Identity" && node.outputs == std::vector{name} && !node.inputs.empty())
      name = node.inputs[0];
  });
  return name == body.inputs[1].name;
}

Values loop(Call& c, Emitter& e) {
  const SourceGraph& body = c.graph("body");
  require(body.inputs.size() >= 2 && !body.outputs.empty(),
          "its body lacks the counter or the condition");
  require(c.optional(0) || c.optional(1), "it never ends");
  CountedLoop counted{c.optional(0) ? c[0].scalar().at_least(0).at_most(INT32_MAX).as(DType::kInt32)
                                    : e.scalar(INT32_MAX, DType::kInt32),
                      inputs_from(c, 2)};
  if (c.optional(1) && c.optional(0) && passes_condition_on(body)) {
    counted.count = Term(e, counted.count).where(c[1].scalar(), 0);
  } else if (c.optional(1)) {
    counted.proceed = c[1].scalar();
  }
  counted.step = [&](Emitter& inner, Value* index, const Values& carried) {
    Values arguments = {inner.cast(index, DType::kInt64), inner.scalar(1, DType::kBool)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    const Values results = lower_graph(c, inner, body, arguments);
    Iteration next = parted({results.begin() + 1, results.end()}, std::ssize(carried));
    next.proceed = Term(inner, results[0]).scalar();
    return next;
  };
  return emit_loop(e, c.scope.import.model, counted);
}

int64_t entry_of(Call& c, const char* name, size_t index) {
  const SourceAttribute* list = c.attribute(name);
  require(!list || index < list->integers.size(), "attribute ", name, " is too short");
  return list != nullptr ? list->integers[index] : 0;
}

/// Walks the operands after the first `states` along their axes.
Values scan_over(Call& c, Emitter& e, const Values& operands, ptrdiff_t states) {
  const SourceGraph& body = c.graph("body");
  const char* directions = c.opset < 9 ? "directions" : "scan_input_directions";
  Values sequences(operands.begin() + states, operands.end());
  std::vector<int> axes;
  for (size_t i = 0; i < sequences.size(); ++i) {
    axes.push_back(normalize_axis(entry_of(c, "scan_input_axes", i), rank_of(sequences[i])));
    if (entry_of(c, directions, i) != 0)
      sequences[i] = e.emit("REVERSE_V2", {sequences[i], e.integers({axes[i]})});
  }
  const auto step = [&](Emitter& inner, Value* index, Values arguments) {
    for (size_t i = 0; i < sequences.size(); ++i)
      arguments.push_back(Term(inner, sequences[i]).gather(index, axes[i]));
    return parted(lower_graph(c, inner, body, arguments), states);
  };
  Values results = emit_loop(
      e, c.scope.import.model,
      {Term(e, sequences[0]).size(axes[0]), {operands.begin(), operands.begin() + states}, step});
  for (size_t i = 0; states + i < results.size(); ++i) {
    Term stack(e, results[states + i]);
    if (entry_of(c, "scan_output_directions", i) != 0)
      stack = stack.with("REVERSE_V2", e.integers({0}));
    results[states + i] = layers::move_axis(
        e, stack, 0, normalize_axis(entry_of(c, "scan_output_axes", i), rank_of(stack)));
  }
  return results;
}

Values scan(Call& c, Emitter& e) {
  const Values operands = inputs_from(c, c.opset < 9 ? 1 : 0);
  const int64_t sequences = c.integer("num_scan_inputs");
  require(0 < sequences && sequences <= std::ssize(operands),
          "attribute num_scan_inputs cannot be ", sequences);
  const ptrdiff_t states = std::ssize(operands) - sequences;
  if (c.opset >= 9) return scan_over(c, e, operands, states);
  // Operator set 8 has a batch axis first.
  require(c.optional(0) == nullptr, "sequence lengths are not supported");
  const auto scan_sample = [&](Emitter& inner, Value* index, const Values&) {
    Values sample;
    for (Value* operand : operands) sample.push_back(Term(inner, operand).gather(index));
    return Iteration{{}, scan_over(c, inner, sample, states)};
  };
  return emit_loop(e, c.scope.import.model, {Term(e, operands[0]).size(0), {}, scan_sample});
}

constexpr Lowering kLowerings[] = {
    {"If", branch},
    {"Loop", loop},
    {"Scan", scan, "no sequence lengths in operator set 8"},
};

}  // namespace

std::span<const Lowering> control_lowerings() { return kLowerings; }

}  // namespace oned::onnx
