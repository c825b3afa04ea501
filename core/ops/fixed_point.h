#pragma once

#include <cstdint>

namespace oned {

// The logistic function and tanh of 16-bit fixed-point numbers, with the roundings of TFLite's
// integer LSTMs: an error of one step would grow from one time step to the next. Results are in
// units of 2^-15.

int16_t fixed_logistic(int16_t x, int integer_bits);
/// Takes up to 6 integer bits.
int16_t fixed_tanh(int16_t x, int integer_bits);

/// a * b / 2^15, with halves going up.
int16_t fixed_product(int32_t a, int32_t b);

}  // namespace oned
