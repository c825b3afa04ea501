#include "core/ir/inference.h"

#include <algorithm>

#include "core/ir/verifier.h"

namespace oned {
namespace {

void check_count(int64_t count, Arity arity, std::string_view what) {
  require(count >= arity.min, "it has ", count, " ", what, ", but needs ", arity.min);
  require(count <= arity.max, "it has ", count, " ", what, ", but takes ", arity.max);
}

TensorType undeclared(const Operator& op, std::span<Value* const> inputs) {
  TensorType type{.shape = Shape::unranked()};
  if (inputs.empty() || inputs[0] == nullptr) return type;
  type.dtype = inputs[0]->dtype();
  if (op.def().kind == OpKind::kMovesData || op.def().kind == OpKind::kReshapes) {
    type.quantization = inputs[0]->type.quantization;
  }
  return type;
}

}  // namespace

Inferred infer_outputs(const Operator& op, std::span<Value* const> inputs,
                       std::vector<TensorType> declared, std::span<const ValueInfo> intermediates) {
  const OpDef& def = op.def();
  if (declared.empty() && def.outputs.min > 0) declared.push_back(undeclared(op, inputs));
  check_count(std::ssize(inputs), def.inputs, "inputs");
  check_count(std::ssize(declared), def.outputs, "outputs");
  for (int i = 0; i < def.inputs.min; ++i) require(inputs[i], "input ", i, " is missing");

  Inference io(inputs, std::move(declared), intermediates);
  if (io.has_input(def.typed_input) && !op.as<Opaque>())
    io.supports_types(def.typed_input, def.types);
  const auto is_unranked = [](const Value* in) { return in && !in->shape().has_rank(); };
  if (std::ranges::any_of(inputs, is_unranked) && !op.as<Opaque>()) {
    for (TensorType& output : io.result_.outputs) output.shape = Shape::unranked();
    return std::move(io.result_);
  }
  op.infer(io);
  for (const TensorType& output : io.result_.outputs) verify(output);
  return std::move(io.result_);
}

Inferred infer_outputs(const Node& node) {
  return with_context(node, [&] {
    check_count(std::ssize(node.outputs()), node.op.def().outputs, "outputs");
    std::vector<TensorType> declared;
    for (const Value* output : node.outputs()) declared.push_back(output->type);
    return infer_outputs(node.op, node.inputs(), std::move(declared), node.encoding.intermediates);
  });
}

const TensorType& Inference::input(int i) const {
  require(has_input(i), "input ", i, " is missing");
  return inputs_[i]->type;
}

const Shape& Inference::shape(int i, int rank) const {
  require(shape(i).rank() == rank, "input ", i, " has shape ", shape(i), ", but needs rank ", rank);
  return shape(i);
}

std::optional<TensorView> Inference::constant(int i) const {
  if (!has_input(i)) return std::nullopt;
  if (inputs_[i]->is_constant()) return inputs_[i]->view();
  result_.wanted.push_back(i);
  return std::nullopt;
}

std::optional<Dims> Inference::constant_dims(int i) const {
  require(is_integer(type(i)), "input ", i, " is ", type(i), ", but must hold integers");
  const std::optional<TensorView> tensor = constant(i);
  return tensor ? std::optional(to_dims(*tensor)) : std::nullopt;
}

void Inference::set_output(int i, DType type, Shape shape) {
  TensorType& output = result_.outputs.at(i);
  output.dtype = type;
  output.shape = std::move(shape);
}

void Inference::require_same_type(int a, int b) const {
  require(type(a) == type(b), "input ", a, " is ", type(a), ", but input ", b, " is ", type(b));
}

void Inference::supports_types(int i, TypeSet types) {
  supported_if(types.contains(type(i)), type(i), " is not supported for input ", i);
}

}  // namespace oned
