#include "core/pipeline/quantize_report.h"

#include <nlohmann/json.hpp>

namespace oned {
namespace {

Json to_json(FloatRange range) { return {{"min", range.min}, {"max", range.max}}; }

Json to_json(const LayerAnalysis& layer) {
  Json histogram = to_json(layer.histogram.range());
  histogram["counts"] = layer.histogram.counts();
  return {{"name", layer.node->name()},
          {"type", layer.node->op.name()},
          {"dtype", layer.precision.scheme->name},
          {"error_alone", layer.alone ? Json(*layer.alone) : Json()},
          {"error_accumulated", layer.accumulated},
          {"limits", layer.limits ? to_json(*layer.limits) : Json()},
          {"clipped_share", layer.clipped},
          {"histogram", histogram}};
}

}  // namespace

std::vector<size_t> QuantizeReport::worst_layers() const {
  constexpr size_t kShown = 10;
  std::vector<size_t> places;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].alone > 0.0) places.push_back(i);
  }
  std::ranges::sort(places, {}, [&](size_t i) { return std::pair(-*layers[i].alone, i); });
  places.resize(std::min(places.size(), kShown));
  return places;
}

std::string report_json(const QuantizeReport& report) {
  Json outputs = Json::array(), worst = Json::array(), layers = Json::array();
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    const std::vector<Deviation>& samples = report.deviations[i];
    outputs.push_back({{"name", report.outputs[i]->name},
                       {"cosine", mean_of(samples, &Deviation::cosine)},
                       {"mae", mean_of(samples, &Deviation::mae)},
                       {"top1_match", mean_of(samples, &Deviation::top1_match)}});
  }
  for (const size_t place : report.worst_layers())
    worst.push_back(report.layers[place].node->name());
  for (const LayerAnalysis& layer : report.layers) layers.push_back(to_json(layer));
  const auto change = [](auto it) { return Json{{"before", it.before}, {"after", it.after}}; };
  return json_text({{"version", 1},
                    {"model", report.model},
                    {"samples", report.samples},
                    {"bytes", change(report.bytes)},
                    {"latency_ms", change(report.latency_ms)},
                    {"outputs", outputs},
                    {"worst_layers", worst},
                    {"layers", layers}});
}

}  // namespace oned
