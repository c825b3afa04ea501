#include "core/ops/integer_lstm.h"

#include "core/ops/fixed_point.h"

namespace oned {
namespace {

constexpr LstmSlots kSlots;
constexpr size_t kIntermediates = 5;
constexpr int kMaxCellIntegerBits = 6;

Affine affine_of(const ValueInfo& value) { return value.type.quantization.affine(); }

template <class T>
IntegerRange limits_of(float clip, float scale) {
  const int64_t limit = saturate<T>(static_cast<int64_t>(std::clamp(clip / scale, 0.F, 0x1p16F)));
  if (limit > 0) return {-limit, limit};
  return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

/// A gate's sums before its activation.
class IntegerGate {
 public:
  IntegerGate(const Evaluation& io, Gate gate)
      : io_(io),
        gate_(gate),
        has_norm_(has(kSlots.norm(gate))),
        scale_(has_norm_ ? affine_of(io.intermediates()[gate]).scale : kGateScale),
        from_input_(factor(kSlots.weights(gate), 0)),
        from_state_(factor(kSlots.recurrent(gate), kSlots.output_state)),
        from_cell_(factor(kSlots.peephole(gate), kSlots.cell_state())) {
    if (has(kSlots.weights(gate)))
      sums_ = io.scratch<int16_t>(io.input(kSlots.bias(gate)).elements());
  }

  /// Empty for an absent gate.
  std::span<int16_t> sum(std::span<const int8_t> x, std::span<const int8_t> state,
                         std::span<const int16_t> cell) const {
    for (int64_t i = 0; i < std::ssize(sums_); ++i) {
      const auto dot = [&](std::span<const int8_t> row, int row_slot, int weights) {
        return centred_dot(row, io_.input(row_slot).affine(),
                           row_of<int8_t>(io_.input(weights), i));
      };
      sums_[i] = 0;
      const auto add = [&](const Multiplier& scale, int64_t sum) {
        sums_[i] = saturate<int16_t>(int64_t{sums_[i]} + scale(saturate<int32_t>(sum)));
      };
      add(from_input_, dot(x, 0, kSlots.weights(gate_)) + (has_norm_ ? 0 : bias(i)));
      add(from_state_, dot(state, kSlots.output_state, kSlots.recurrent(gate_)));
      if (const int peephole = kSlots.peephole(gate_); has(peephole)) {
        add(from_cell_, integer_at(io_.input(peephole), i) * cell[i]);
      }
    }
    if (has_norm_ && !sums_.empty()) normalize();
    return sums_;
  }

 private:
  bool has(int i) const { return i >= 0 && io_.has_input(i); }
  int64_t bias(int64_t i) const { return integer_at(io_.input(kSlots.bias(gate_)), i); }

  Multiplier factor(int weights, int operand) const {
    if (!has(weights)) return Multiplier(0);
    return Multiplier(io_.input(weights).affine().scale * io_.input(operand).affine().scale /
                      scale_);
  }

  /// Standardizes with 10 bits of fraction.
  void normalize() const {
    constexpr int64_t kUnit = 1 << 10;
    const TensorView weights = io_.input(kSlots.norm(gate_));
    const int64_t count = std::ssize(sums_);
    int64_t total = 0, squares = 0;
    for (const int64_t x : sums_) total += x, squares += x * x;
    const int64_t mean = total * kUnit / count;
    int64_t variance = (squares * (kUnit * kUnit / count) - mean * mean) / (kUnit * kUnit);
    if (variance < 1)
      variance = std::max(1, round_to_int32(std::floor(1e4F * weights.affine().scale)));
    const Multiplier standardize(1 / std::sqrt(static_cast<double>(variance)));
    const Multiplier to_gate(weights.affine().scale / kGateScale);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t y = standardize(sums_[i] * kUnit - mean) * integer_at(weights, i) + bias(i);
      sums_[i] = saturate<int16_t>(to_gate(rounding_shift(y, 10)));
    }
  }

  const Evaluation& io_;
  Gate gate_;
  bool has_norm_;
  float scale_;
  Multiplier from_input_;
  Multiplier from_state_;
  Multiplier from_cell_;
  std::span<int16_t> sums_;
};

void project(const LstmCell& op, const Evaluation& io, std::span<const int8_t> hidden,
             std::span<int8_t> state) {
  const TensorView weights = io.input(kSlots.projection());
  const Affine from = affine_of(io.intermediates().back()),
               to = io.input(kSlots.output_state).affine();
  const Multiplier scale(weights.affine().scale * from.scale / to.scale);
  const auto [min, max] = limits_of<int8_t>(op.proj_clip, io.output().affine().scale);
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    int64_t sum = centred_dot(hidden, from, row_of<int8_t>(weights, i));
    if (io.has_input(kSlots.projection_bias()))
      sum += integer_at(io.input(kSlots.projection_bias()), i);
    state[i] = std::clamp(int64_t{scale(saturate<int32_t>(sum))} + to.zero_point, min, max);
  }
}

}  // namespace

