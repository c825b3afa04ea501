#include "core/quantize/analysis.h"

#include <deque>

#include "core/ops/conversion.h"
#include "core/quantize/judge.h"
#include "core/quantize/operator_rules.h"
#include "core/rewrite/extraction.h"

namespace oned {
namespace {

constexpr size_t kBins = 48;

using FirstValues = std::unordered_map<const Value*, Tensor>;

FirstValues trace(SampleSession& session, std::span<const Tensor> inputs) {
  FirstValues values;
  session.run(inputs, [&](const Value& value, const TensorView& tensor) {
    if (!values.contains(&value)) values.emplace(&value, Tensor::copy_of(tensor));
  });
  return values;
}

/// What one sample adds to a layer's figures.
struct Tally {
  double squares = 0, alone = 0, accumulated = 0;
  int64_t elements = 0, clipped = 0;
  std::optional<Histogram> histogram;
};

/// Where the sizes differ, all is lost.
double squared_error(std::span<const float> expected, std::span<const float> actual) {
  double sum = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = double{expected[i]} - (expected.size() == actual.size() ? actual[i] : 0);
    sum += error * error;
  }
  return sum;
}

std::optional<FloatRange> limits_of(const TensorType& type) {
  if (!type.is_quantized()) return std::nullopt;
  const auto [scale, zero_point] = type.quantization.affine();
  const auto [min, max] = integer_range(type.dtype);
  return FloatRange{scale * static_cast<float>(min - zero_point),
                    scale * static_cast<float>(max - zero_point)};
}

/// One quantized operator as a model with float ports.
struct Part {
  Part(const Lowered& lowered, const Node& node, const Bench& bench) {
    Region region{.outputs = {node.output()}};
    for (const Value* input : node.inputs()) {
      const Node* writer = input ? input->producer() : nullptr;
      if (writer && writer->as<Dequantize>() && writer->input(0)->is_constant()) {
        region.nodes.push_back(writer);
      }
    }
    region.nodes.push_back(&node);
    region.inputs = free_values(region.nodes);
    for (const Value* input : region.inputs) inputs.push_back(lowered.sources.at(input));
    model = with_float_ports(extract(lowered.model, region));
    program = compile(model, bench, /*observable=*/false);
  }

  std::vector<float> run(const FirstValues& floats) const {
    std::vector<TensorView> views;
    views.reserve(inputs.size());
    for (const Value* input : inputs) views.push_back(floats.at(input).view());
    return reals_of(Session(program).run(views).front());
  }

  /// In the float model.
  std::vector<const Value*> inputs;
  Model model;
  std::shared_ptr<const Program> program;
};

class Analyst {
 public:
  Analyst(const Quantizer& quantizer, const Lowered& lowered)
      : quantizer_(quantizer), ported_(with_float_ports(lowered.model)) {
    std::unordered_map<const Value*, const Value*> twins;
    for (size_t i = 0; i < ported_.graphs.size(); ++i) {
      auto twin = ported_.graphs[i].values().begin();
      for (const Value& value : lowered.model.graphs[i].values()) twins[&value] = &*twin++;
    }
    for (const Node* node : quantizer.floats().nodes()) {
      if (node->outputs().empty() || !quantizer.records().contains(node->output())) continue;
      const Node& result = *lowered.nodes.at(node);
      layers_.push_back({.node = node,
                         .precision = quantizer.recipe.precision_of(node),
                         .histogram = {quantizer.records().at(node->output()).whole_range, kBins},
                         .limits = limits_of(result.output()->type)});
      results_.push_back(twins.at(result.output()));
      const bool runs_alone =
          !layers_.back().precision.scheme->is_float32() && !node->has_effects();
      parts_.emplace_back();
      if (runs_alone) parts_.back().emplace(lowered, result, quantizer.bench());
    }
  }

  std::vector<LayerAnalysis> run(const Samples& samples) && {
    const Bench& bench = quantizer_.bench();
    const Model& floats = quantizer_.floats().model();
    const auto before = compile(floats, bench, /*observable=*/true);
    const auto after = compile(ported_, bench, /*observable=*/true);
    std::vector tallies(layers_.size(), std::vector<Tally>(samples.count()));
    for_each_sample(samples, floats.main(), bench, "measuring layers", [&]() -> SampleVisitor {
      return [&, exact = std::make_shared<SampleSession>(before, samples),
              rounded = std::make_shared<SampleSession>(after, samples)](
                 int64_t sample, std::span<const Tensor> inputs) {
        const FirstValues expected = trace(*exact, inputs), actual = trace(*rounded, inputs);
        for (size_t i = 0; i < layers_.size(); ++i) tallies[i][sample] = tally(i, expected, actual);
      };
    });
    for (size_t i = 0; i < layers_.size(); ++i) sum_up(i, tallies[i]);
    return std::move(layers_);
  }

 private:
  Tally tally(size_t i, const FirstValues& expected, const FirstValues& actual) const {
    const LayerAnalysis& layer = layers_[i];
    const auto wanted = expected.find(layer.node->output()), found = actual.find(results_[i]);
    if (wanted == expected.end()) return {};
    const std::span<const float> reals = wanted->second.data.as<float>();
    Tally tally{.squares = squared_error(reals, {}), .elements = std::ssize(reals)};
    tally.accumulated = found == actual.end()
                            ? tally.squares
                            : squared_error(reals, reals_of(found->second.view()));
    if (const std::optional<Part>& part = parts_[i])
      tally.alone = squared_error(reals, part->run(expected));
    tally.histogram.emplace(layer.histogram).add(reals);
    if (layer.limits) {
      // Rounding alone takes a value half a step past the limits back to them.
      const float slack = results_[i]->type.quantization.affine().scale / 2;
      const float low = layer.limits->min - slack, high = layer.limits->max + slack;
      tally.clipped = std::ranges::count_if(reals, [&](float x) { return x < low || x > high; });
    }
    return tally;
  }

  void sum_up(size_t i, std::span<const Tally> tallies) {
    LayerAnalysis& layer = layers_[i];
    Tally all;
    for (const Tally& tally : tallies) {
      all = {all.squares + tally.squares, all.alone + tally.alone,
             all.accumulated + tally.accumulated, all.elements + tally.elements,
             all.clipped + tally.clipped};
      if (tally.histogram) layer.histogram.add(*tally.histogram);
    }
    const auto relative = [&](double error) {
      return all.squares > 0 ? std::sqrt(error / all.squares) : error > 0 ? 1.0 : 0.0;
    };
    if (parts_[i] || layer.precision.scheme->is_float32()) layer.alone = relative(all.alone);
    layer.accumulated = relative(all.accumulated);
    layer.clipped = static_cast<double>(all.clipped) / std::max<int64_t>(all.elements, 1);
  }

  const Quantizer& quantizer_;
  Model ported_;
  std::vector<LayerAnalysis> layers_;
  /// Each layer's output in `ported_`.
  std::vector<const Value*> results_;
  /// They must not move: a program refers to its model.
  std::deque<std::optional<Part>> parts_;
};

}  // namespace

std::vector<LayerAnalysis> analyze_layers(const Quantizer& quantizer, const Lowered& lowered,
                                          const Samples& samples) {
  return Analyst(quantizer, lowered).run(samples);
}

}  // namespace oned
