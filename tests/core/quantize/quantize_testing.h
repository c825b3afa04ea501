#pragma once

#include "backends/reference/reference_backend.h"
#include "core/base/reporter.h"
#include "core/quantize/samples.h"
#include "core/runtime/session.h"

namespace oned {

inline Backends reference_only() { return Backends({{"reference", make_reference_backend()}}); }

inline Samples samples_of(const std::vector<std::vector<Tensor>>& all) {
  Samples samples{.read = [all](int64_t index) { return all.at(index); }};
  for (size_t i = 0; i < all.size(); ++i) samples.names.push_back(concat("sample ", i));
  return samples;
}

/// For a model whose one input is a vector.
inline Samples vectors(const std::vector<std::vector<float>>& all) {
  std::vector<std::vector<Tensor>> tensors;
  tensors.reserve(all.size());
  for (const auto& sample : all) tensors.push_back({Tensor::of({std::ssize(sample)}, sample)});
  return samples_of(tensors);
}

/// Floats in [-1, 1). The first is the input that compute_the_same() uses.
inline Samples seeded_samples(const Model& model, int count) {
  std::vector<std::vector<Tensor>> all;
  for (int seed = 1; seed <= count; ++seed) all.push_back(random_inputs(model.main(), seed, 5));
  return samples_of(all);
}

struct RecordingReporter : Reporter {
  void log(Severity severity, std::string_view line) override {
    (severity == Severity::kWarning ? warnings : lines) += concat(line, '\n');
  }
  void progress(std::string_view, int64_t done, int64_t total) override {
    steps += concat(done, '/', total, ' ');
  }
  std::string lines, warnings, steps;
};

}  // namespace oned
