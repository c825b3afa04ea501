#include "core/quantize/calibration.h"

#include <limits>

#include "core/quantize/extremes.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr FloatRange kNothing = {INFINITY, -INFINITY};

float percentile(std::span<const FloatRange> samples, float FloatRange::* end, double percent) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const FloatRange& range : samples) values.push_back(range.*end);
  std::ranges::sort(values);
  const double position = static_cast<double>(values.size() - 1) * percent / 100;
  const auto below = static_cast<size_t>(position), above = std::min(below + 1, values.size() - 1);
  return static_cast<float>(
      std::lerp(values[below], values[above], position - std::floor(position)));
}

FloatRange hull_of(std::span<const FloatRange> ranges) {
  FloatRange all = kNothing;
  for (const FloatRange& range : ranges) all = hull(all, range);
  return all;
}

FloatRange range_of(const Value& value, std::span<const float> elements) {
  FloatRange range = extremes(elements);
  require(!std::isnan(range.min), "'", value.name, "' holds NaN");
  const bool is_padded = value.producer() && pads_with_nothing(*value.producer());
  require(range.max != INFINITY && (range.min != -INFINITY || is_padded), "'", value.name,
          "' holds infinity");
  if (range.min > kLowest) return range;
  range = kNothing;
  for (const float x : elements) {
    if (x > kLowest) range = hull(range, {x, x});  // Models use the lowest for "nothing".
  }
  return range;
}

/// One value in one sample.
struct Sighting {
  FloatRange range = kNothing;
  /// Negative if the sample did not reach it.
  int64_t last_dim = -1;
  int64_t elements = 0;
};

std::optional<Record> summarize(std::span<const Sighting> sightings, const RangeMode& mode) {
  const auto first = std::ranges::find_if(sightings, [](auto& it) { return it.last_dim >= 0; });
  if (first == sightings.end()) return std::nullopt;
  Record record{.last_dim = first->last_dim};
  std::vector<FloatRange> ranges;
  for (const Sighting& sighting : sightings) {
    record.elements += static_cast<double>(sighting.elements) / std::ssize(sightings);
    if (sighting.range.min <= sighting.range.max) ranges.push_back(sighting.range);
  }
  if (ranges.empty()) return record;
  record.range = std::visit([&](const auto& combine) { return combine(ranges); }, mode);
  record.whole_range = hull_of(ranges);
  return record;
}

}  // namespace

FloatRange Percentiles::operator()(std::span<const FloatRange> samples) const {
  return {percentile(samples, &FloatRange::min, min), percentile(samples, &FloatRange::max, max)};
}

FloatRange MovingAverage::operator()(std::span<const FloatRange> samples) const {
  double low = 0, high = 0;
  for (int64_t first = 0; first < std::ssize(samples); first += batch) {
    const FloatRange range =
        hull_of(samples.subspan(first, std::min(batch, std::ssize(samples) - first)));
    low = std::lerp(low, double{range.min}, first == 0 ? 1 : weight);
    high = std::lerp(high, double{range.max}, first == 0 ? 1 : weight);
  }
  return {static_cast<float>(low), static_cast<float>(high)};
}

std::vector<const Value*> float_activations(const Model& model) {
  std::vector<const Value*> values;
  for (const Graph& graph : model.graphs) {
    values.insert(values.end(), graph.inputs().begin(), graph.inputs().end());
    for (const Node& node : graph.nodes()) {
      values.insert(values.end(), node.outputs().begin(), node.outputs().end());
    }
  }
  std::erase_if(values, [](const Value* value) { return !holds_floats(value); });
  return values;
}

std::vector<std::optional<Record>> calibrate(const Model& model,
                                             std::span<const Value* const> values,
                                             const Samples& samples, const RangeMode& mode,
                                             const Bench& bench) {
  std::unordered_map<const Value*, std::vector<Sighting>> sightings;
  for (const Value* value : values) sightings[value].resize(samples.count());
  observe(model, samples, bench, "calibrating",
          [&](int64_t sample, const Value& value, const TensorView& tensor) {
            const auto found = sightings.find(&value);
            if (found == sightings.end()) return;
            Sighting& seen = found->second[sample];
            seen.range = hull(seen.range, range_of(value, tensor.as<float>()));
            seen.last_dim = tensor.rank() > 0 ? tensor.dims().back() : 1;
            seen.elements += tensor.elements();
          });
  std::vector<std::optional<Record>> records;
  for (const Value* value : values) records.push_back(summarize(sightings.at(value), mode));
  return records;
}

}  // namespace oned
