// Activations that a framework spelled out in arithmetic become one operator again.

#include <cmath>
#include <numbers>

#include "core/ops/activation.h"
#include "core/ops/binary.h"
#include "core/ops/fully_connected.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"
#include "core/passes/polynomial.h"

namespace oned {
namespace {

using std::numbers::sqrt2;

constexpr std::string_view kOtherConstants = "the constants are not those of this function";

/// Ends a rule whose `root` computes `op(inputs)` ahead of its own activation.
template <class Root>
Outcome become(Rewriter& rw, Op<Root> root, const Operator& op, const std::vector<Value*>& inputs) {
  const Shape &x = inputs[0]->shape(), &result = root.output()->shape();
  if (!x.has_rank() || x.rank() != result.rank()) return declined("a constant adds axes");
  return rw.replace_with({activated(rw, rw.add(op, inputs), root->activation)});
}

/// The variable of `formula` that is not `known`, if there are just these two.
Value* other_variable(const Polynomial& formula, const Value* known) {
  const std::vector<Value*> variables = formula.variables();
  if (variables.size() != 2) return nullptr;
  return variables[0] == known ? variables[1] : variables[0];
}

/// x * (1 + erf(x / sqrt(2))) / 2, or with tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)) for erf.
template <class Root>
Outcome fuse_gelu(Rewriter& rw, Op<Root> root) {
  const Polynomial outer = Polynomial::of(root.node());
  for (Value* curve : outer.variables()) {
    const bool is_tanh = static_cast<bool>(producer<Tanh>(curve));
    Value* x = is_tanh || producer<Erf>(curve) ? other_variable(outer, curve) : nullptr;
    if (!x || outer.scale_of({x}) == 0 || outer.scale_of({x, curve}) == 0) continue;
    // Both curves are odd, which the form with 1 - erf(-x) relies on.
    const double sign = std::copysign(1, outer.scale_of({x, curve}));
    const double slope = sign * (is_tanh ? sqrt2 * std::numbers::inv_sqrtpi : 1 / sqrt2);
    const Polynomial inner = Polynomial::of(curve->producer()->input(0));
    const bool fits = is_tanh ? inner.is({{slope, {x}}, {slope * 0.044715, {x, x, x}}})
                              : inner.is({{slope, {x}}});
    if (!fits || !outer.is({{0.5, {x}}, {sign / 2, {x, curve}}})) return declined(kOtherConstants);
    if (!curve->has_one_use()) return declined(kSharedInside);
    return become(rw, root, Gelu{is_tanh}, {x});
  }
  return kNoMatch;
}

/// A tensor that is `inner` within [low, high].
struct Clamped {
  Polynomial inner;
  FloatRange range = clamp_range(Activation::kNone);

  static Clamped of(Value* value) {
    Clamped result;
    constexpr int kMostClamps = 2;
    for (int left = kMostClamps; left > 0 && value->has_one_use() && pure_producer(value); --left) {
      const Node& node = *value->producer();
      if (const Arithmetic* op = node.as<Add>(); op && is_clamp(op->activation)) {
        result.narrow(clamp_range(op->activation));
        result.inner = Polynomial::of(node);
        return result;
      }
      Value* operand = result.narrow_by(node);
      if (operand == nullptr) break;
      value = operand;
    }
    result.inner = Polynomial::of(value);
    return result;
  }

 private:
  void narrow(FloatRange by) { range = {std::max(range.min, by.min), std::min(range.max, by.max)}; }

