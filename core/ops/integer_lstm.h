#pragma once

#include "core/ops/integer_math.h"
#include "core/ops/lstm.h"

namespace oned {

// TFLite's LSTM of int8 inputs, weights and outputs, with int16 gates and cells.

void supports_integer_lstm(const LstmCell& op, Inference& io);
void run_integer_lstm(const LstmCell& op, const Evaluation& io, bool time_major);

/// The scale of a gate's sums on their way into its activation.
constexpr float kGateScale = 0x1p-12F;
constexpr int kGateIntegerBits = 3;

/// From the activated gates, in units of 2^-15, to the cell and the hidden state.
class IntegerCell {
 public:
  /// The operator's last intermediate tensor has the parameters of the hidden state.
  IntegerCell(const LstmCell& op, const TensorType& cell, std::span<const ValueInfo> intermediates);

  int integer_bits() const { return integer_bits_; }

  int16_t updated(int16_t cell, int32_t input, int32_t forget, int32_t fresh) const {
    const int64_t sum =
        rounding_shift(forget * cell, 15) + rounding_shift(input * fresh, 15 + integer_bits_);
    return static_cast<int16_t>(std::clamp(sum, limits_.min, limits_.max));
  }
  int8_t hidden(int32_t output, int32_t tanh_of_cell) const {
    return saturate<int8_t>(int64_t{to_hidden_(output * tanh_of_cell)} + hidden_zero_point_);
  }

 private:
  int integer_bits_;
  IntegerRange limits_;
  Multiplier to_hidden_;
  int32_t hidden_zero_point_;
};

}  // namespace oned
