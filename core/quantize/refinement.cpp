#include "core/quantize/refinement.h"

#include <mutex>

#include "core/ir/builder.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/quantize/histogram.h"
#include "core/quantize/judge.h"
#include "core/quantize/operator_rules.h"
#include "core/quantize/weight_rounding.h"

namespace oned {
namespace {

constexpr int64_t kMaxSamples = 256;
constexpr size_t kBins = 2048;

bool averages_whole_image(const Node& node) {
  const auto* pool = node.as<AveragePool2D>();
  if (!pool || pool->activation != Activation::kNone || pool->padding != Padding::kValid)
    return false;
  const Shape& shape = node.input(0)->shape();
  return shape.rank() == 4 && shape[1].is(pool->filter_height) && shape[2].is(pool->filter_width);
}

class Refiner {
 public:
  Refiner(Quantizer& quantizer, const Samples& samples)
      : quantizer_(quantizer),
        model_(quantizer.floats().model()),
        bench_(quantizer.bench()),
        samples_(samples.at_most(kMaxSamples)),
        judge_(model_, samples_, bench_),
        error_(error_of(quantizer.recipe)) {}

  void run() {
    const double first_error = error_;
    try_remedy("compensated rounding and bias correction", with_tuned_layers());
    if (const Scheme* scheme = byte_scheme()) {
      try_remedy("ranges of least squared error", with_best_ranges(*scheme));
      for (const Node* node : quantizer_.floats().nodes()) narrow_shared_range(*node);
    }
    bench_.reporter.info(concat("refinement took the outputs' relative error from ", first_error,
                                " to ", error_, " on the calibration samples"));
  }

 private:
  double error_of(const Recipe& recipe) const {
    return mean_of(judge_.measure(quantizer_.build(recipe).model), &Deviation::relative);
  }

  bool try_remedy(std::string_view name, Recipe candidate) {
    const double error = error_of(candidate);
    const bool helps = error < error_;
    bench_.reporter.detail(concat(name, ": ", error, helps ? ", kept" : ", dropped"));
    if (!helps) return false;
    error_ = error;
    quantizer_.recipe = std::move(candidate);
    return true;
  }

  /// That of the first operator with 8-bit activations, or null.
  const Scheme* byte_scheme() const {
    for (const Node* node : quantizer_.floats().nodes()) {
      const Scheme* scheme = quantizer_.recipe.precision_of(node).scheme;
      if (element_size(scheme->activations) == 1) return scheme;
    }
    return nullptr;
  }

  Recipe with_tuned_layers() const {
    Recipe recipe = quantizer_.recipe;
    std::vector<const Node*> layers;
    for (const Node* node : quantizer_.floats().nodes()) {
      const DType weights = recipe.precision_of(node).scheme->weights;
      if (element_size(weights) <= 1 && WeightMatrix::of(*node)) layers.push_back(node);
    }
    for_each_moments(
        model_, layers, samples_, bench_, [&](const Node& layer, const InputMoments& moments) {
          recipe.tuned_layers.insert_or_assign(
              &layer,
              tune_layer(layer, recipe.precision_of(&layer), moments, bench_.runner.threads));
          bench_.reporter.progress("rounding weights", std::ssize(recipe.tuned_layers),
                                   std::ssize(layers));
        });
    return recipe;
  }

  Recipe with_best_ranges(const Scheme& scheme) const {
    std::unordered_map<const Value*, Histogram> histograms;
    for (const auto& [value, record] : quantizer_.records()) {
      histograms.emplace(value, Histogram(record.whole_range, kBins));
    }
    std::mutex mutex;
    observe(model_, samples_, bench_, "choosing ranges",
            [&](int64_t, const Value& value, const TensorView& tensor) {
              const auto found = histograms.find(&value);
              if (found == histograms.end()) return;
              Histogram part(found->second.range(), kBins);
              part.add(tensor.as<float>());
              const std::lock_guard lock(mutex);
              found->second.add(part);
            });
    Recipe recipe = quantizer_.recipe;
    for (const Value* value : float_activations(model_)) {
      if (!histograms.contains(value)) continue;
      const Histogram& histogram = histograms.at(value);
      // Of an output, the rare extremes are what counts, such as the best score.
      recipe.narrow_ranges[value] =
          value->is_graph_output() ? histogram.range() : histogram.best_range(scheme);
    }
    return recipe;
  }

  bool keeps_byte_scale(const Node* node) const {
    const Recipe& recipe = quantizer_.recipe;
    const Scheme& scheme = *recipe.precision_of(node).scheme;
    if (element_size(scheme.activations) != 1) return false;
    const OutputScale rule = output_scale(*node, scheme, recipe.tf_style_max_pool);
    return rule == OutputScale::kOfInput || rule == OutputScale::kShared;
  }

  /// An average pool that keeps its input's scale is served best by a range that clips the input.
  /// How much shows only downstream, so each step is tried on the whole model.
  void narrow_shared_range(const Node& pool) {
    if (!pool.as<AveragePool2D>() || !keeps_byte_scale(&pool)) return;
    std::vector<const Value*> sharers = {pool.input(0)};
    for (const Node* node = sharers[0]->producer(); keeps_byte_scale(node);
         node = sharers.back()->producer()) {
      sharers.push_back(*std::ranges::find_if(node->inputs(), holds_floats));
    }
    const Recipe start = quantizer_.recipe;
    float share = 1;
    for (int step = 0, misses = 0; step < 10 && misses < 2; ++step) {
      share *= 0.8F;
      Recipe candidate = start;
      for (const Value* value : sharers) {
        if (value->is_constant()) return;
        const Ranges& ranges =
            start.narrow_ranges.contains(value) ? start.narrow_ranges : start.ranges;
        candidate.narrow_ranges[value] = {ranges.at(value).min * share,
                                          ranges.at(value).max * share};
      }
      const std::string name = concat(share, " of the range of ", pool);
      misses = try_remedy(name, std::move(candidate)) ? 0 : misses + 1;
    }
  }

  Quantizer& quantizer_;
  const Model& model_;
  const Bench& bench_;
  Samples samples_;
  Judge judge_;
  double error_;
};

}  // namespace

void replace_global_pools(Model& model) {
  for (Graph& graph : model.graphs) {
    for (Node* pool : graph.node_list()) {
      if (!averages_whole_image(*pool)) continue;
      Value* axes = Builder(graph).constant(Tensor::of_dims({1, 2}), "axes");
      Value* output = pool->output();
      graph.set_result(pool, 0, graph.add_value({}));
      graph
          .add_node(Mean{{.keep_dims = true}}, std::array{pool->input(0), axes},
                    std::span(&output, 1), pool)
          ->encoding.origins = pool->encoding.origins;
      graph.erase(pool);
    }
  }
}

void refine(Quantizer& quantizer, const Samples& samples) { Refiner(quantizer, samples).run(); }

}  // namespace oned
