#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/claims.h"

namespace oned::cpu {

/// Where the matrices of a batch lie in a tensor, in elements.
struct MatrixView {
  /// Its place among the claim's inputs.
  int input = 0;
  std::vector<int64_t> starts;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  int64_t at(int64_t matrix, int64_t row) const { return starts[matrix] + row * row_stride; }
};

/// softmax(queries x keys, scaled and masked) x values, in float32.
struct Attention {
  struct Step {
    BinaryOp op;
    MatrixView operand;
  };
  /// Its nodes and inputs.
  Claim claim;
  /// Queries are [rows, depth], keys [depth, length], and values [length, width].
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t length = 0;
  int64_t width = 0;
  /// The columns of the queries and of the result are adjacent.
  MatrixView queries;
  MatrixView keys;
  MatrixView values;
  MatrixView result;
  /// Between the first product and the softmax.
  std::vector<Step> steps;
  float beta = 1;
  /// The input that replaces the softmax's NaN, or negative.
  int filler = -1;
};

/// The attention that ends in the request's node, with the transposes around it.
std::optional<Attention> attention_ending_in(const Request& request);

}  // namespace oned::cpu
