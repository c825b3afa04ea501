#include "core/import/common/emitter.h"

#include "core/ir/builder.h"
#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/movement.h"
#include "core/ops/registry.h"

namespace oned {
namespace {

/// No size or index is this large.
constexpr int64_t kFirstCode = 0x7a000000, kEndOfCodes = 0x7f000000;

bool is_code(int64_t number) { return kFirstCode <= number && number < kEndOfCodes; }

/// A constant may widen, but not be blown up into the file.
bool is_worth_folding(const Node& node) {
  int64_t read = 4096;
  for (const Value* input : node.inputs())
    read += input && input->data ? input->type.elements() : 0;
  return std::ranges::all_of(node.outputs(),
                             [&](const Value* out) { return out->type.elements() <= 4 * read; });
}

/// No shape rule runs on operands of unknown rank, so the type must be declared.
DType result_type(std::string_view op, const Values& inputs) {
  if (op.ends_with("EQUAL") || op == "LESS" || op == "GREATER") return DType::kBool;
  if (op == "SELECT_V2" || op == "SELECT" || op == "FILL") return inputs.at(1)->dtype();
  if (op == "RANK" || op == "SHAPE") return DType::kInt32;
  return op == "WHERE" ? DType::kInt64 : inputs[0]->dtype();
}

}  // namespace

Values Emitter::emit_many(std::string_view op, const Values& inputs, const Attributes& attributes,
                          std::vector<TensorType> declared) {
  const auto is_unranked = [](const Value* input) { return input && !input->shape().has_rank(); };
  const bool lacks_rank = std::ranges::any_of(inputs, is_unranked);
  if (lacks_rank && declared.empty()) declared = {{result_type(op, inputs), Shape::unranked()}};
  const std::vector<TensorType> promised = declared;
  Node* node =
      Builder(graph_).add_node(find_operator(op)->create(attributes), inputs, std::move(declared));
  const std::string why_not = infer_outputs(*node).unsupported;
  require(why_not.empty(), "circle's ", op, " cannot run it: ", why_not);
  Values outputs(node->outputs().begin(), node->outputs().end());
  // Only the caller knows what subgraphs give.
  for (size_t i = 0; (op == "IF" || op == "WHILE") && i < promised.size(); ++i)
    outputs[i]->type = promised[i];
  if (lacks_rank && op == "SHAPE") outputs[0]->type.shape = Shape::unknown(1);
  if (lacks_rank && op == "RANK") outputs[0]->type.shape = {};
  if (is_foldable(*node) && is_worth_folding(*node)) {
    fold_in_place(graph_, node);
  } else {
    trace(*node);
  }
  return outputs;
}

Value* Emitter::emit(std::string_view op, const Values& inputs, const Attributes& attributes) {
  return emit_many(op, inputs, attributes, {})[0];
}

/// Runs an operator that only moves sizes about on their stand-ins.
void Emitter::trace(Node& node) {
  const std::string_view op = node.op.name();
  if (node.outputs().size() != 1) return;
  const TensorType& type = node.output()->type;
  if (!type.shape.is_static() || type.elements() > 2 * kMaxRank) return;
  // Exporters ask whether a size is -1.
  const bool tests_size = op == "EQUAL" && node.input(1)->is_constant() &&
                          elements_of(node.input(0)) &&
                          kIndexTypes.contains(node.input(1)->dtype()) &&
                          std::ranges::all_of(to_int64(node.input(1)->view()),
                                              [](int64_t number) { return number < 0; });
  if (!kIndexTypes.contains(type.dtype) && !tests_size) return;
  if (op == "SHAPE") {
    const Shape& shape = node.input(0)->shape();
    return set_stand_in(node, codes_for(type, {shape.begin(), shape.end()}));
  }

  const bool joins = op == "CONCATENATION" || op == "PACK";
  if (!joins && !tests_size && op != "CAST" && op != "GATHER" && op != "STRIDED_SLICE" &&
      op != "SELECT_V2" && node.op.def().kind != OpKind::kReshapes)
    return;
  Graph scratch;
  Builder builder(scratch);
  Values inputs;
  for (const Value* input : node.inputs()) {
    const bool is_moved = joins || inputs.empty() != (op == "SELECT_V2");
    if (input->is_constant()) {
      inputs.push_back(builder.constant(input->tensor()));
    } else if (is_moved && stand_ins_.contains(input)) {
      inputs.push_back(builder.constant(stand_ins_.at(input)));
    } else if (joins && input->shape().is_static()) {
      inputs.push_back(builder.constant(
          codes_for(input->type, std::vector<std::optional<Dim>>(input->type.elements()))));
    } else {
      return;
    }
  }
  set_stand_in(node, fold(*builder.add_node(node.op, inputs, {type}))[0]);
}

Tensor Emitter::codes_for(const TensorType& type, const std::vector<std::optional<Dim>>& elements) {
  Buffer numbers(type.bytes());
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const Dim size = elements[i].value_or(Dim::unknown());
    if (!size.is_known()) unknowns_.push_back(elements[i]);
    set_number({type, numbers.as<std::byte>()}, i,
               size.value_or(kFirstCode + std::ssize(unknowns_) - 1));
  }
  return {type, std::move(numbers).freeze()};
}

