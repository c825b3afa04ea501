#include "core/codegen/steps.h"

#include <set>

#include "core/base/problem_list.h"
#include "core/codegen/lowerings.h"

namespace oned::codegen {
namespace {

bool is_reshape(const Node& node) { return node.op.def().kind == OpKind::kReshapes; }

auto lowering_of(const Node& node) -> void (*)(StepWriter&) {
  if (node.as<Opaque>()) return nullptr;
  if (has_elementwise_lowering(node)) return write_elementwise;
  for (const auto family :
       {layer_lowerings(), image_lowerings(), movement_lowerings(), reduction_lowerings()}) {
    const auto found = std::ranges::find(family, node.op.name(), &Lowering::operator_name);
    if (found != family.end()) return found->write;
  }
  return nullptr;
}

bool is_static(const Value* value) { return value == nullptr || value->shape().is_static(); }

bool is_variable(const Value* value) { return value != nullptr && value->is_variable; }

/// The values that would be constants if all shapes were static.
using Sizes = std::set<const Value*>;

bool computes_sizes(const Node& node, const Sizes& sizes) {
  if (node.op.def().kind == OpKind::kReadsShapes) {
    return !std::ranges::all_of(node.inputs(), is_static) &&
           std::ranges::none_of(node.inputs(), is_variable);
  }
  const auto is_size = [&](const Value* input) { return sizes.contains(input); };
  const auto is_fixed = [&](const Value* input) {
    return input == nullptr || input->is_constant() || is_size(input);
  };
  return !node.has_effects() && std::ranges::any_of(node.inputs(), is_size) &&
         std::ranges::all_of(node.inputs(), is_fixed);
}

/// Returns false if an input depends on a dynamic shape, whose cause is then listed already.
bool check_operands(const Node& node, const Sizes& sizes) {
  require(is_reshape(node) || lowering_of(node) != nullptr, "there is no C for this operator");
  require(std::ranges::none_of(node.inputs(), is_variable), "variables are not supported");
  for (const Value* input : node.inputs()) {
    if (!is_static(input) || sizes.contains(input)) return false;
  }
  const Inferred inferred = infer_outputs(node);
  require(inferred.unsupported.empty(), inferred.unsupported);
  for (const TensorType& type : inferred.outputs) {
    require(type.shape.is_static(), "its output's shape depends on data");
  }
  const auto is_empty = [](const Value* output) { return output->type.elements() == 0; };
  require(!std::ranges::all_of(node.outputs(), is_empty), "a tensor has no elements");
  return true;
}

}  // namespace

const Value& storage_of(const Value& value) {
  const Value* root = &value;
  while (root->producer() && is_reshape(*root->producer())) root = root->producer()->input(0);
  return *root;
}

std::vector<StepFunction> write_steps(const Graph& graph, ConstantPool& constants,
                                      bool rounds_once) {
  ProblemList problems;
  const auto attempt = [&](std::string_view kind, std::string_view name, const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      problems.add(kind, error.what(), name);
    }
  };
  for (const Value* input : graph.inputs()) {
    attempt("input", input->name, [&] {
      require(is_static(input), "shape ", input->shape(),
              " is dynamic; fix it with `onecc resize`");
      require_storable(input->type);
    });
  }
  for (const Value* output : graph.outputs()) {
    attempt("output", output->name, [&] {
      require(!output->is_variable, "variables are not supported");
      if (is_static(output)) require_storable(output->type);
    });
  }
  std::vector<StepFunction> steps;
  Sizes sizes;
  for (const Node& node : graph.nodes()) {
    attempt(node.op.name(), node.name(), [&] {
      if (computes_sizes(node, sizes))
        return sizes.insert(node.outputs().begin(), node.outputs().end());
      if (!check_operands(node, sizes) || is_reshape(node)) return;
      StepWriter writer(node, constants, rounds_once);
      lowering_of(node)(writer);
      steps.push_back(std::move(writer).finish());
    });
  }
  require(problems.empty(), "C cannot be generated for:", problems.lines());
  return steps;
}

}  // namespace oned::codegen