IntegerCell::IntegerCell(const LstmCell& op, const TensorType& cell,
                         std::span<const ValueInfo> intermediates)
    : integer_bits_(15 + *exact_log2(cell.quantization.affine().scale)),
      limits_(limits_of<int16_t>(op.cell_clip, cell.quantization.affine().scale)),
      to_hidden_(0x1p-30F / affine_of(intermediates.back()).scale),
      hidden_zero_point_(affine_of(intermediates.back()).zero_point) {}

void supports_integer_lstm(const LstmCell& op, Inference& io) {
  io.supported_if(op.activation == Activation::kTanh, "an int8 LSTM's activation must be TANH");
  io.supported_if(io.intermediates().size() == kIntermediates, "an int8 LSTM needs ",
                  kIntermediates, " intermediate tensors, but has ", io.intermediates().size());
  for (int i = 0; i < io.input_count(); ++i) {
    if (io.has_input(i) && io.type(i) != DType::kInt32)
      needs_per_tensor_quantization(io, io.input(i));
  }
  needs_per_tensor_quantization(io, io.declared(0));
  const std::optional<int> exponent =
      exact_log2(io.input(kSlots.cell_state()).quantization.affine().scale);
  io.supported_if(exponent && -15 <= *exponent && *exponent <= kMaxCellIntegerBits - 15,
                  "the cell state's scale must be a power of two from 2^-15 to 2^-9");
  if (io.intermediates().size() != kIntermediates) return;
  for (const Gate gate : kGates) {
    if (io.has_input(kSlots.norm(gate)))
      needs_per_tensor_quantization(io, io.intermediates()[gate].type);
  }
  TensorType hidden = io.intermediates().back().type;
  hidden.dtype = DType::kInt8;
  needs_per_tensor_quantization(io, hidden);
}

void run_integer_lstm(const LstmCell& op, const Evaluation& io, bool time_major) {
  const IntegerGate gates[] = {
      {io, kInputGate}, {io, kForgetGate}, {io, kCellGate}, {io, kOutputGate}};
  const IntegerCell math(op, io.input(kSlots.cell_state()).type(), io.intermediates());
  const std::span<int8_t> states = state_in<int8_t>(io, kSlots.output_state);
  const std::span<int16_t> cell_states = state_in<int16_t>(io, kSlots.cell_state());
  const int64_t size = io.output().dims().back(),
                cells = io.input(kSlots.bias(kOutputGate)).elements();
  const std::span<int8_t> hidden = io.scratch<int8_t>(cells);
  const auto logistic = [](int16_t x) { return fixed_logistic(x, kGateIntegerBits); };

  run_direction<int8_t>(io, time_major, {}, [&](int64_t sample, int64_t row) {
    const std::span<int8_t> state = states.subspan(sample * size, size);
    const std::span<int16_t> cell = cell_states.subspan(sample * cells, cells);
    const auto sums = [&](Gate gate) {
      return gates[gate].sum(row_of<int8_t>(io.input(0), row), state, cell);
    };

    const std::span<int16_t> input = sums(kInputGate), forget = sums(kForgetGate),
                             fresh = sums(kCellGate);
    for (int64_t i = 0; i < cells; ++i) {
      const int16_t kept = logistic(forget[i]);
      cell[i] = math.updated(cell[i], input.empty() ? INT16_MAX - kept : logistic(input[i]), kept,
                             fixed_tanh(fresh[i], kGateIntegerBits));
    }
    const std::span<int16_t> output = sums(kOutputGate);
    for (int64_t i = 0; i < cells; ++i) {
      hidden[i] = math.hidden(logistic(output[i]), fixed_tanh(cell[i], math.integer_bits()));
    }
    if (io.has_input(kSlots.projection())) {
      project(op, io, hidden, state);
    } else {
      std::ranges::copy(hidden, state.begin());
    }
    return state;
  });
}

}  // namespace oned
