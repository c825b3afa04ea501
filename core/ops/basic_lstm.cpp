#include "core/ops/basic_lstm.h"

#include "core/ops/activation.h"
#include "core/ops/fixed_point.h"
#include "core/ops/integer_lstm.h"

namespace oned {
namespace {

enum Input : int8_t { kInput, kLastOutput, kWeights, kBias, kLastCell };
enum Output : int8_t { kOutput, kCell, kJoined, kSums };

constexpr int kCellIntegerBits = 4;
constexpr int32_t kZeroPoint = 128;

void join_inputs(const Evaluation& io, int64_t sample) {
  std::byte* out = io.output(kJoined).bytes() +
                   sample * io.output(kJoined).span().size() / io.input(0).dims()[0];
  for (const int i : {kInput, kLastOutput}) {
    const size_t bytes = io.input(i).span().size() / io.input(0).dims()[0];
    out = std::copy_n(io.input(i).bytes() + sample * bytes, bytes, out);
  }
}

void step_in_floats(const Evaluation& io, int64_t sample) {
  const std::span<float> sums = row_of<float>(io.output(kSums), sample);
  std::ranges::copy(io.input(kBias).as<float>(), sums.begin());
  FloatWeights(io, kWeights, false).accumulate(row_of<float>(io.output(kJoined), sample), sums);
  const int64_t cells = std::ssize(sums) / 4;
  for (int64_t i = 0, at = sample * cells; i < cells; ++i, ++at) {
    const float cell = logistic(sums[i]) * std::tanh(sums[cells + i]) +
                       logistic(sums[2 * cells + i]) * io.input(kLastCell).as<float>()[at];
    io.output(kCell).as<float>()[at] = cell;
    io.output(kOutput).as<float>()[at] = logistic(sums[3 * cells + i]) * std::tanh(cell);
  }
}

/// LiteRT's matrix library rounds twice, like Multiplier, but takes halves up both times.
int32_t scaled(int64_t sum, double scale) {
  int exponent = 0;
  std::frexp(scale, &exponent);
  exponent = std::min(exponent, 0);
  const double fine = std::floor(std::ldexp(scale, -exponent) * static_cast<double>(sum) + 0.5);
  return round_to_int32(std::floor(std::ldexp(fine, exponent) + 0.5));
}

void step_in_integers(const Evaluation& io, int64_t sample) {
  const std::span<const uint8_t> joined = row_of<uint8_t>(io.output(kJoined), sample);
  const std::span<int16_t> sums = row_of<int16_t>(io.output(kSums), sample);
  const double to_gate = io.input(kBias).affine().scale / kGateScale;
  const int32_t weight_zero_point = io.input(kWeights).affine().zero_point;
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const std::span<const uint8_t> weights = row_of<uint8_t>(io.input(kWeights), i);
    int64_t sum = integer_at(io.input(kBias), i);
    for (size_t j = 0; j < joined.size(); ++j)
      sum += (joined[j] - kZeroPoint) * (weights[j] - weight_zero_point);
    sums[i] = saturate<int16_t>(scaled(sum, to_gate));
  }
  const int64_t cells = std::ssize(sums) / 4;
  for (int64_t i = 0, at = sample * cells; i < cells; ++i, ++at) {
    const auto gate = [&](int number) {
      return fixed_logistic(sums[number * cells + i], kGateIntegerBits);
    };
    const int16_t fresh = fixed_product(gate(0), fixed_tanh(sums[cells + i], kGateIntegerBits));
    const int16_t cell =
        saturate<int16_t>(rounding_shift(fresh, kCellIntegerBits) +
                          fixed_product(gate(2), io.input(kLastCell).as<int16_t>()[at]));
    io.output(kCell).as<int16_t>()[at] = cell;
    const int16_t output =
        fixed_product(gate(3), fixed_tanh(saturate<int16_t>(2 * cell), kCellIntegerBits - 1));
    io.output(kOutput).as<uint8_t>()[at] =
        saturate<uint8_t>(rounding_shift(output, 8) + kZeroPoint);
  }
}

}  // namespace

void infer_basic_lstm(Inference& io) {
  require(io.output_count() == 4, "it has ", io.output_count(), " outputs, but needs 4");
  io.supports_types(kInput, {DType::kFloat32, DType::kUInt8});
  const bool is_integer = io.type(kInput) == DType::kUInt8;
  const DType type = io.type(kInput), wide = is_integer ? DType::kInt16 : type;
  const Dim batch = io.shape(kInput, 2)[0], cells = io.shape(kLastOutput, 2)[1];
  const Dim depth = io.shape(kInput)[1] + cells;
  require_operand(io, kLastOutput, {batch, cells}, {type});
  require_operand(io, kWeights, {cells * 4, depth}, {type});
  require_operand(io, kBias, {cells * 4}, {is_integer ? DType::kInt32 : type});
  require_operand(io, kLastCell, {batch, cells}, {wide});
  if (is_integer) {
    for (const int i : {kWeights, kBias}) needs_per_tensor_quantization(io, io.input(i));
    io.supported_if(
        exact_log2(io.declared(kCell).quantization.affine().scale) == kCellIntegerBits - 15,
        "the cell's scale must be 2^-11");
  }
  io.set_output(kOutput, type, {batch, cells});
  io.set_output(kCell, wide, {batch, cells});
  io.set_output(kJoined, type, {batch, depth});
  io.set_output(kSums, wide, {batch, cells * 4});
}

void run_basic_lstm(const Evaluation& io) {
  for (int64_t sample = 0; sample < io.input(kInput).dims()[0]; ++sample) {
    join_inputs(io, sample);
    is_float(io.input(kInput).dtype()) ? step_in_floats(io, sample) : step_in_integers(io, sample);
  }
  for (const auto& [last, next] : {std::pair(kLastOutput, kOutput), {kLastCell, kCell}}) {
    if (io.is_variable(last)) std::ranges::copy(io.output(next).span(), io.variable(last).bytes());
  }
}

}  // namespace oned