void Emitter::set_stand_in(Node& node, const Tensor& numbers) {
  Value* output = node.output();
  if (std::ranges::any_of(to_int64(numbers.view()), is_code)) {
    stand_ins_[output] = numbers;
  } else {
    graph_.erase(&node);
    output->data = numbers.data;
  }
}

std::optional<std::vector<Emitter::Element>> Emitter::elements_of(const Value* vector) const {
  const auto is_opaque = [&](int64_t number) {
    return is_code(number) && number - kFirstCode < std::ssize(unknowns_) &&
           !unknowns_[number - kFirstCode];
  };
  if (stand_ins_.contains(vector) &&
      std::ranges::any_of(to_int64(stand_ins_.at(vector).view()), is_opaque))
    return std::nullopt;
  return some_elements_of(vector);
}

std::optional<std::vector<Emitter::Element>> Emitter::some_elements_of(const Value* vector) const {
  const bool is_traced = stand_ins_.contains(vector);
  if (!is_traced && !vector->is_constant()) return std::nullopt;
  std::vector<Element> elements;
  for (const int64_t number : to_int64(is_traced ? stand_ins_.at(vector).view() : vector->view())) {
    const bool is_unknown =
        is_traced && is_code(number) && number - kFirstCode < std::ssize(unknowns_);
    elements.push_back(
        is_unknown ? Element{.size = unknowns_[number - kFirstCode].value_or(Dim::unknown())}
                   : Element{number});
  }
  return elements;
}

Value* Emitter::constant(Tensor tensor) { return Builder(graph_).constant(std::move(tensor)); }

Value* Emitter::scalar(double value, DType type) {
  const TensorType scalar_type{type};
  Buffer bytes(scalar_type.bytes());
  if (is_integer(type)) {
    // The largest int64 is no double.
    value = std::clamp<double>(value, integer_range(type).min,
                               std::min(integer_range(type).max, INT64_MAX - 1023));
  }
  set_number({scalar_type, bytes.as<std::byte>()}, 0, value);
  return constant({scalar_type, std::move(bytes).freeze()});
}

Value* Emitter::integers(const Dims& values) {
  Dims narrow;
  for (const int64_t value : values)
    narrow.push_back(std::clamp<int64_t>(value, -INT32_MAX, INT32_MAX));
  return constant(Tensor::of_dims(narrow));
}

Value* Emitter::cast(Value* x, DType type) {
  if (x->dtype() == type) return x;
  const Attributes types = {{"in_data_type", static_cast<int64_t>(x->dtype())},
                            {"out_data_type", static_cast<int64_t>(type)}};
  return emit_many("CAST", {x}, types, {{type, Shape::unranked()}})[0];
}

Value* Emitter::reshape(Value* x, Value* sizes) {
  sizes = cast(sizes, DType::kInt32);
  const std::optional<std::vector<Element>> elements = some_elements_of(sizes);
  if (!elements) {
    Value* result = emit("RESHAPE", {x, sizes});
    const int64_t rank = sizes->shape().elements().value_or(kMaxRank + 1);
    if (rank <= kMaxRank)
      result->type.shape = unify(result->shape(), Shape::unknown(static_cast<int>(rank)));
    return result;
  }

  Dims numbers;
  Shape known;
  for (const Element& element : *elements) {
    numbers.push_back(element.number.value_or(-1));
    known.push_back(numbers.back() >= 0 ? Dim(numbers.back()) : element.size);
  }
  if (elements_of(sizes) && std::ranges::all_of(*elements, [](const Element& it) {
        return it.number || !it.size.name().empty();
      })) {
    // Exporters work the same sizes out again for each layer.
    sizes = sizes_by_symbols_.emplace(concat(numbers, known), sizes).first->second;
  }
  // One unknown size follows from the others.
  const bool is_fixed =
      sizes->is_constant() || (std::ranges::count(numbers, -1) == 1 && numbers.product() != 0);
  Value* result = is_fixed ? emit("RESHAPE", {x, integers(numbers)},
                                  {{"new_shape", std::vector(numbers.begin(), numbers.end())}})
                           : emit("RESHAPE", {x, sizes});
  result->type.shape = unify(result->shape(), known);
  return result;
}

