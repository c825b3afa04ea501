#include "core/quantize/budget.h"

#include <iomanip>

#include "core/quantize/judge.h"
#include "core/quantize/mix_problem.h"
#include "core/quantize/operator_rules.h"
#include "core/quantize/static_cost.h"
#include "core/quantize/stored_weights.h"

namespace oned {
namespace {

using Mix = MixProblem::Mix;

/// Of the work that measuring one choice may take, in the unit of static_cost.h.
constexpr double kProbeWork = 2e9;
/// 8 more bits make the steps 256 times finer.
constexpr double kWideErrorShare = 1.0 / (256 * 256);

int type_number(const Scheme& scheme) { return static_cast<int>(scheme.activations); }

bool reads_constant_floats(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](const Value* input) {
    return holds_floats(input) && input->is_constant() && input->type.elements() > 1;
  });
}

struct Verdict {
  /// By how much the worst goal is missed; 0 or less if all are met.
  double shortfall = -INFINITY;
  /// Whether the worst cosine uses at most half of what the budget allows it to lose. Among many
  /// other samples, some will be worse than any that was held out.
  bool has_reserve = true;
  std::vector<std::string> figures;
};

/// A mix that has been measured.
struct Trial {
  const Mix* mix = nullptr;
  double shortfall = INFINITY;
  std::string description;
};

class Search {
 public:
  Search(Quantizer& quantizer, const Budget& budget, const Samples& held_out)
      : quantizer_(quantizer),
        floats_(quantizer.floats()),
        budget_(budget),
        precisions_(budget.precisions),
        allows_float_(std::ranges::count(precisions_, true,
                                         [](Precision it) { return it.scheme->is_float32(); }) > 0),
        judge_(floats_.model(), held_out, quantizer.bench()),
        float_score_(budget.max_drop ? budget.score(judge_.expected()) : 0) {
    std::erase_if(precisions_, [](Precision it) { return it.scheme->is_float32(); });
    precisions_.push_back(Precision::float32());
  }

  void run(const Samples& calibration) {
    state_costs();
    measure_errors(calibration);
    const std::vector<Mix> mixes = problem_.frontier();
    require(!mixes.empty(), "no operator of this model can be quantized");
    // Errors only roughly add up, so the cheapest is tried by itself.
    int64_t failing = -1, passing = std::ssize(mixes);
    for (int64_t next = 0; passing - failing > 1; next = (failing + passing + 1) / 2) {
      next = std::min(next, passing - 1);
      (passes(mixes[next]) ? passing : failing) = next;
    }
    const Trial& best = cheapest_safe_.mix ? cheapest_safe_ : nearest_;
    if (best.shortfall > 0) {
      fail_as(ErrorKind::kCheckFailed, "no mix meets the budget; the nearest, with ",
              best.description);
    }
    quantizer_.recipe = recipe_for(*best.mix);
    quantizer_.bench().reporter.info("the mix for the budget, with " + best.description);
  }

 private:
  bool is_pinned(const Node& node) const {
    return budget_.pinned.contains(std::string(node.name()));
  }

  bool can_have(const Node& node, const Scheme& scheme) const {
    if (floats_.stays_as_it_is(node) || !has_ranges(node, quantizer_.recipe)) return false;
    if (scheme.is_integer()) return floats_.obstacle(node, scheme).empty();
    return reads_constant_floats(node) && (!scheme.is_dynamic || has_hybrid_kernel(node));
  }

  /// For what has no choice. It passes for float32, whatever its type.
  MixProblem::Unit fixed_unit(const Scheme& scheme, double cost) const {
    MixProblem::Unit unit(precisions_.size(), {0, INFINITY, 0});
    unit.back() = {type_number(scheme), cost, 0};
    return unit;
  }

