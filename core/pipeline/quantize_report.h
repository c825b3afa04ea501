#pragma once

#include "core/pipeline/report.h"
#include "core/quantize/analysis.h"
#include "core/quantize/judge.h"

namespace oned {

/// What became of a model, before and after.
struct QuantizeReport {
  template <class T>
  struct Change {
    T before;
    T after;
  };

  std::string model;
  int64_t samples;
  Change<int64_t> bytes;
  /// On one thread.
  Change<double> latency_ms;
  std::span<Value* const> outputs;
  Deviations deviations;
  std::vector<LayerAnalysis> layers;

  /// The places of the layers that add the most error by themselves, the worst first.
  std::vector<size_t> worst_layers() const;
};

std::string report_json(const QuantizeReport& report);
/// One page that needs no other file and no script.
std::string report_html(const QuantizeReport& report);

}  // namespace oned
