#pragma once

#include <span>
#include <string_view>

#include "core/quantize/grid.h"

namespace oned {

/// Whose kernels a quantized model must suit.
enum class Convention { kOne, kTflite };

/// What shares a scale in a layer's weights.
enum class Granularity { kLayer, kChannel };

/// How an operator's reals are stored. All that tells the schemes apart is here, or in an
/// OperatorRule.
struct Scheme {
  /// As flags and quant_config files spell it.
  std::string_view name;
  DType activations = DType::kFloat32;
  DType weights = DType::kFloat32;
  Convention convention = Convention::kTflite;
  /// Whether layers quantize their float input as they run.
  bool is_dynamic = false;

  bool is_integer() const { return activations != DType::kFloat32; }
  bool is_float32() const { return weights == DType::kFloat32; }
  Granularity default_granularity() const;

  Grid activation_grid(FloatRange range) const;
  /// With a scale of at least `needed_scale`.
  Grid weight_grid(FloatRange range, double needed_scale = 0) const;
};

std::span<const Scheme> all_schemes();

/// Fails, listing the names, if there is none.
const Scheme& scheme_named(std::string_view name);

/// The scheme whose activations are of this type. For int16, `convention` decides.
const Scheme& scheme_of_port(DType type, Convention convention);

/// All that is chosen for one operator.
struct Precision {
  /// Fails on ONE's int16 per layer, which ONE's kernels do not take.
  static Precision of(const Scheme& scheme, Granularity granularity);
  static Precision float32();

  const Scheme* scheme;
  Granularity granularity;

  bool operator==(const Precision&) const = default;
};

}  // namespace oned