  MixProblem::Unit unit_for(const Node& node) const {
    const Scheme& last =
        *(is_pinned(node) ? quantizer_.recipe.precision_of(&node) : precisions_.back()).scheme;
    MixProblem::Unit unit = fixed_unit(last, operator_cost(node, last, quantizer_.records()));
    for (size_t i = 0; i + 1 < precisions_.size() && !is_pinned(node); ++i) {
      const Scheme& scheme = *precisions_[i].scheme;
      if (!can_have(node, scheme)) continue;
      unit[i] = {type_number(scheme), operator_cost(node, scheme, quantizer_.records()), 0};
      if (!allows_float_ && scheme.is_integer()) unit.back().cost = INFINITY;
    }
    return unit;
  }

  /// The operators come first among the units, and then the ports.
  void state_costs() {
    std::unordered_map<const Node*, int> numbers;
    for (const Node* node : floats_.nodes()) {
      numbers[node] = static_cast<int>(problem_.units.size());
      problem_.units.push_back(unit_for(*node));
    }
    const Graph& main = floats_.model().main();
    const auto add_port = [&](const std::vector<const Scheme*>& schemes, size_t place) {
      const Scheme* scheme = place < schemes.size() ? schemes[place] : precisions_.back().scheme;
      problem_.units.push_back(fixed_unit(*scheme, 0));
      return static_cast<int>(problem_.units.size()) - 1;
    };
    const Recipe& recipe = quantizer_.recipe;
    for (const Value* value : float_activations(floats_.model())) {
      const size_t place = std::ranges::find(main.inputs(), value) - main.inputs().begin();
      MixProblem::Link link{
          value->producer() ? numbers.at(value->producer()) : add_port(recipe.inputs, place),
          {},
          conversion_cost(*value, quantizer_.records())};
      for (const auto [node, index] : value->uses()) {
        if (node && node->op.def().kind == OpKind::kReadsShapes) continue;
        const bool is_main = std::ranges::count(main.outputs(), value) > 0;
        link.readers.push_back(node ? numbers.at(node)
                                    : add_port(recipe.outputs, is_main ? index : -1));
      }
      problem_.links.push_back(std::move(link));
    }
  }

  /// The error of a choice is what it does to the outputs of a model that is otherwise float.
  void measure_errors(const Samples& calibration) {
    const double work =
        problem_.cost_of(problem_.uniform(static_cast<int>(precisions_.size()) - 1));
    const auto count = static_cast<int64_t>(std::clamp(kProbeWork / work, 4.0, 64.0));
    const Judge probe(floats_.model(), calibration.at_most(count), quantizer_.bench());
    Recipe alone = quantizer_.recipe;
    std::ranges::fill(alone.inputs, precisions_.back().scheme);
    std::ranges::fill(alone.outputs, precisions_.back().scheme);
    const std::vector<const Node*>& nodes = floats_.nodes();
    for (size_t n = 0; n < nodes.size(); ++n) {
      quantizer_.bench().reporter.progress("measuring operators", n + 1, std::ssize(nodes));
      // It adds no error to what its neighbours have.
      if (moves_data(*nodes[n]) && !reads_constant_floats(*nodes[n])) continue;
      std::optional<double> narrow;
      for (size_t i = 0; i + 1 < precisions_.size(); ++i) {
        MixProblem::Choice& choice = problem_.units[n][i];
        if (std::isinf(choice.cost)) continue;
        const Scheme& scheme = *precisions_[i].scheme;
        const bool is_wide = scheme.activations == DType::kInt16 &&
                             (scheme.weights == DType::kInt16 || !layer_operands(*nodes[n]));
        alone.precisions = {{nodes[n], precisions_[i]}};
        // Where 8 bits lose much, their error says little about that of 16.
        const bool can_scale = is_wide && narrow && *narrow < 0.01;
        choice.error = can_scale ? *narrow * kWideErrorShare : squared_error(probe, alone);
        if (element_size(scheme.activations) == 1) narrow = choice.error;
      }
    }
  }

  double squared_error(const Judge& probe, const Recipe& recipe) const {
    const std::optional<SampleOutputs> outputs = try_run(probe, recipe);
    if (!outputs) return 1;
    double worst = 0;
    for (const std::vector<Deviation>& output : probe.compare(*outputs)) {
      double sum = 0;
      for (const Deviation& sample : output) sum += sample.relative * sample.relative;
      worst = std::max(worst, sum / static_cast<double>(output.size()));
    }
    return worst;
  }

