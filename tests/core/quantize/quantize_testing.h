#pragma once

#include "backends/reference/reference_backend.h"
#include "core/ir/text_form.h"
#include "core/quantize/quantizer.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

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

inline Precision precision(std::string_view scheme,
                           Granularity granularity = Granularity::kChannel) {
  return Precision::of(scheme_named(scheme), granularity);
}

inline const Value& named(const Model& model, std::string_view name) {
  for (const Graph& graph : model.graphs) {
    const auto found = std::ranges::find(graph.values(), name, &Value::name);
    if (found != graph.values().end()) return *found;
  }
  fail("there is no ", name, " in\n", to_text(model));
}

inline const Quantization& parameters(const Model& model, std::string_view name) {
  return named(model, name).type.quantization;
}

class QuantizeTest : public testing::Test {
 protected:
  void use(std::string_view scheme, Granularity granularity = Granularity::kChannel) {
    options_.precisions.base = precision(scheme, granularity);
  }
  void use_float_ports() { options_.input_types = options_.output_types = {DType::kFloat32}; }

  Bench bench(int threads = 1) { return {{reference_only(), threads}, reporter_}; }

  Model quantized(const Model& model, const Samples& samples) {
    Quantizer quantizer(model, options_, bench());
    if (quantizer.needs_calibration()) quantizer.calibrate(samples);
    return quantizer.finish().model;
  }
  Model quantized(std::string_view text) {
    const Model model = parse_model(text);
    return quantized(model, seeded_samples(model, 4));
  }
  auto quantizing(std::string_view text) {
    return [this, text = std::string(text)] { quantized(text); };
  }

  /// By default each output within 3% of its largest value: a few steps of the 255.
  void expect_close_to_float(std::string_view text, double tolerance = 0.03) {
    use_float_ports();
    EXPECT_TRUE(compute_the_same(parse_model(text), quantized(text), {.relative = tolerance}))
        << options_.precisions.base.scheme->name << ": " << text;
  }

  QuantizeOptions options_{.mode = Percentiles{0, 100}};
  RecordingReporter reporter_;
};

}  // namespace oned
