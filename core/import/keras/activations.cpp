#include "core/import/common/elementary.h"
#include "core/import/keras/call.h"

namespace oned::keras {
namespace {

// Each serves as an activation, where it has no settings, and as a layer or an operator.

Value* gated(Emitter& e, Value* x, Value* gate) { return e.emit("MUL", {x, gate}); }

Value* relu_of(Emitter& e, Value* x, double slope, double most, double threshold) {
  if (slope != 0 && threshold == 0 && most == INFINITY)
    return e.emit("LEAKY_RELU", {x}, {{"alpha", static_cast<float>(slope)}});
  Value* y = threshold == 0 ? x : masked(e, with(e, "GREATER", x, threshold), x);
  y = threshold == 0 || most < INFINITY ? clip(e, y, 0, most) : y;
  if (slope == 0) return y;
  return e.emit("ADD",
                {y, with(e, "MUL", with(e, "MINIMUM", with(e, "SUB", x, threshold), 0), slope)});
}

Values relu(Call& c) {
  return {relu_of(c.e, c.x(), c.get("negative_slope alpha").real(0),
                  c.get("max_value").real(INFINITY), c.get("threshold").real(0))};
}

Values leaky_relu(Call& c) {
  const double slope = c.get("negative_slope alpha").real(c.layer.type == "LeakyReLU" ? 0.3 : 0.2);
  return {relu_of(c.e, c.x(), slope, INFINITY, 0)};
}

Values threshold(Call& c) {
  Value* x = c.x();
  return {masked(c.e, with(c.e, "GREATER", x, c.get("threshold theta").real()), x,
                 c.get("default_value").real(0))};
}

Values prelu(Call& c) {
  Value* x = c.x();
  Shape shape = x->shape().from(std::min(rank_of(x), 1));
  const Item& shared = c.get("shared_axes");
  for (const int64_t axis : shared ? Call::axes(shared, x) : Dims()) {
    require(axis > 0, "it cannot share the batch axis");
    shape[static_cast<int>(axis) - 1] = 1;
  }
  return {c.e.emit("PRELU", {x, c.weight(shape)})};
}

Values exponential_linear(Call& c) { return {elu(c.e, c.x(), c.get("alpha").real(1))}; }

Values selu(Call& c) { return {with(c.e, "MUL", elu(c.e, c.x(), 1.6732632F), 1.050701)}; }

Values celu(Call& c) {
  const double alpha = c.get("alpha").real(1);
  if (!(alpha > 0)) c.get("alpha").refuse();
  return {with(c.e, "MUL", elu(c.e, with(c.e, "DIV", c.x(), alpha), 1), alpha)};
}

Values gelu(Call& c) {
  return {c.e.emit("GELU", {c.x()}, {{"approximate", int64_t{c.get("approximate").flag()}}})};
}

/// A ramp from 0 to 1 that is 6 wide.
Value* ramp(Emitter& e, Value* x) {
  return with(e, "MUL", e.emit("RELU6", {with(e, "ADD", x, 3)}), 1.0 / 6);
}

Values hard_sigmoid(Call& c) {
  return {ramp(c.e, with(c.e, "MUL", c.x(), c.is_keras3() ? 1 : 1.2))};
}

Values silu(Call& c) {
  Value* x = c.x();
  return {gated(c.e, x, c.e.emit("LOGISTIC", {with(c.e, "MUL", x, c.get("beta").real(1))}))};
}

Values mish(Call& c) {
  Value* x = c.x();
  return {gated(c.e, x, c.e.emit("TANH", {softplus(c.e, x)}))};
}

Values log_sigmoid(Call& c) { return {c.e.emit("NEG", {softplus(c.e, c.e.emit("NEG", {c.x()}))})}; }

Values shrink(Call& c) {
  Value* x = c.x();
  const double limit = c.get("threshold").real(0.5);
  return {c.e.emit("SUB", {x, clip(c.e, x, -limit, limit)})};
}

Values hard_shrink(Call& c) {
  Value* x = c.x();
  return {masked(c.e, with(c.e, "GREATER", c.e.emit("ABS", {x}), c.get("threshold").real(0.5)), x)};
}

Values tanh_shrink(Call& c) {
  Value* x = c.x();
  return {c.e.emit("SUB", {x, c.e.emit("TANH", {x})})};
}

Values squareplus(Call& c) {
  Value *x = c.x(), *root = power(c.e, with(c.e, "ADD", power(c.e, x, 2), c.get("b").real(4)), 0.5);
  return {with(c.e, "MUL", c.e.emit("ADD", {x, root}), 0.5)};
}

Value* sparse_sigmoid(Emitter& e, Value* x) {
  return with(e, "MUL", with(e, "ADD", clip(e, x, -1, 1), 1), 0.5);
}

Values sparse_plus(Call& c) {
  Value *x = c.x(), *curve = power(c.e, sparse_sigmoid(c.e, x), 2);
  return {c.e.emit("SELECT_V2", {with(c.e, "LESS", x, 1), curve, x})};
}

Values glu(Call& c) {
  Value* x = c.x();
  const int axis = normalize_axis(c.get("axis").integer(-1), rank_of(x));
  const int64_t half = size_of(x, axis) / 2;
  Value* gate = c.e.emit("LOGISTIC", {c.e.slice(x, axis, half)});
  return {gated(c.e, c.e.slice(x, axis, 0, half), gate)};
}

/// To Keras 3, None is every axis.
Dims softmax_axes(Call& c) {
  if (c.get("axis")) return c.get("axis").integers();
  return c.is_keras3() && c.layer.config.find("axis") ? axes_between(0, rank_of(c.in())) : Dims{-1};
}

Values softmax_function(Call& c) { return {softmax(c.e, c.x(), softmax_axes(c))}; }

Values log_softmax(Call& c) { return {softmax(c.e, c.x(), softmax_axes(c), "LOG_SOFTMAX")}; }

Values softmax_layer(Call& c) {
  c.pass_over("robust_masking");
  Value* mask = c.mask_of(c.argument(0));
  if (mask == nullptr) return softmax_function(c);
  Value* y = softmax(c.e, masked(c.e, mask, c.x(), -1e9), softmax_axes(c));
  return {c.is_keras3() ? masked(c.e, mask, y) : y};
}

Values activation_layer(Call& c) { return {c.activate(c.e, c.get("activation"), c.x())}; }

constexpr Lowering kFunctions[] = {
    {"celu", celu},
    {"elu", exponential_linear},
    {"exp exponential", [](Call& c) -> Values { return {c.e.emit("EXP", {c.x()})}; }},
    {"gelu", gelu},
    {"glu", glu},
    {"hard_shrink", hard_shrink},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_silu hard_swish", [](Call& c) -> Values { return {c.e.emit("HARD_SWISH", {c.x()})}; }},
    {"hard_tanh", [](Call& c) -> Values { return {clip(c.e, c.x(), -1, 1)}; }},
    {"leaky_relu", leaky_relu},
    {"linear identity stop_gradient copy", [](Call& c) -> Values { return {c.in()}; }},
    {"log_sigmoid", log_sigmoid},
    {"log_softmax log_softmax_v2", log_softmax},
    {"mish", mish},
    {"relu re_lu", relu},
    {"relu6", [](Call& c) -> Values { return {clip(c.e, c.x(), 0, 6)}; }},
    {"selu", selu},
    {"sigmoid", [](Call& c) -> Values { return {c.e.emit("LOGISTIC", {c.x()})}; }},
    {"silu swish", silu},
    {"soft_shrink", shrink},
    {"softmax softmax_v2", softmax_function},
    {"softplus", [](Call& c) -> Values { return {softplus(c.e, c.x())}; }},
    {"softsign", [](Call& c) -> Values { return {softsign({c.e, c.x()})}; }},
    {"sparse_plus", sparse_plus},
    {"sparse_sigmoid", [](Call& c) -> Values { return {sparse_sigmoid(c.e, c.x())}; }},
    {"squareplus", squareplus},
    {"tanh", [](Call& c) -> Values { return {c.e.emit("TANH", {c.x()})}; }},
    {"tanh_shrink", tanh_shrink},
    {"threshold", threshold},
};

constexpr Lowering kLayers[] = {
    {"Activation", activation_layer, Mask::kKept},
    {"ELU", exponential_linear, Mask::kKept},
    {"LeakyReLU", leaky_relu, Mask::kKept},
    {"PReLU", prelu, Mask::kKept, kernels<1>},
    {"ReLU", relu, Mask::kKept},
    {"Softmax", softmax_layer, Mask::kKept},
    {"ThresholdedReLU", threshold, Mask::kKept},
};

}  // namespace

std::span<const Lowering> activation_functions() { return kFunctions; }
std::span<const Lowering> activation_layers() { return kLayers; }

}  // namespace oned::keras
