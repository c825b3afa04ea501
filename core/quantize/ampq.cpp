#include "core/quantize/ampq.h"

#include "core/quantize/analysis.h"
#include "core/quantize/judge.h"
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

using Nodes = std::vector<const Node*>;
using Depths = std::unordered_map<const Node*, int>;

/// Leaves alone what is float, or has no int16 form.
void widen(const Quantizer& quantizer, Recipe& recipe, const Node* node) {
  const Precision wide = Precision::of(scheme_named("int16"), Granularity::kChannel);
  if (!recipe.precision_of(node).scheme->is_integer()) return;
  if (quantizer.floats().obstacle(*node, *wide.scheme).empty()) recipe.precisions.at(node) = wide;
}

/// The longest way from an input, in operators, from 0.
Depths depths_of(const Graph& graph) {
  Depths depths;
  for (const Node& node : graph.nodes()) {
    int depth = 0;
    for (const Value* input : node.inputs()) {
      if (input && input->producer()) depth = std::max(depth, depths.at(input->producer()) + 1);
    }
    depths[&node] = depth;
  }
  return depths;
}

bool is_front_worse(const Quantizer& quantizer, const Samples& samples, const Bisection& options,
                    const Depths& depths, int levels) {
  double front_less_back = 0;
  const auto add = [&](const Node* node, double error) {
    front_less_back += 2 * depths.at(node) < levels ? error : -error;
  };
  if (!options.layer_errors) {
    const Lowered narrow = quantizer.build(quantizer.recipe);
    for (const LayerAnalysis& layer : analyze_layers(quantizer, narrow, samples.at_most(32))) {
      add(layer.node, layer.alone.value_or(0));
    }
    return front_less_back > 0;
  }
  bool names_any = false;
  for (const Node* node : quantizer.floats().nodes()) {
    const auto found = options.layer_errors->find(std::string(node->name()));
    if (found == options.layer_errors->end()) continue;
    add(node, found->second);
    names_any = true;
  }
  require(names_any, "--ampq_bisection_visq names no operator of this model");
  return front_less_back > 0;
}

/// The writer of one of the node's inputs, if it is one of these operators.
const Node* source_of(const Node* node, OperatorNames names) {
  if (!node) return nullptr;
  for (const Value* input : node->inputs()) {
    const Node* writer = input ? input->producer() : nullptr;
    if (writer && is_among(*writer, names)) return writer;
  }
  return nullptr;
}

Nodes layer_norm_variance(const Node* root) {
  if (!is_among(*root, {"RSQRT", "SQRT"})) return {};
  const Node* epsilon = source_of(root, {"ADD"});
  const Node* mean = source_of(epsilon, {"MEAN"});
  const Node* square = source_of(mean, {"MUL", "POW", "SQUARE", "SQUARED_DIFFERENCE"});
  if (!square || (is_among(*square, {"MUL"}) && square->input(0) != square->input(1))) return {};
  return {square, mean, epsilon, root};
}

Nodes softmax_sub_exp(const Node* division) {
  if (!is_among(*division, {"DIV"})) return {};
  const Node* exp = source_of(source_of(division, {"SUM"}), {"EXP"});
  const Node* sub = source_of(exp, {"SUB"});
  if (!source_of(sub, {"REDUCE_MAX"}) || division->input(0) != exp->output()) return {};
  return {sub, exp};
}

}  // namespace

void bisect(Quantizer& quantizer, const Samples& samples, const Bisection& options) {
  const Model& model = quantizer.floats().model();
  require(model.graphs.size() == 1, "--ampq takes a model of one subgraph, and this one has ",
          model.graphs.size(), "; a budget such as --min_cosine takes any");
  Reporter& reporter = quantizer.bench().reporter;
  const Depths depths = depths_of(model.main());
  int levels = 0;
  for (const auto& [node, depth] : depths) levels = std::max(levels, depth + 1);
  const bool widens_front = options.wide_side == Bisection::Side::kAuto
                                ? is_front_worse(quantizer, samples, options, depths, levels)
                                : options.wide_side == Bisection::Side::kFront;
  const auto with_wide = [&](int wide_levels) {
    Recipe recipe = quantizer.recipe;
    for (const auto& [node, depth] : depths) {
      if ((widens_front ? depth : levels - 1 - depth) < wide_levels) widen(quantizer, recipe, node);
    }
    return recipe;
  };
  const Judge judge(model, samples, quantizer.bench());
  const auto error_with = [&](int wide_levels) {
    const double error =
        mean_of(judge.measure(quantizer.build(with_wide(wide_levels)).model), &Deviation::mae);
    reporter.detail(concat(wide_levels, " of ", levels, " levels in int16: error ", error));
    return error;
  };

  const double narrow = error_with(0), wide = error_with(levels);
  require(wide <= narrow, "int16's error ", wide, " is above uint8's ", narrow,
          ", so there is nothing to search; quantize without --ampq");
  const double target = std::lerp(wide, narrow, options.error_ratio);
  int too_few = 0, enough = narrow <= target ? 0 : levels;
  while (enough - too_few > 1) {
    const int middle = (too_few + enough) / 2;
    (error_with(middle) <= target ? enough : too_few) = middle;
  }
  quantizer.recipe = with_wide(enough);
  reporter.info(concat("the ", widens_front ? "first " : "last ", enough, " of ", levels,
                       " levels are int16, for an error of at most ", target, " (uint8: ", narrow,
                       ", int16: ", wide, ")"));
}

void widen_patterns(Quantizer& quantizer, WidePatterns patterns) {
  Reporter& reporter = quantizer.bench().reporter;
  const auto widen_all = [&](Nodes (*match)(const Node*), std::string_view what) {
    int found = 0;
    for (const Node* root : quantizer.floats().nodes()) {
      const Nodes nodes = match(root);
      for (const Node* node : nodes) widen(quantizer, quantizer.recipe, node);
      found += nodes.empty() ? 0 : 1;
    }
    reporter.log(found > 0 ? Severity::kInfo : Severity::kWarning,
                 concat("found ", found, " ", what));
  };
  if (patterns.layer_norm_variance) widen_all(layer_norm_variance, "layer normalizations");
  if (patterns.softmax_sub_exp) widen_all(softmax_sub_exp, "softmaxes that are spelled out");
}

}  // namespace oned
