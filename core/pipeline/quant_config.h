#pragma once

// ONE's JSON files about single layers.

#include <map>

#include "core/pipeline/step.h"
#include "core/quantize/precisions.h"

namespace oned {

struct QuantConfig {
  /// Null or none where the file gives no default.
  const Scheme* scheme = nullptr;
  std::optional<Granularity> granularity;
  std::vector<LayerChoice> layers;
};

QuantConfig read_quant_config(const InputFile& file);

/// It names every operator, so that it gives the same mix whatever the other flags.
std::string quant_config_text(const FloatModel& floats, const Recipe& recipe, Precision base);

/// Each operator's error, from a file of ONE's visq.
std::map<std::string, double> read_layer_errors(const InputFile& file);

}  // namespace oned
