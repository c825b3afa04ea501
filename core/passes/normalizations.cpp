// Normalizations that a framework spelled out become INSTANCE_NORM or RMS_NORM. A layer
// normalization is an RMS_NORM of the centred values.

#include <utility>

#include "core/ops/binary.h"
#include "core/ops/normalization.h"
#include "core/ops/reduction.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"
#include "core/passes/polynomial.h"

namespace oned {
namespace {

const Dims kImageAxes = {1, 2};

/// A MEAN that keeps its axes.
struct Average {
  Value* of = nullptr;
  Dims axes;

  static Average in(const Value* value) {
    const Op<Mean> mean = producer<Mean>(value);
    const std::optional<Dims> axes =
        mean && mean->keep_dims ? reduction_axes(mean.node()) : std::nullopt;
    return axes ? Average{mean.input(), *axes} : Average{};
  }
  /// For a node with the operands x and mean(x).
  static Average subtracted_by(const Node& node) {
    const Average mean = in(node.input(1));
    return mean.of == node.input(0) ? mean : Average{};
  }
  /// For x - mean(x).
  static Average subtracted_in(const Value* value) {
    const Op<Sub> sub = plain_producer<Sub>(value);
    return sub ? subtracted_by(sub.node()) : Average{};
  }
  bool operator==(const Average&) const = default;
};

/// The operand of pow(x, `exponent`), also where `Named` computes that. Null for anything else.
template <class Named>
Value* base_of(const Value* value, float exponent) {
  if (const Op<Named> named = producer<Named>(value)) return named.input();
  const Op<Pow> pow = producer<Pow>(value);
  const bool fits =
      pow && scalar_of(pow.input(1)) == exponent && keeps_shape(pow.input(0), pow.input(1));
  return fits ? pow.input(0) : nullptr;
}

/// sqrt(mean(d^2) + epsilon)
struct Deviation {
  /// The mean of the squares.
  Average power;
  /// d, if the graph has it as a tensor.
  Value* squared = nullptr;
  /// Set if d is x - mean(x).
  Average centring;
  float epsilon = 0;
  bool is_epsilon_outside = false;
  /// Whether something else needs a part of it.
  bool is_shared = false;

  explicit operator bool() const { return squared != nullptr || centring.of != nullptr; }

  static Deviation in(Value* value) {
    Deviation result;
    Value* root = result.without_epsilon(value);
    result.is_epsilon_outside = root != value;
    Value* radicand = base_of<Sqrt>(root, 0.5F);
    if (radicand)
      result.read(result.is_epsilon_outside ? radicand : result.without_epsilon(radicand));
    result.is_shared |= !value->has_one_use();
    return result;
  }

  static Deviation inverted_in(Value* value) {
    Deviation result;
    if (Value* radicand = base_of<Rsqrt>(value, -0.5F)) {
      result.read(result.without_epsilon(radicand));
    } else if (const Op<Div> div = plain_producer<Div>(value)) {
      if (scalar_of(div.input(0)) == 1 && keeps_shape(div.input(1), div.input(0))) {
        result = in(div.input(1));
      }
    }
    result.is_shared |= !value->has_one_use();
    return result;
  }

 private:
  Value* without_epsilon(Value* value) {
    const Op<Add> add = plain_producer<Add>(value);
    if (!add) return value;
    const auto [term, constant] = computed_and_constant(add.node());
    if (!scalar_of(constant) || !keeps_shape(term, constant)) return value;
    epsilon = *scalar_of(constant);
    is_shared |= !value->has_one_use() || !term->has_one_use();
    return term;
  }

  static Value* root_of_square(const Value* square) {
    const Op<Mul> mul = plain_producer<Mul>(square);
    return mul && mul.input(0) == mul.input(1) ? mul.input(0) : base_of<Square>(square, 2);
  }

  void read(const Value* mean_square) {
    // Keras guards its difference of two means against falling below zero.
    if (const Op<Maximum> guard = producer<Maximum>(mean_square)) {
      const auto [guarded, limit] = computed_and_constant(guard.node());
      if (scalar_of(limit) == 0 && keeps_shape(guarded, limit)) mean_square = guarded;
    }
    if (const Op<Sub> sub = plain_producer<Sub>(mean_square)) return read_difference(sub);
    power = Average::in(mean_square);
    if (const auto difference = producer<SquaredDifference>(power.of)) {
      centring = Average::subtracted_by(difference.node());
      return;
    }
    squared = root_of_square(power.of);
    centring = Average::subtracted_in(squared);
  }

