#include "core/quantize/quantizer.h"

#include "core/ir/inference.h"
#include "core/ir/verifier.h"
#include "core/quantize/constants.h"
#include "core/quantize/operator_rules.h"

namespace oned {

Quantizer::Quantizer(const Model& model, QuantizeOptions options, Bench bench)
    : floats_(model), mode_(options.mode), bench_(std::move(bench)) {
  const Graph& graph = floats_.model().main();
  const Scheme& base = *options.precisions.base.scheme;
  recipe.inputs = port_schemes(graph.inputs(), options.input_types, base, "--input_type");
  recipe.outputs = port_schemes(graph.outputs(), options.output_types, base, "--output_type");
  recipe.tf_style_max_pool = options.tf_style_max_pool;
  recipe.save_min_max = options.save_min_max;
  assign_precisions(recipe, floats_, options.precisions, bench_.reporter);
}

bool Quantizer::needs_calibration() const {
  return std::ranges::any_of(recipe.inputs, &Scheme::is_integer) ||
         std::ranges::any_of(recipe.outputs, &Scheme::is_integer) ||
         std::ranges::any_of(recipe.precisions,
                             [](const auto& entry) { return entry.second.scheme->is_integer(); });
}

void Quantizer::calibrate(const Samples& samples, CalibratedWeights weights) {
  for (const auto& [node, precision] : recipe.precisions) {
    const bool is_ones = precision.scheme->convention == Convention::kOne;
    if (weights == CalibratedWeights::kAsInOne && is_ones && layer_operands(*node)) {
      rounded_.emplace(node, precision);
    }
  }
  const Model model = calibrated_model(/*with_ranges=*/false);
  const std::vector<const Value*> all = float_activations(floats_.model());
  const std::vector<const Value*> twins = float_activations(model);
  std::vector<const Value*> values, watched;
  for (size_t i = 0; i < all.size(); ++i) {
    if (floats_.is_masked(all[i])) continue;
    values.push_back(all[i]);
    watched.push_back(twins[i]);
  }
  const std::vector<std::optional<Record>> records =
      oned::calibrate(model, watched, samples, mode_, bench_);
  for (size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<Record>& record = records[i]) {
      records_[values[i]] = *record;
      recipe.ranges[values[i]] = record->range;
      report_range(*values[i], record->range);
    }
  }
  drop_unreached(recipe, floats_, bench_.reporter);
}

void Quantizer::report_range(const Value& value, FloatRange range) const {
  Reporter& reporter = bench_.reporter;
  const std::span<Value* const> inputs = floats_.model().main().inputs();
  const auto input = std::ranges::find(inputs, &value);
  const std::string line = concat("'", value.name, "' ranges from ", range.min, " to ", range.max);
  if (input != inputs.end()) {
    reporter.info(concat("input ", input - inputs.begin(), " ", line));
  } else {
    reporter.detail(line);
  }
  const auto is_quantized = [&](const Node* node) {
    return recipe.precision_of(node).scheme->is_integer();
  };
  const bool matters =
      is_quantized(value.producer()) || std::ranges::any_of(value.uses(), is_quantized, &Use::node);
  if (matters && range.min == range.max) {
    reporter.warn(concat("'", value.name, "' was always ", range.min, " in calibration"));
  }
}

Model Quantizer::calibrated_model(bool with_ranges) const {
  Model model = floats_.model().clone();
  for (size_t i = 0; i < model.graphs.size(); ++i) {
    const Graph& original = floats_.model().graphs[i];
    auto node = original.nodes().begin();
    for (const Node& twin : model.graphs[i].nodes()) {
      const auto rounded = rounded_.find(&*node++);
      if (rounded != rounded_.end()) round_weights(twin, rounded->second);
    }
    auto value = original.values().begin();
    for (Value* twin : model.graphs[i].value_list()) {
      const auto record = records_.find(&*value++);
      if (!with_ranges || record == records_.end()) continue;
      twin->type.quantization = {.min = {record->second.range.min},
                                 .max = {record->second.range.max}};
    }
  }
  return model;
}

Lowered Quantizer::build(const Recipe& candidate) const {
  Reporter silent;
  return lower(floats_, candidate, silent);
}

Lowered Quantizer::finish() const {
  Lowered result = lower(floats_, recipe, bench_.reporter);
  with_context("the quantized model is invalid", [&] {
    verify(result.model);
    for (const auto& [source, node] : result.nodes) {
      if (recipe.precision_of(source).scheme->is_float32()) continue;
      const std::string why = infer_outputs(*node).unsupported;
      require(why.empty() || !infer_outputs(*source).unsupported.empty(), *node, ": ", why);
    }
  });
  return result;
}

}  // namespace oned