  /// Rounding can break a run that works in float, as when it moves an index out of range.
  std::optional<SampleOutputs> try_run(const Judge& judge, const Recipe& recipe) const {
    const Lowered candidate = quantizer_.build(recipe);
    try {
      return judge.run(candidate.model);
    } catch (const Error& error) {
      quantizer_.bench().reporter.detail(concat("a candidate fails: ", error.what()));
      return std::nullopt;
    }
  }

  Recipe recipe_for(const Mix& mix) const {
    Recipe recipe = quantizer_.recipe;
    for (size_t n = 0; n < floats_.nodes().size(); ++n) {
      const Node* node = floats_.nodes()[n];
      if (!is_pinned(*node)) recipe.precisions.insert_or_assign(node, precisions_[mix[n]]);
    }
    return recipe;
  }

  Verdict verdict_on(const Recipe& recipe) const {
    const std::optional<SampleOutputs> outputs = try_run(judge_, recipe);
    if (!outputs) return {INFINITY, false, {"a failed run"}};
    double cosine = 1, top1_match = 1;
    for (const std::vector<Deviation>& output : judge_.compare(*outputs)) {
      for (const Deviation& sample : output) cosine = std::min(cosine, sample.cosine);
      top1_match = std::min(top1_match, mean_of(output, &Deviation::top1_match));
    }
    Verdict verdict;
    const auto note = [&](std::string_view name, double value, double shortfall) {
      verdict.figures.push_back(concat(name, " of ", std::setprecision(7), value));
      verdict.shortfall = std::max(verdict.shortfall, shortfall);
    };
    if (budget_.min_cosine) {
      note("a least cosine", cosine, *budget_.min_cosine - cosine);
      verdict.has_reserve = 2 * (1 - cosine) <= 1 - *budget_.min_cosine;
    }
    if (budget_.min_top1_match)
      note("a top-1 match", top1_match, *budget_.min_top1_match - top1_match);
    if (budget_.max_drop) {
      const double drop = float_score_ - budget_.score(*outputs);
      note("a drop", drop, drop - *budget_.max_drop - 1e-12);  // 0.88 - 0.87 is above 0.01.
    }
    return verdict;
  }

  std::string describe(const Recipe& recipe) const {
    std::map<std::string_view, int> counts;
    for (const Node* node : floats_.nodes()) ++counts[recipe.precision_of(node).scheme->name];
    std::vector<std::string> parts;
    for (const Scheme& scheme : all_schemes()) {
      if (counts.contains(scheme.name))
        parts.push_back(concat(counts[scheme.name], " ", scheme.name));
    }
    return concat(join(parts), " operators");
  }

  bool passes(const Mix& mix) {
    const Recipe recipe = recipe_for(mix);
    const Verdict verdict = verdict_on(recipe);
    const std::string text = concat(describe(recipe), ", has ", join(verdict.figures, " and "),
                                    " on ", judge_.expected().size(), " held-out samples");
    quantizer_.bench().reporter.detail(concat("cost ", problem_.cost_of(mix), ", estimated error ",
                                              std::sqrt(problem_.error_of(mix)), ": ", text));
    const bool is_safe = verdict.shortfall <= 0 && verdict.has_reserve;
    if (is_safe) cheapest_safe_ = {&mix, verdict.shortfall, text};
    if (verdict.shortfall <= nearest_.shortfall) nearest_ = {&mix, verdict.shortfall, text};
    return is_safe;
  }

  Quantizer& quantizer_;
  const FloatModel& floats_;
  const Budget& budget_;
  /// Ends with float32, which is also for the operators that can have no other.
  std::vector<Precision> precisions_;
  bool allows_float_;
  Judge judge_;
  double float_score_;
  MixProblem problem_;
  Trial cheapest_safe_;
  Trial nearest_;
};

}  // namespace

void meet_budget(Quantizer& quantizer, const Budget& budget, const Samples& calibration,
                 const Samples& held_out) {
  Search(quantizer, budget, held_out).run(calibration);
}

}  // namespace oned