  /// mean(z^2) - mean(z)^2 is the variance of z, and also of x if z is x - mean(x).
  void read_difference(Op<Sub> sub) {
    power = Average::in(sub.input(0));
    const Average mean = Average::in(root_of_square(sub.input(1)));
    if (mean.of == nullptr || mean != Average{root_of_square(power.of), power.axes}) return;
    const Average earlier = Average::subtracted_in(mean.of);
    centring = earlier.of != nullptr && earlier.axes == mean.axes ? earlier : mean;
  }
};

/// numerator / deviation * gamma + beta, then the activation. Gamma and beta may be null.
struct Normalization {
  Deviation deviation;
  /// Null in the form x * k + (beta - mean * k), which never computes it.
  Value* numerator = nullptr;
  /// Set if the numerator is x - mean(x).
  Average centring;
  Value* mean = nullptr;
  Value* gamma = nullptr;
  Value* beta = nullptr;
  /// What a beta of one element came to.
  float shift = 0;

  explicit operator bool() const {
    const bool same_centring = centring.of != nullptr && centring == deviation.centring;
    return deviation && (same_centring || (numerator && numerator == deviation.squared));
  }
  bool standardizes(const Dims& axes) const {
    return centring.of != nullptr && centring.axes == axes && deviation.power.axes == axes;
  }
  Value* x() const { return centring.of != nullptr ? centring.of : numerator; }

