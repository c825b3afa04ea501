#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (x, axes).
struct Reverse {
  static const OpDef def;
};

/// Inputs (x, lengths): at index i of `batch_dim`, reverses the first lengths[i] of `seq_dim`.
struct ReverseSequence {
  static const OpDef def;
  int32_t seq_dim = 1;
  int32_t batch_dim = 0;
  void fields(Fields& f) { f("seq_dim", seq_dim)("batch_dim", batch_dim); }
};

/// NHWC. Each square block of pixels becomes one pixel, with channels [row][column][channel].
struct SpaceToDepth {
  static const OpDef def;
  int32_t block_size = 1;
  void fields(Fields& f) { f("block_size", block_size); }
};

/// Undoes SpaceToDepth.
struct DepthToSpace {
  static const OpDef def;
  int32_t block_size = 1;
  void fields(Fields& f) { f("block_size", block_size); }
};

/// Inputs (x, block, paddings). Pads the axes after the batch, and gives each position within a
/// block a batch of its own.
struct SpaceToBatch {
  static const OpDef def;
};

/// Inputs (x, block, crops). Undoes SpaceToBatch.
struct BatchToSpace {
  static const OpDef def;
};

}  // namespace oned
