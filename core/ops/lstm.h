#pragma once

#include "core/ops/fused_activation.h"
#include "core/ops/recurrence.h"

namespace oned {

enum Gate : int8_t { kInputGate, kForgetGate, kCellGate, kOutputGate };
constexpr Gate kGates[] = {kInputGate, kForgetGate, kCellGate, kOutputGate};

/// Where one direction's operands are among the inputs; -1 for those that it cannot have. Without
/// weights of its own, the input gate is 1 less the forget gate.
struct LstmSlots {
  int first = 1;
  int output_state = 18;
  int first_norm = 20;
  int first_auxiliary = -1;

  int weights(Gate gate) const { return first + gate; }
  int recurrent(Gate gate) const { return first + 4 + gate; }
  int peephole(Gate gate) const {
    return gate == kCellGate ? -1 : first + 8 + std::min<int>(gate, 2);
  }
  int bias(Gate gate) const { return first + 11 + gate; }
  int projection() const { return first + 15; }
  int projection_bias() const { return first + 16; }
  int cell_state() const { return output_state + 1; }
  int norm(Gate gate) const { return first_norm < 0 ? -1 : first_norm + gate; }
  int auxiliary(Gate gate) const { return first_auxiliary < 0 ? -1 : first_auxiliary + gate; }
};

struct LstmCell {
  /// Of the cell gate, and of the cell on its way out.
  Activation activation = Activation::kNone;
  /// Limits on magnitudes; 0 for none.
  float cell_clip = 0;
  float proj_clip = 0;
  bool asymmetric_quantize_inputs = false;
  void fields(Fields& f) {
    f("fused_activation_function", activation)("cell_clip", cell_clip)("proj_clip", proj_clip);
    f("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
  }
};

enum class LstmForm : int8_t { kFull, kBasic };
std::span<const std::string_view> enumerator_names(LstmForm);

/// One step, or a time-major sequence. The basic kernel has other operands: see basic_lstm.h.
struct Lstm : LstmCell {
  static const OpDef def;
  LstmForm kernel_type = LstmForm::kFull;
  void fields(Fields& f) { LstmCell::fields(f("kernel_type", kernel_type)); }
};

struct SequenceLstm : LstmCell {
  static const OpDef def;
  bool time_major = false;
  /// Only carried along: as in TFLite, recurrent weights of rank 1 are diagonals.
  bool diagonal_recurrent_tensors = false;
  void fields(Fields& f) {
    LstmCell::fields(f("time_major", time_major));
    f("diagonal_recurrent_tensors", diagonal_recurrent_tensors);
  }
};

struct BidirectionalLstm : LstmCell, Bidirectional {
  static const OpDef def;
  BidirectionalLstm() { time_major = true; }
  void fields(Fields& f) {
    LstmCell::fields(f("time_major", time_major)("merge_outputs", merge_outputs));
  }
};

}  // namespace oned