  void set_numerator(Value* value) {
    numerator = value;
    centring = Average::subtracted_in(value);
  }
  /// From 1 / deviation, or that times gamma.
  void set_factor(Value* factor, size_t uses) {
    if (const Op<Mul> mul = plain_producer<Mul>(factor)) {
      const auto [inverse, constant] = computed_and_constant(mul.node());
      if (inverse == nullptr) return;
      gamma = constant;
      deviation = Deviation::inverted_in(inverse);
      deviation.is_shared |= factor->uses().size() > uses;
    } else {
      deviation = Deviation::inverted_in(factor);
      if (factor->uses().size() == uses) deviation.is_shared = false;
    }
  }
};

Normalization match(Op<Div> div) {
  Normalization norm{Deviation::in(div.input(1))};
  norm.set_numerator(div.input(0));
  return norm;
}

Normalization match(Op<Mul> mul) {
  for (const int side : {0, 1}) {
    Normalization norm;
    norm.set_factor(mul.input(side), 1);
    norm.set_numerator(mul.input(1 - side));
    if (norm) return norm;
  }
  return {};
}

/// x * k + (beta - mean * k)
template <class Root>
Normalization match(Op<Root> sum) {
  const Polynomial formula = Polynomial::of(sum.node());
  const std::vector<Value*> variables = formula.variables();
  const auto beta = std::ranges::find_if(variables, &Value::is_constant);
  for (Value* mean : variables) {
    Normalization norm{.centring = Average::in(mean), .mean = mean};
    if (norm.centring.of == nullptr) continue;
    norm.shift = static_cast<float>(formula.scale_of({}));
    if (beta != variables.end() && formula.scale_of({*beta}) == 1) norm.beta = *beta;
    const size_t others = std::ranges::count_if(formula.terms(), [&](const Polynomial::Term& term) {
      return !term.factors.empty() && term.factors != std::vector{norm.beta};
    });
    for (Value* factor : variables) {
      if (others != 2 || formula.scale_of({norm.x(), factor}) != 1) continue;
      if (formula.scale_of({mean, factor}) != -1) continue;
      norm.set_factor(factor, 2);
      return norm;
    }
  }
  return {};
}

std::string_view obstacle(const Normalization& norm, const Value* result, int channel_axis) {
  const Shape& shape = norm.x()->shape();
  if (!is_float32(result)) return kNotFloat;
  if (norm.deviation.is_shared) return kSharedInside;
  if (!shape[channel_axis].is_known()) return "the number of channels is unknown";
  if (norm.gamma && !is_per_channel(norm.gamma, norm.x())) return "gamma is not per channel";
  return shape.rank() == result->shape().rank() ? "" : "a constant adds axes";
}

Value* gamma_of(Rewriter& rw, const Normalization& norm, int64_t channels) {
  return norm.gamma ? spread(rw, norm.gamma, channels) : filled(rw, {channels}, 1);
}

Outcome finish(Rewriter& rw, const Normalization& norm, Value* result, Activation activation) {
  if (norm.shift != 0) result = rw.add(Add{}, {result, rw.scalar(norm.shift)});
  if (norm.beta) return rw.replace(Add{{{activation}}}, {result, norm.beta});
  return rw.replace_with({activated(rw, result, activation)});
}

/// Whether `beta` has one number for each channel of `x`, which INSTANCE_NORM takes.
bool fits_channels(const Value* beta, const Value* x) {
  if (x->shape().rank() == 4) return is_per_channel(beta, x);
  const Shape& shape = beta->shape();
  return keeps_shape(x, beta) && shape.rank() >= 2 &&
         shape[shape.rank() - 2].is(beta->type.elements());
}

enum class Form { kImage, kImageWithEpsilonOutside, kSequence };

template <Form kForm, class Root>
Outcome fuse_instance_norm(Rewriter& rw, Op<Root> root) {
  Normalization norm = match(root);
  const int rank = kForm == Form::kSequence ? 3 : 4;
  if (!norm || norm.centring.of == nullptr || norm.x()->shape().rank() != rank) return kNoMatch;
  if (norm.deviation.is_epsilon_outside != (kForm == Form::kImageWithEpsilonOutside))
    return kNoMatch;
  if (kForm == Form::kSequence && norm.gamma) return kNoMatch;
  if (!norm.standardizes(kForm == Form::kSequence ? Dims{2} : kImageAxes)) {
    return declined("a mean is over other axes than an instance's");
  }
  const int axis = InstanceNorm::channel_axis(rank);
  if (const auto why = obstacle(norm, root.output(), axis); !why.empty()) return declined(why);

  const int64_t channels = norm.x()->shape()[axis].value();
  Value* beta = norm.beta && fits_channels(norm.beta, norm.x())
                    ? spread(rw, std::exchange(norm.beta, nullptr), channels)
                    : filled(rw, {channels}, std::exchange(norm.shift, 0));
  const std::vector<Value*> inputs = {norm.x(), gamma_of(rw, norm, channels), beta};
  const float epsilon = norm.deviation.epsilon;
  if (!norm.beta && norm.shift == 0)
    return rw.replace(InstanceNorm{epsilon, root->activation}, inputs);
  return finish(rw, norm, rw.add(InstanceNorm{epsilon}, inputs), root->activation);
}

/// The MUL by gamma or the ADD of beta that follows an INSTANCE_NORM becomes part of it.
template <class Root>
Outcome absorb_into_instance_norm(Rewriter& rw, Op<Root> root) {
  const auto [result, constant] = computed_and_constant(root.node());
  const auto norm = plain_producer<InstanceNorm>(result);
  if (!norm || result->shape().rank() != 4 || !result->shape().back().is_known()) return kNoMatch;
  Value *gamma = norm.input(1), *beta = norm.input(2);
  if (!is_float32(result) || !is_float_constant(gamma) || !is_float_constant(beta)) return kNoMatch;
  if (!result->has_one_use()) return declined(kSharedInside);
  if (!is_per_channel(constant, result)) return declined("the constant is not per channel");

  const int64_t channels = result->shape().back().value();
  Value* term = spread(rw, constant, channels);
  if (std::is_same_v<Root, Mul>) gamma = rw.add(Mul{}, {spread(rw, gamma, channels), term});
  beta = rw.add(Root{}, {spread(rw, beta, channels), term});
  return rw.replace(InstanceNorm{norm->epsilon, root->activation}, {norm.input(), gamma, beta});
}

/// With `kCentres` the numerator must be x - mean(x), and else it must be a tensor of the graph.
template <bool kCentres, class Root>
Outcome fuse_row_norm(Rewriter& rw, Op<Root> root) {
  const Normalization norm = match(root);
  if (!norm || (kCentres && norm.centring.of == nullptr) || (!kCentres && !norm.numerator)) {
    return kNoMatch;
  }
  const int last = norm.x()->shape().rank() - 1;
  if (norm.deviation.power.axes != Dims{last})
    return declined("the mean is not over the last axis");
  if (norm.deviation.is_epsilon_outside) return declined("epsilon lies outside the root");
  if (const auto why = obstacle(norm, root.output(), last); !why.empty()) return declined(why);

  Value* centred = norm.numerator ? norm.numerator : rw.add(Sub{}, {norm.x(), norm.mean});
  Value* gamma = gamma_of(rw, norm, norm.x()->shape()[last].value());
  return finish(rw, norm, rw.add(RmsNorm{norm.deviation.epsilon}, {centred, gamma}),
                root->activation);
}

/// rms_norm(x, gamma) * c => rms_norm(x, gamma * c)
Outcome absorb_into_rms_norm(Rewriter& rw, Op<Mul> mul) {
  const auto [result, factor] = computed_and_constant(mul.node());
  const auto norm = producer<RmsNorm>(result);
  if (!norm || !is_float32(result) || !is_float_constant(norm.input(1))) return kNoMatch;
  if (!result->has_one_use()) return declined(kSharedInside);
  if (!is_per_channel(factor, result)) return declined("the constant is not per channel");
  Value* gamma = rw.add(Mul{}, {rw.reshape(norm.input(1), {-1}), rw.reshape(factor, {-1})});
  return rw.replace_with({activated(rw, rw.add(*norm, {norm.input(), gamma}), mul->activation)});
}

/// a / sqrt(x) => a * rsqrt(x), or with `kOnlyOne`, 1 / sqrt(x) => rsqrt(x).
template <bool kOnlyOne>
Outcome use_rsqrt(Rewriter& rw, Op<Div> div) {
  const Op<Sqrt> root = producer<Sqrt>(div.input(1));
  const bool is_one = is_all(div.input(0), 1) && keeps_shape(div.input(1), div.input(0));
  if (!root || (kOnlyOne && !is_one)) return kNoMatch;
  if (!is_float32(div.output())) return declined(kNotFloat);
  if (!root.output()->has_one_use()) return declined("the root is needed too");
  Value* inverse = rw.add(Rsqrt{}, {root.input()});
  if (is_one) return rw.replace_with({activated(rw, inverse, div->activation)});
  return rw.replace(Mul{{div->activation}}, {div.input(0), inverse});
}

template <Form kForm, auto... kMore>
constexpr Pass instance_norm_pass(Selection selection) {
  return pass<fuse_instance_norm<kForm, Div>, fuse_instance_norm<kForm, Mul>,
              fuse_instance_norm<kForm, Add>, fuse_instance_norm<kForm, Sub>, kMore...>(
      "fuse_instnorm", selection);
}

constexpr Pass kPasses[] = {
    instance_norm_pass<Form::kImage, absorb_into_instance_norm<Mul>,
                       absorb_into_instance_norm<Add>>(Selection::kAuto),
    instance_norm_pass<Form::kImageWithEpsilonOutside>(Selection::kByNameOnly).altering(),
    pass<fuse_row_norm<true, Div>, fuse_row_norm<true, Mul>, fuse_row_norm<true, Add>,
         fuse_row_norm<true, Sub>>("fuse_layernorm"),
    // It looks like a layer normalization, which has the faster kernel.
    pass<fuse_instance_norm<Form::kSequence, Add>>("fuse_instnorm", Selection::kByNameOnly),
    pass<fuse_row_norm<false, Div>, fuse_row_norm<false, Mul>>("fuse_rmsnorm"),
    pass<absorb_into_rms_norm>("fuse_mul_with_rmsnorm"),
    pass<use_rsqrt<true>>("fuse_rsqrt"),
    pass<use_rsqrt<false>>("transform_sqrt_div_to_rsqrt_mul"),
};

}  // namespace

std::span<const Pass> normalization_passes() { return kPasses; }

}  // namespace oned
