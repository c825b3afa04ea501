#pragma once

// TensorFlow operators that old converters left as custom ones. Passes turn them into builtins, and
// these definitions let a verified build compare the two.

#include "core/ops/pooling.h"
#include "core/ops/slicing.h"

namespace oned {

/// The product of two matrices.
struct CustomMatMul {
  static const OpDef def;
  bool transpose_a = false;
  bool transpose_b = false;
  void fields(Fields& f) { f("transpose_a", transpose_a)("transpose_b", transpose_b); }
};

struct CustomSplitV {
  static const OpDef def;
  int32_t num_split = 1;
  void fields(Fields& f) { f("num_split", num_split); }
  SplitV as_builtin() const { return {num_split}; }
};

/// Outputs (maxima, indices). An index counts the elements of an image, or of the whole batch. Of
/// equal elements the first counts.
struct MaxPoolWithArgmax {
  static const OpDef def;
  std::vector<int64_t> ksize = {1, 1, 1, 1};
  std::vector<int64_t> strides = {1, 1, 1, 1};
  std::string padding = "VALID";
  bool include_batch_in_index = false;
  void fields(Fields& f) {
    f("ksize", ksize)("strides", strides)("padding", padding);
    f("include_batch_in_index", include_batch_in_index);
  }
  /// Fails unless the window slides over height and width alone.
  MaxPool2D as_pool() const;
};

}  // namespace oned
