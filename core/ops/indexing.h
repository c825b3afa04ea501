#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Picks slices of input 0 along `axis`. Its first `batch_dims` axes are shared with the indices.
/// A table of GGML blocks gives float32.
struct Gather {
  static const OpDef def;
  int32_t axis = 0;
  int32_t batch_dims = 0;
  void fields(Fields& f) { f("axis", axis)("batch_dims", batch_dims); }
};

/// Inputs (x, indices). Each row of the indices picks a slice by the leading axes of x.
struct GatherNd {
  static const OpDef def;
};

/// Inputs (indices, updates, shape): adds each update to the slice that GATHER_ND would pick, in a
/// tensor of zeros.
struct ScatterNd {
  static const OpDef def;
};

/// Inputs (indices, shape, values, default). One value may serve all indices.
struct SparseToDense {
  static const OpDef def;
  /// Only carried along: as in TFLite, indices may come in any order.
  bool validate_indices = false;
  void fields(Fields& f) { f("validate_indices", validate_indices); }
};

}  // namespace oned
