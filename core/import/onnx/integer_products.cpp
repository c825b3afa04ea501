#include <cmath>

#include "core/import/common/sliding.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/windows.h"

namespace oned::onnx {
namespace {

/// Bytes as int8, and what must be taken off those, as int32.
struct Signed {
  Term bytes;
  Term zero;
};

Signed as_signed(Term x, Value* zero_point) {
  const Term zero =
      zero_point != nullptr ? x.like(zero_point).as(DType::kInt32) : x.sizes().like(0);
  if (x->dtype() == DType::kInt8) return {x, zero};
  require(x->dtype() == DType::kUInt8, x->dtype(), " is not supported");
  return {x.with("BITWISE_XOR", 128).as(DType::kInt8), zero - 128};
}

bool is_zero(const Value* x) {
  return x->is_constant() && std::ranges::count(to_int64(x->view()), 0) == x->type.elements();
}

/// Of matrices whose zero points broadcast to their rows and to their columns.
Term exact_product(const Signed& a, const Signed& b) {
  Emitter& e = a.bytes.emitter();
  const auto on_unit_grid = [&](Value* x) {
    const Attributes types = {{"in_data_type", static_cast<int64_t>(DType::kInt8)},
                              {"out_data_type", static_cast<int64_t>(DType::kInt8)}};
    return e.emit_many("CAST", {x}, types,
                       {{DType::kInt8, Shape::unranked(), Quantization::per_tensor({})}})[0];
  };
  Term y(e, e.emit_many("BATCH_MATMUL", {on_unit_grid(a.bytes), on_unit_grid(b.bytes)}, {},
                        {{DType::kInt32, Shape::unranked()}})[0]);
  if (!is_zero(a.zero)) y = y - a.zero * b.bytes.as(DType::kInt32).reduce("SUM", {-2});
  return is_zero(b.zero)
             ? y
             : y - (a.bytes.as(DType::kInt32).reduce("SUM", {-1}) - a.zero * a.bytes.size(-1)) *
                       b.zero;
}

Values matmul(Call& c, Emitter& /*e*/) {
  const bool is_row = rank_of(c[0]) == 1, is_column = rank_of(c[1]) == 1;
  Signed a = as_signed(is_row ? c[0].unsqueeze(0) : c[0], c.optional(2));
  if (rank_of(a.zero) == 1) a.zero = a.zero.unsqueeze(1);
  Term y = exact_product(a, as_signed(is_column ? c[1].unsqueeze(1) : c[1], c.optional(3)));
  if (is_row) y = y.squeeze(-2);
  return {is_column ? y.squeeze(-1) : y};
}

Values convolution(Call& c, Emitter& e) {
  const Dims taps = taps_of(c, c[1]);
  const int64_t groups = c.integer("group", 1), filters = size_of(c[1], 0),
                depth = size_of(c[1], 1) * taps.product();
  require(groups > 0 && filters % groups == 0, "attribute group cannot be ", groups);
  const WindowPlaces places(c[0].sizes(2), c[0].like(e.integers(taps)),
                            read_window(c, c[0]->shape(), taps));
  Signed x = as_signed(c[0], c.optional(2)),
         w = as_signed(c[1].reshape({groups, filters / groups, depth}), c.optional(3));
  x.bytes = patches(x.bytes, places, x.zero.scalar().as(DType::kInt8));
  x.bytes =
      x.bytes.reshape_to({x.bytes.sizes(0, 1), e.integers({groups, depth}), x.bytes.sizes(3)});
  if (!w.zero->shape().elements().is(1)) w.zero = w.zero.reshape({groups, -1, 1});
  return {exact_product(w, x).reshape_to(
      {c[0].sizes(0, 1), e.integers({filters}), e.join(places.counts)})};
}

/// circle's hybrid convolution quantizes each image as DynamicQuantizeLinear does, so the matrix
/// becomes one image. `weights` are int8 [units, depth].
Term hybrid_product(Term image, Term weights, Term scales) {
  Emitter& e = image.emitter();
  const int64_t units = size_of(weights, 0);
  const std::span<const float> given = scales->view().as<float>();
  Quantization q{std::vector<float>(units), std::vector<int64_t>(units)};
  for (int64_t i = 0; i < units; ++i) q.scale[i] = given[i % std::ssize(given)];
  // With equal scales it would take a symmetric range.
  if (std::ranges::count(q.scale, q.scale[0]) == units)
    q.scale[0] = std::nextafter(q.scale[0], INFINITY);
  Value* filters =
      e.constant({{DType::kInt8, {units, 1, 1, size_of(weights, 1)}, q}, weights->tensor().data});
  return {e, layers::convolve(e, image, filters, nullptr, layers::Slides(2))};
}

Values dynamic_matmul(Call& c, Emitter& e) {
  const Term x = c[0], scales = c[2];
  const auto [weights, zero] = as_signed(c[1], c.optional(3));
  require(weights->is_constant() && scales->is_constant() && zero->is_constant() &&
              rank_of(weights) == 2 && size_of(weights, 1) > 1 &&
              scales->dtype() == DType::kFloat32 && scales->type.elements() > 0,
          "its weights must be a constant matrix");
  const int64_t depth = size_of(weights, 0);
  const Term image = x.reshape({1, -1, 1, depth});
  Term y = hybrid_product(image, weights.transpose({1, 0}), scales);
  if (!is_zero(zero)) {
    const Term ones = x.like(e.constant(Tensor::of({2, depth}, std::vector<int8_t>(2 * depth, 1))));
    y = y -
        hybrid_product(image, ones, x.like(1)).slice(3, 1) * (zero.as(DType::kFloat32) * scales);
  }
  return {
      (c.optional(4) ? y + c[4] : y).reshape_to({x.sizes(0, rank_of(x) - 1), weights.sizes(1)})};
}

constexpr Lowering kLowerings[] = {
    {"ConvInteger", convolution},
    {"MatMulInteger", matmul},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul, "a constant matrix of weights"},
};

}  // namespace

std::span<const Lowering> integer_product_lowerings() { return kLowerings; }

}  // namespace oned::onnx
