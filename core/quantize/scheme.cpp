#include "core/quantize/scheme.h"

namespace oned {
namespace {

using enum DType;

constexpr Scheme kSchemes[] = {
    {"float32"},
    {"uint8", kUInt8, kUInt8, Convention::kOne},
    {"int16", kInt16, kInt16, Convention::kOne},
    {"int8", kInt8, kInt8},
    {"int16x8", kInt16, kInt8},
    {.name = "dynamic_int8", .weights = kInt8, .is_dynamic = true},
    {"weights_int16", kFloat32, kInt16},
    {"weights_int8", kFloat32, kInt8},
    {"weights_int4", kFloat32, kInt4},
    {"float16", kFloat32, kFloat16},
};

Grid grid_for(FloatRange range, DType type, bool is_symmetric, double needed_scale) {
  const double floor = std::max(type == kUInt8 ? 1e-5 : 1e-8, needed_scale);
  return is_symmetric ? Grid::symmetric(range, type, floor) : Grid::asymmetric(range, type, floor);
}

}  // namespace

Granularity Scheme::default_granularity() const {
  const bool follows_one = convention == Convention::kOne || activations == kInt8;
  return follows_one ? Granularity::kLayer : Granularity::kChannel;
}

Grid Scheme::activation_grid(FloatRange range) const {
  // LiteRT's kernels refuse an output scale that is tiny beside their inputs'.
  if (convention == Convention::kTflite && range.min == 0 && range.max == 0) range.max = 1;
  return grid_for(range, activations, activations == kInt16, 0);
}

Grid Scheme::weight_grid(FloatRange range, double needed_scale) const {
  return grid_for(range, weights, weights != kUInt8, needed_scale);
}

std::span<const Scheme> all_schemes() { return kSchemes; }

const Scheme& scheme_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Scheme& scheme : kSchemes) {
    if (scheme.name == name) return scheme;
    names.push_back(scheme.name);
  }
  fail("there is no scheme '", name, "'; there are ", join(names));
}

const Scheme& scheme_of_port(DType type, Convention convention) {
  const bool is_tflites = type == kInt16 && convention == Convention::kTflite;
  return scheme_named(is_tflites ? "int16x8" : numpy_name(type));
}

Precision Precision::of(const Scheme& scheme, Granularity granularity) {
  require(scheme.name != "int16" || granularity == Granularity::kChannel,
          "int16 needs the granularity channel");
  return {&scheme, granularity};
}

Precision Precision::float32() { return {&kSchemes[0], Granularity::kChannel}; }

}  // namespace oned