  /// Returns the operand of `node` if that is a clamp.
  Value* narrow_by(const Node& node) {
    if (node.as<Maximum>() || node.as<Minimum>()) {
      const auto [x, constant] = computed_and_constant(node);
      const std::optional<float> limit = scalar_of(constant);
      if (!limit) return nullptr;
      narrow(node.as<Maximum>() ? FloatRange{*limit, range.max} : FloatRange{range.min, *limit});
      return x;
    }
    const std::optional<Activation> activation = as_activation(node.op);
    if (!activation && !node.as<Relu0To1>()) return nullptr;
    narrow(activation ? clamp_range(*activation) : FloatRange{0, 1});
    return node.input(0);
  }
};

/// x * relu6(x + 3) / 6, with the 6 inside the clamp or outside.
template <class Root>
Outcome fuse_hardswish(Rewriter& rw, Op<Root> root) {
  const Polynomial outer = Polynomial::of(root.node());
  if (outer.terms().size() != 1 || outer.terms()[0].factors.size() != 2) return kNoMatch;
  const double scale = outer.terms()[0].scale;
  for (Value* gate : outer.variables()) {
    Value* x = other_variable(outer, gate);
    const Clamped clamp = Clamped::of(gate);
    if (!x || clamp.range.min != 0 || clamp.inner.scale_of({x}) == 0) continue;
    if (!is_near(scale * clamp.range.max, 1) ||
        !clamp.inner.is({{1 / (6 * scale), {x}}, {1 / (2 * scale)}})) {
      return declined(kOtherConstants);
    }
    return become(rw, root, HardSwish{}, {x});
  }
  return kNoMatch;
}

/// The factor that makes `formula` relu(x) + factor * slopes * min(x, 0), or 0. `negative` is
/// abs(x), relu(-x) or min(x, 0).
double prelu_factor(const Polynomial& formula, Op<Relu> positive, Value* negative, Value* slopes) {
  Value *x = positive.input(), *relu = positive.output();
  const double scale = formula.scale_of({negative, slopes});
  if (const Op<Abs> abs = producer<Abs>(negative); abs && abs.input() == x) {
    const bool fits = formula.is({{1, {relu}}, {scale, {negative, slopes}}, {-scale, {x, slopes}}});
    return fits ? -2 * scale : 0;
  }
  if (!formula.is({{1, {relu}}, {scale, {negative, slopes}}})) return 0;
  const Clamped clamp = Clamped::of(negative);
  const FloatRange all = clamp_range(Activation::kNone);
  if (clamp.range.min == 0 && clamp.range.max == all.max && clamp.inner.is({{-1, {x}}})) {
    return -scale;
  }
  return clamp.range.min == all.min && clamp.range.max == 0 && clamp.inner.is({{1, {x}}}) ? scale
                                                                                          : 0;
}

/// relu(x) + slopes * (x - abs(x)) / 2, and its forms with relu(-x) or min(x, 0).
template <class Root>
Outcome fuse_prelu(Rewriter& rw, Op<Root> root) {
  const Polynomial formula = Polynomial::of(root.node());
  const std::vector<Value*> variables = formula.variables();
  const auto slopes = std::ranges::find_if(variables, is_float_constant);
  if (slopes == variables.end()) return kNoMatch;
  for (const Value* variable : variables) {
    const Op<Relu> positive = producer<Relu>(variable);
    if (!positive) continue;
    for (Value* negative : variables) {
      const auto factor = static_cast<float>(prelu_factor(formula, positive, negative, *slopes));
      if (factor == 0) continue;
      if (!variable->has_one_use() || !negative->has_one_use()) return declined(kSharedInside);
      if (!rw.may_copy(*slopes)) return declined(kSharedWeights);
      Value* x = positive.input();
      if (!keeps_shape(x, *slopes) || x->shape().rank() != root.output()->shape().rank()) {
        return declined("the slopes widen the result");
      }
      return become(rw, root, Prelu{}, {x, rw.add(Mul{}, {*slopes, rw.scalar(factor)})});
    }
  }
  return kNoMatch;
}

/// Whether the constant `part` is `whole` / sqrt(2), or both are absent.
bool is_over_root_of_two(const Value* part, const Value* whole) {
  if (!part || !whole) return part == whole;
  if (!is_float_constant(part) || !is_float_constant(whole)) return false;
  return part->shape().same_as(whole->shape()) &&
         std::ranges::equal(part->data->as<float>(), whole->data->as<float>(),
                            [](float a, float b) { return is_near(a * sqrt2, b); });
}

/// fc(y * (1 + erf(y / sqrt(2))), w) => fc(gelu(y), 2 * w), where y and y / sqrt(2) are layers of
/// their own on one input.
Outcome fuse_gelu_between_layers(Rewriter& rw, Op<FullyConnected> last) {
  if (!is_float32(last.input())) return kNoMatch;
  const Polynomial formula = Polynomial::of(last.input());
  const Op<Erf> erf = formula.find<Erf>();
  if (!erf) return kNoMatch;
  Value* y = other_variable(formula, erf.output());
  const auto first = plain_producer<FullyConnected>(y);
  const auto twin = plain_producer<FullyConnected>(erf.input());
  if (!first || !twin || first.input() != twin.input() ||
      first.node().op.attributes() != twin.node().op.attributes()) {
    return kNoMatch;
  }
  const double scale = formula.scale_of({y});
  if (!formula.is({{scale, {y}}, {scale, {y, erf.output()}}}) ||
      !is_over_root_of_two(twin.input(1), first.input(1)) ||
      !is_over_root_of_two(twin.input(2), first.input(2))) {
    return declined(kOtherConstants);
  }
  if (!is_float_constant(last.input(1))) return declined("the weights are not float constants");
  if (!rw.may_copy(last.input(1))) return declined(kSharedWeights);
  if (!erf.output()->has_one_use()) return declined(kSharedInside);
  if (y->shape().rank() != last.input()->shape().rank()) return declined("a constant adds axes");
  Value* weights = rw.add(Mul{}, {last.input(1), rw.scalar(static_cast<float>(2 * scale))});
  return rw.replace(*last, {rw.add(Gelu{}, {y}), weights, last.input(2)});
}

constexpr Pass kPasses[] = {
    pass<fuse_gelu<Mul>, fuse_gelu<Div>, fuse_gelu<Add>>("fuse_gelu"),
    pass<fuse_hardswish<Mul>, fuse_hardswish<Div>>("fuse_hardswish"),
    pass<fuse_prelu<Add>, fuse_prelu<Sub>>("fuse_prelu"),
    pass<fuse_gelu_between_layers>("replace_with_fc_gelu_fc"),
};

}  // namespace

std::span<const Pass> activation_recognition_passes() { return kPasses; }

}  // namespace oned
