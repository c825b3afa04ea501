#pragma once

#include "backends/cpu/kernels/table.h"
#include "core/ops/hybrid.h"

namespace oned::cpu {

/// Quantizes the floats of one image of a hybrid layer, to bytes that are its int8 values plus 128.
class ImageQuantizer {
 public:
  ImageQuantizer(const float* image, int64_t count, RowScheme scheme, const KernelTable& table);

  float scale() const { return grid_.scale; }
  /// The byte that stands for 0.
  int32_t zero() const { return grid_.zero + 128; }
  void operator()(const float* from, std::byte* to, int64_t count) const;

 private:
  const KernelTable& table_;
  RowGrid grid_;
};

}  // namespace oned::cpu
