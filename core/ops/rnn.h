#pragma once

#include "core/ops/fused_activation.h"
#include "core/ops/recurrence.h"

namespace oned {

/// Inputs (x, weights, recurrent weights, bias, state): one step of
/// state = activation(weights . x + recurrent weights . state + bias).
struct Rnn {
  static const OpDef def;
  Activation activation = Activation::kNone;
  bool asymmetric_quantize_inputs = false;
  void fields(Fields& f) {
    f("fused_activation_function", activation);
    f("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
  }
};

struct SequenceRnn : Rnn {
  static const OpDef def;
  bool time_major = false;
  void fields(Fields& f) { Rnn::fields(f("time_major", time_major)); }
};

/// Inputs: x, RNN's other four for each direction, a second x, and its weights for each direction.
struct BidirectionalRnn : Rnn, Bidirectional {
  static const OpDef def;
  void fields(Fields& f) {
    Rnn::fields(f("time_major", time_major)("merge_outputs", merge_outputs));
  }
};

/// circle's, with Keras's gates: update, reset and candidate, and the reset after the product.
/// It gives the state after each step, or after the last with a time axis of 1.
struct Gru {
  static const OpDef def;
  enum Input { kInput, kRecurrentWeights, kRecurrentBias, kWeights, kBias, kState };
  /// Of the candidate. ONE writes NONE and means TANH.
  Activation activation = Activation::kNone;
  bool return_sequences = false;
  bool time_major = false;
  void fields(Fields& f) {
    f("fused_activation_function", activation)("return_sequences", return_sequences);
    f("time_major", time_major);
  }
};

}  // namespace oned
