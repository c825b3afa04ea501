#include "core/passes/patterns.h"

#include <algorithm>
#include <cmath>

#include "core/ops/activation.h"
#include "core/ops/reduction.h"

namespace oned {

std::vector<Value*> inputs_of(const Node& node) {
  return {node.inputs().begin(), node.inputs().end()};
}

bool is_float32(const Value* value) { return value->dtype() == DType::kFloat32; }

bool is_finite(const Value* float_constant) {
  return std::ranges::all_of(float_constant->data->as<float>(),
                             [](float x) { return std::isfinite(x); });
}

std::optional<float> scalar_of(const Value* value) {
  if (!value || !is_float_constant(value) || value->type.elements() != 1) return std::nullopt;
  return value->data->as<float>()[0];
}

bool is_all(const Value* value, double number) {
  const bool is_numeric = is_float(value->dtype()) || kIntegerTypes.contains(value->dtype());
  if (!value->is_constant() || !is_numeric || value->type.is_quantized()) return false;
  for (int64_t i = 0, count = value->type.elements(); i < count; ++i) {
    if (number_at(value->view(), i) != number) return false;
  }
  return true;
}

bool is_near(double a, double b) { return std::abs(a - b) <= 3e-5 * std::abs(b); }

bool keeps_shape(const Value* x, const Value* other) {
  const Shape &own = x->shape(), &theirs = other->shape();
  if (!theirs.has_rank() || theirs.rank() > own.rank()) return false;
  return std::equal(theirs.begin(), theirs.end(), own.end() - theirs.rank(),
                    [](const Dim& a, const Dim& b) { return a.is(1) || a.same_as(b); });
}

bool is_per_channel(const Value* constant, const Value* x) {
  const int64_t count = constant->type.elements();
  return x->shape().has_rank() && keeps_shape(x, constant) &&
         (count == 1 || constant->shape().back().is(count));
}

Value* filled(Rewriter& rw, const Dims& dims, float number) {
  return rw.constant(Tensor::of(dims, std::vector<float>(dims.product(), number)));
}

Value* spread(Rewriter& rw, Value* constant, int64_t size) {
  const std::optional<float> number = scalar_of(constant);
  return number ? filled(rw, {size}, *number) : rw.reshape(constant, {size});
}

TensorType like(const Value* value) {
  return {value->dtype(), Shape::unranked(), value->type.quantization};
}

Value* activated(Rewriter& rw, Value* x, Activation activation) {
  switch (activation) {
    case Activation::kNone:
      return x;
    case Activation::kRelu:
      return rw.add(Relu{}, {x});
    case Activation::kRelu6:
      return rw.add(Relu6{}, {x});
    case Activation::kReluN1To1:
      return rw.add(ReluN1To1{}, {x});
    case Activation::kTanh:
      return rw.add(Tanh{}, {x});
    default:  // It exists only in fused form.
      return rw.add(Mul{{activation}}, {x, rw.scalar(1.F)});
  }
}

std::optional<Dims> reduction_axes(const Node& reduction) {
  const Shape& shape = reduction.input(0)->shape();
  if (!shape.has_rank() || !reduction.input(1)->is_constant()) return std::nullopt;
  const auto reduced = reduced_axes(reduction.input(1)->view(), shape.rank());
  Dims axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis]) axes.push_back(axis);
  }
  return axes;
}

static bool is_constant_slice(const Node& node) {
  return (node.as<Slice>() || node.as<StridedSlice>()) && node.input(0)->shape().has_rank() &&
         std::ranges::all_of(node.inputs().subspan(1), &Value::is_constant);
}

std::optional<SliceRegion> slice_region(const Node& slice, const Dims& dims) {
  if (!is_constant_slice(slice)) return std::nullopt;
  const Dims begin = to_dims(slice.input(1)->view()), limit = to_dims(slice.input(2)->view());
  const auto* strided = slice.as<StridedSlice>();
  return strided ? strided->region(dims, begin, limit, to_dims(slice.input(3)->view()))
                 : Slice::region(dims, begin, limit);
}

/// With the largest size in place of an unknown one: a slice that is whole then is so at any size.
static Dims largest_dims(const Shape& shape) {
  Dims dims;
  for (const Dim& dim : shape) dims.push_back(dim.value_or(INT32_MAX));
  return dims;
}

bool takes_whole(const Node& slice, int axes) {
  const auto* strided = slice.as<StridedSlice>();
  if (strided && (strided->new_axis_mask | strided->shrink_axis_mask) != 0) return false;
  const Dims dims = largest_dims(slice.input(0)->shape());
  const std::optional<SliceRegion> region = slice_region(slice, dims);
  return region && region->sizes.first(axes) == dims.first(axes) &&
         region->steps.first(axes) == Dims::filled(axes, 1);
}

std::optional<SliceRegion> last_axis_region(const Node& slice) {
  if (!is_constant_slice(slice)) return std::nullopt;
  const Shape& shape = slice.input(0)->shape();
  const int last = shape.rank() - 1;
  if (last < 0 || !shape[last].is_known() || !takes_whole(slice, last)) return std::nullopt;
  const SliceRegion region = *slice_region(slice, largest_dims(shape));
  return SliceRegion{region.starts.from(last), region.steps.from(last), region.sizes.from(last)};
}

BatchNorm BatchNorm::ending_in(Op<Add> add) {
  const auto [scaled, shift] = computed_and_constant(add.node());
  const Op<Mul> mul = producer<Mul>(scaled);
  if (!mul) return {};
  const auto [x, factor] = computed_and_constant(mul.node());
  return {mul, x, factor, shift};
}

std::string_view BatchNorm::obstacle() const {
  if (!mul.output()->has_one_use()) return "the unshifted result is needed too";
  if (mul->activation != Activation::kNone) return kActivationBetween;
  if (!is_float32(x)) return kNotFloat;
  if (!is_per_channel(factor, x) || !is_per_channel(shift, x)) {
    return "the constant is not per channel";
  }
  return is_finite(factor) ? "" : "the factor is not finite";
}

}  // namespace oned
