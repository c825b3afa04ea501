#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (ids, table): the table's rows. A float output dequantizes them.
struct EmbeddingLookup {
  static const OpDef def;
};

enum class Combiner : int8_t { kSum, kMean, kSqrtN };
std::span<const std::string_view> enumerator_names(Combiner);

/// Inputs (ids, their coordinates, dense shape, weights, table). Combines the weighted rows whose
/// coordinates differ only in the last.
struct EmbeddingLookupSparse {
  static const OpDef def;
  Combiner combiner = Combiner::kSum;
  void fields(Fields& f) { f("combiner", combiner); }
};

/// Inputs (queries, rising keys, table). Outputs each query's row, or zeros, and whether it has
/// one.
struct HashtableLookup {
  static const OpDef def;
};

enum class Projection : int8_t { kUnknown, kSparse, kDense };
std::span<const std::string_view> enumerator_names(Projection);

/// Inputs (seeds [hashes, bits], items, their weights?). A seed's bit is the sign of the weighted
/// sum of the items' hashes. kDense lists the bits, and kSparse makes a bucket number of each row.
struct LshProjection {
  static const OpDef def;
  Projection type = Projection::kDense;
  void fields(Fields& f) { f("type", type); }
};

}  // namespace oned