Value* Emitter::transpose(Value* x, const Dims& permutation) {
  x = with_rank(x, permutation.size());
  if (x->is_constant() && x->type.quantization.empty()) {
    // Weights whose elements keep their order, as a 1x1 filter's do, share their bytes.
    const Dims order = to_permutation(Tensor::of_dims(permutation).view(), permutation.size());
    Dims sizes, long_axes;
    for (const int64_t axis : order) {
      sizes.push_back(size_of(x, static_cast<int>(axis)));
      if (sizes.back() != 1) long_axes.push_back(axis);
    }
    if (std::ranges::is_sorted(long_axes)) return reshape(x, sizes);
  }
  return permutation == axes_between(0, rank_of(x)) ? x
                                                    : emit("TRANSPOSE", {x, integers(permutation)});
}

Value* Emitter::swap_axes(Value* x, int a, int b) {
  Dims order = axes_between(0, rank_of(x));
  std::swap(order[normalize_axis(a, order.size())], order[normalize_axis(b, order.size())]);
  return transpose(x, order);
}

Value* Emitter::unsqueeze(Value* x, int axis) {
  return emit("EXPAND_DIMS", {x, scalar(axis, DType::kInt32)});
}

Value* Emitter::squeeze(Value* x, int axis) {
  return emit(
      "SQUEEZE", {x},
      {{"squeeze_dims",
        std::vector<int64_t>{x->shape().has_rank() ? normalize_axis(axis, rank_of(x)) : axis}}});
}

Value* Emitter::join(const Values& parts, int axis) {
  return parts.size() == 1 ? parts[0] : emit("CONCATENATION", parts, {{"axis", axis}});
}

Value* Emitter::stack(const Values& parts, int axis) {
  return emit("PACK", parts, {{"values_count", std::ssize(parts)}, {"axis", axis}});
}

Value* Emitter::with_rank(Value* x, int rank) {
  if (!x->shape().has_rank()) {
    x = reshape(x, sizes(x));
    x->type.shape = Shape::unknown(rank);
  }
  require(rank_of(x) == rank, "an operand has shape ", x->shape(), ", but needs rank ", rank);
  return x;
}

Value* Emitter::slice(Value* x, int axis, int64_t begin, int64_t end) {
  const int rank = rank_of(x);
  axis = normalize_axis(axis, rank);
  Dims begins = Dims::filled(rank, 0), ends = begins;
  begins[axis] = begin;
  ends[axis] = end;
  const int others = (1 << rank) - 1 - (1 << axis);
  return emit("STRIDED_SLICE",
              {x, integers(begins), integers(ends), integers(Dims::filled(rank, 1))},
              {{"begin_mask", others}, {"end_mask", others}});
}

Value* Emitter::sizes(Value* x, int first, int end) {
  Value* all = emit_many("SHAPE", {x}, {}, {{DType::kInt32, Shape::unranked()}})[0];
  return first == 0 && end >= (x->shape().has_rank() ? rank_of(x) : kMaxRank)
             ? all
             : slice(all, 0, first, end);
}

Value* Emitter::product_of_sizes(Value* x, int first, int end) {
  if (first >= end) return integers({1});
  Value* some = sizes(x, first, end);
  return end == first + 1 ? some : reduce("REDUCE_PROD", some, {0});
}

Value* Emitter::reduce(std::string_view op, Value* x, const Dims& axes, bool keeps_dims) {
  return emit(op, {x, integers(axes)}, {{"keep_dims", int64_t{keeps_dims}}});
}

Value* add_output(Emitter& emitter, Value* value) {
  if (value->data) {
    value = emitter.constant(value->tensor());
  } else if (value->producer() == nullptr || value->is_graph_output()) {
    value = emitter.reshape(value, emitter.sizes(value));
  }
  emitter.graph().add_output(value);
  return value;
}

int rank_of(const Value* value) {
  require(value->shape().has_rank(), "an operand's rank is unknown");
  return value->shape().rank();
}

int64_t size_of(const Value* value, int axis) {
  const Dim& size = value->shape()[normalize_axis(axis, rank_of(value))];
  require(size.is_known(), "this form needs a known size; --input_shapes may give it");
  return size.value();
}

Dims axes_between(int first, int end) {
  Dims axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace oned
