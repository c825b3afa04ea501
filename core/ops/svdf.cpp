#include "core/ops/svdf.h"

#include <numeric>

#include "core/ops/integer_math.h"
#include "core/ops/operands.h"
#include "core/ops/recurrence.h"

namespace oned {
namespace {

/// Drops each filter's oldest result, and appends `newest(filter)`.
template <class T, class Newest>
void remember(std::span<T> state, int64_t filters, const Newest& newest) {
  const int64_t memory = std::ssize(state) / filters;
  std::shift_left(state.begin(), state.end(), 1);
  for (int64_t filter = 0; filter < filters; ++filter)
    state[(filter + 1) * memory - 1] = newest(filter);
}

/// The sum over time and rank for one output.
template <class Sum, class T>
Sum over_time(std::span<const T> weights, std::span<T> state, int64_t unit, int64_t units) {
  const int64_t count = std::ssize(state) / units;
  const std::span<T> mine = state.subspan(unit * count, count);
  return std::inner_product(mine.begin(), mine.end(), &weights[unit * count], Sum{0});
}

void run_in_floats(const Svdf& op, const Evaluation& io) {
  const FloatWeights features(io, Svdf::kFeatureWeights, op.asymmetric_quantize_inputs);
  const std::span<const float> time = reals_if_any(io, Svdf::kTimeWeights);
  const std::span<const float> bias = reals_if_any(io, Svdf::kBias);
  const std::span<float> states = state_in<float>(io, Svdf::kState);
  const int64_t units = io.output().dims()[1];
  const std::span<float> newest = io.scratch<float>(units * op.rank);
  for (int64_t sample = 0; sample < io.output().dims()[0]; ++sample) {
    const std::span<float> state = states.subspan(sample * time.size(), time.size());
    std::ranges::fill(newest, 0);
    features.accumulate(row_of<float>(io.input(0), sample), newest);
    remember(state, std::ssize(newest), [&](int64_t filter) { return newest[filter]; });
    for (int64_t unit = 0; unit < units; ++unit) {
      const float sum =
          over_time<float>(time, state, unit, units) + (bias.empty() ? 0 : bias[unit]);
      row_of<float>(io.output(), sample)[unit] = activate(op.activation, sum);
    }
  }
}

void run_in_integers(const Svdf& op, const Evaluation& io) {
  const auto scale = [&](int i) { return io.input(i).affine().scale; };
  const Multiplier to_state(scale(0) * scale(Svdf::kFeatureWeights) / scale(Svdf::kState));
  const Multiplier to_output(scale(Svdf::kState) * scale(Svdf::kTimeWeights) /
                             io.output().affine().scale);
  const std::span<const int16_t> time = io.input(Svdf::kTimeWeights).as<int16_t>();
  const std::span<int16_t> states = state_in<int16_t>(io, Svdf::kState);
  const int64_t units = io.output().dims()[1];
  for (int64_t sample = 0; sample < io.output().dims()[0]; ++sample) {
    const std::span<int16_t> state = states.subspan(sample * time.size(), time.size());
    remember(state, units * op.rank, [&](int64_t filter) {
      const int64_t sum = centred_dot(row_of<int8_t>(io.input(0), sample), io.input(0).affine(),
                                      row_of<int8_t>(io.input(Svdf::kFeatureWeights), filter));
      return saturate<int16_t>(to_state(saturate<int32_t>(sum)));
    });
    for (int64_t unit = 0; unit < units; ++unit) {
      const int64_t bias = io.has_input(Svdf::kBias) ? integer_at(io.input(Svdf::kBias), unit) : 0;
      const int32_t sum = saturate<int32_t>(over_time<int64_t>(time, state, unit, units) + bias);
      row_of<int8_t>(io.output(), sample)[unit] =
          saturate<int8_t>(int64_t{to_output(sum)} + io.output().affine().zero_point);
    }
  }
}

}  // namespace

static void infer(const Svdf& op, Inference& io) {
  const Shape &x = io.shape(0, 2), &time = io.shape(Svdf::kTimeWeights, 2);
  require(op.rank > 0 && !time.elements().is(0), "its rank, filters and memory must be at least 1");
  const Dim units = divide_exactly(time[0], op.rank);
  const bool is_integer = io.type(0) == DType::kInt8;
  if (is_integer) {
    require_operand(io, Svdf::kFeatureWeights, {time[0], x[1]}, {DType::kInt8});
    io.supports_types(Svdf::kTimeWeights, {DType::kInt16});
    for (const int i : {Svdf::kFeatureWeights, Svdf::kTimeWeights, Svdf::kState}) {
      needs_per_tensor_quantization(io, io.input(i));
    }
  } else {
    require_float_weights(io, Svdf::kFeatureWeights, {time[0], x[1]});
    require_float_weights(io, Svdf::kTimeWeights, time);
  }
  if (io.has_input(Svdf::kBias)) {
    require_operand(io, Svdf::kBias, {units}, {is_integer ? DType::kInt32 : DType::kFloat32});
  }
  require_state(io, Svdf::kState, x[0], time.elements(),
                is_integer ? DType::kInt16 : DType::kFloat32);
  supports_float_or_quantized(io, 0);
  io.set_output(0, io.type(0), {x[0], units});
}

static void eval(const Svdf& op, Evaluation& io) {
  io.input(0).dtype() == DType::kInt8 ? run_in_integers(op, io) : run_in_floats(op, io);
}

constinit const OpDef Svdf::def =
    define<Svdf, infer, eval>({.name = "SVDF",
                               .options = "SVDFOptions",
                               .inputs = {3, 5},
                               .types = {DType::kFloat32, DType::kInt8}});

}  // namespace oned
