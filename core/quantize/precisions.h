#pragma once

#include "core/base/reporter.h"
#include "core/quantize/float_model.h"
#include "core/quantize/recipe.h"

namespace oned {

/// One of the `layers` of a quant_config.
struct LayerChoice {
  /// Operators by their first output. Exactly one of the sets must fit the model.
  std::vector<std::vector<std::string>> name_sets;
  Precision precision;
};

struct PrecisionOptions {
  Precision base = Precision::of(scheme_named("uint8"), Granularity::kLayer);
  std::vector<LayerChoice> layers;
  /// Whether an operator without an integer form stays in float, or else is an error.
  bool float_fallback = false;
};

/// Fails on a name that is unknown or repeated. One message lists all operators without a form.
void assign_precisions(Recipe& recipe, const FloatModel& floats, const PrecisionOptions& options,
                       Reporter& reporter);

/// Whether calibration saw all the activations that the node reads and writes.
bool has_ranges(const Node& node, const Recipe& recipe);

/// Leaves in float, with a warning, what no sample reached.
void drop_unreached(Recipe& recipe, const FloatModel& floats, Reporter& reporter);

/// The scheme of each of a float graph's `ports`. `asked` is empty, for that of the activations of
/// `base`, or has one type for all float ports, or one per port. Fails as bad usage, naming
/// `option`, if that does not fit.
std::vector<const Scheme*> port_schemes(std::span<Value* const> ports, std::span<const DType> asked,
                                        const Scheme& base, std::string_view option);

}  // namespace oned
