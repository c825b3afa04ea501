#pragma once

#include "core/ir/graph.h"
#include "core/ops/fused_activation.h"

namespace oned {

// Binary-coding quantization: a row of weights is the sum of a few vectors of +1 and -1, each times
// a scale. Three operands hold such a matrix:
// - scales, float32 [vectors];
// - codes, int32 [vectors, words]. Column k is bit k % 32 of word k / 32, and a set bit is +1;
// - clusters, int32 [clusters, 2]: for each run of rows, its vectors per row and its rows.
// The vectors go by cluster, then by row.

/// A view of those operands.
class BcqMatrix {
 public:
  /// The sign vectors of one row.
  struct Row {
    int64_t first;
    int64_t end;
  };

  /// Fails unless they fit together.
  BcqMatrix(const TensorView& scales, const TensorView& codes, const TensorView& clusters,
            int64_t columns);

  /// That of one of the operators below, if its three operands are constants.
  static std::optional<BcqMatrix> constant_in(const Node& node);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  Row row(int64_t index) const;
  float scale(int64_t vector) const { return scales_[vector]; }
  const uint32_t* code(int64_t vector) const { return codes_.data() + vector * words_; }
  float at(Row row, int64_t column) const;

 private:
  std::span<const float> scales_;
  std::span<const uint32_t> codes_;
  std::span<const int32_t> clusters_;
  int64_t rows_;
  int64_t columns_;
  int64_t words_;
};

/// Inputs (x [columns, batch], scales, codes, bias?, clusters). The output is [rows, batch].
struct BcqFullyConnected {
  static const OpDef def;
  int32_t columns = 0;
  Activation activation = Activation::kNone;
  void fields(Fields& f) {
    f("weights_hidden_size", columns)("fused_activation_function", activation);
  }
};

/// Inputs (scales, codes, indices, clusters): GATHER on the matrix.
struct BcqGather {
  static const OpDef def;
  int32_t columns = 0;
  int32_t axis = 0;
  void fields(Fields& f) { f("input_hidden_size", columns)("axis", axis); }
};

/// How `import bcq` hands the codes to `fuse_bcq`, as ONE does. Output 0 is the int32 vector
/// [-kMark, kVersion, real outputs, outputs per weight, kMark]. The real outputs follow, and then
/// these for each weight.
struct BcqBundle {
  static constexpr int32_t kMark = 1999999973;
  static constexpr int32_t kVersion = 1;
  enum Item {
    kIsAsStored,
    kScales,
    kCodes,
    kClusterCount,
    kClusterRows,
    kClusterBits,
    kWeights,
    kItems
  };

  /// Fails unless the items fit together.
  explicit BcqBundle(std::span<const Tensor> items);

  BcqMatrix matrix() const { return {scales.view(), codes.view(), clusters.view(), columns}; }

  Tensor scales;
  Tensor codes;
  Tensor clusters;
  /// The float constant that the codes stand for.
  Tensor weights;
  /// Whether they describe it, and not its transpose.
  bool is_as_stored;
  int32_t columns;
};

}  // namespace oned
