#include "core/evaluate/verification.h"

#include <limits>
#include <set>
#include <unordered_set>
#include <utility>

#include "core/evaluate/comparison.h"
#include "core/rewrite/extraction.h"

namespace oned {
namespace {

/// One rewrite's own rounding must stay this far below the tolerance of a whole model.
constexpr double kLocalShare = 0.1;
constexpr int kDeepestReproducer = 32;

const Value* find_value(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.values(), name, &Value::name);
  return found == graph.values().end() ? nullptr : &*found;
}

/// The operators that lie at most `depth` steps before `value`.
Region cone_of(const Graph& graph, const Value* value, int depth) {
  std::unordered_set<const Node*> members;
  for (std::vector<const Value*> frontier = {value}; depth > 0; --depth) {
    for (const Value* next : std::exchange(frontier, {})) {
      const Node* node = next ? next->producer() : nullptr;
      if (node == nullptr || !members.insert(node).second) continue;
      frontier.insert(frontier.end(), node->inputs().begin(), node->inputs().end());
    }
  }
  Region region{.outputs = {value}};
  for (const Node& node : graph.nodes()) {
    if (members.contains(&node)) region.nodes.push_back(&node);
  }
  region.inputs = free_values(region.nodes);
  return region;
}

/// Checks one entry point.
class Verifier {
 public:
  Verifier(const Build& build, const Runner& runner, double tolerance, Verdict& verdict)
      : build_(build), runner_(runner), tolerance_(tolerance), verdict_(verdict) {}

  /// The rewrites in [first, end) should keep the outputs. Without `inputs`, the data is seeded.
  void check(size_t first, size_t end, int graph,
             const std::optional<std::vector<Tensor>>& inputs) {
    const Model start = first == 0 ? build_.original.clone() : build_.after(first);
    if (inputs) {
      sample_.probe = {*inputs, graph};
      sample_.outputs = runner_.run(start, sample_.probe);
    } else {
      sample_ = seeded_sample(start, graph, runner_);
    }
    const Model last = end == build_.rewrites.size() ? build_.result.clone() : build_.after(end);
    const Run final_run = attempt(last, sample_.probe);
    verdict_.largest_error = std::max(verdict_.largest_error, final_run.error(sample_.outputs));
    if (final_run.error(sample_.outputs) <= tolerance_) return;
    require(first < end && attempt(start, sample_.probe).error(sample_.outputs) == 0,
            "the model gives other results each time that it runs");

    while (!verdict_.miscompile && first < end && final_run.error(sample_.outputs) > tolerance_) {
      first = first_bad(first, end);
      judge(first);
    }
  }

 private:
  /// A faulty rewrite may also make a model that cannot run.
  struct Run {
    std::vector<Tensor> outputs;
    std::string failure;

    double error(const std::vector<Tensor>& expected) const {
      return failure.empty() ? Difference::worst(expected, outputs)
                             : std::numeric_limits<double>::infinity();
    }
  };

  Run attempt(const Model& model, const Probe& probe) const {
    try {
      return {runner_.run(model, probe)};
    } catch (const Error& error) {
      return {{}, error.what()};
    }
  }

  /// The count of rewrites at which the outputs go wrong, given that they are right after `good`.
  size_t first_bad(size_t good, size_t bad) const {
    while (bad - good > 1) {
      const size_t middle = good + (bad - good) / 2;
      const double error = attempt(build_.after(middle), sample_.probe).error(sample_.outputs);
      (error <= tolerance_ ? good : bad) = middle;
    }
    return bad;
  }

  /// Blames rewrite number `count`, or finds it right and expects its outputs from then on.
  void judge(size_t count) {
    const Rewrite& rewrite = build_.rewrites[count - 1];
    Model before = build_.after(count - 1), after = build_.after(count);
    const Trace trace(before, sample_.probe, runner_);
    const Run run = attempt(after, sample_.probe);
    const Value* root = nullptr;
    if (!rewrite.op.empty()) root = find_value(before.graphs[rewrite.graph], rewrite.tensor);

    std::string effect = "the model fails: " + run.failure;
    bool is_right = false;
    if (run.failure.empty()) {
      const Trace changed(after, sample_.probe, runner_);
      const double limit = tolerance_ * kLocalShare;
      if (rewrite.op.empty()) {
        if (const auto parting = first_parting(trace, changed, limit)) root = parting->value;
        is_right = run.error(runner_.run(before, sample_.probe)) <= limit;
      } else if (const Tensor* old = trace.find(root),
                 *fresh = changed.find(find_value(after.graphs[rewrite.graph], rewrite.tensor));
                 old && fresh) {
        const double local = Difference::between(*old, *fresh).relative;
        is_right = 0 < local && local <= limit;
      }
      effect = concat("an output is off by ", run.error(sample_.outputs), " of its magnitude");
    }
    const std::string site = concat(rewrite.pass->name, root ? " at " + writer_of(*root) : "");
    if (is_right) {
      verdict_.amplified.push_back(site);
      sample_.outputs = run.outputs;
      return;
    }
    Miscompile fault{rewrite.pass->name, concat(site, " broke the model, in rewrite ", count,
                                                " of ", build_.rewrites.size(), ": ", effect)};
    if (!root || !shrink(before, *root, trace, *rewrite.pass, fault)) {
      fault.before = std::move(before);
      fault.after = std::move(after);
      fault.probe = sample_.probe;
    }
    verdict_.miscompile = std::move(fault);
  }

  /// Tries ever more of the operators before `root`, on the data that they had, until the pass goes
  /// wrong on them too.
  bool shrink(const Model& model, const Value& root, const Trace& trace, const Pass& pass,
              Miscompile& fault) const {
    const auto graph = std::ranges::find_if(
        model.graphs, [&](const Graph& it) { return find_value(it, root.name) == &root; });
    for (int depth = 1; graph != model.graphs.end() && depth <= kDeepestReproducer; ++depth) {
      const Region region = cone_of(*graph, &root, depth);
      fault.probe = {};
      for (const Value* input : region.inputs) {
        if (const Tensor* tensor = trace.find(input)) fault.probe.inputs.push_back(*tensor);
      }
      fault.before = extract(model, region);
      const Run expected = attempt(fault.before, fault.probe);
      if (!expected.failure.empty()) continue;
      fault.after = fault.before.clone();
      apply_passes(fault.after, {&pass, 1});
      if (attempt(fault.after, fault.probe).error(expected.outputs) > tolerance_) return true;
    }
    return false;
  }

  const Build& build_;
  const Runner& runner_;
  double tolerance_;
  Verdict& verdict_;
  Sample sample_;
};

}  // namespace

Model Build::after(size_t count) const {
  Model model = original.clone();
  apply_passes(model, passes, count);
  return model;
}

Verdict verify_build(const Build& build, const Runner& runner, const VerifyOptions& options) {
  std::set<int> entries = {0};
  for (const Signature& signature : build.result.signatures) entries.insert(signature.graph);
  Verdict verdict;
  const size_t total = build.rewrites.size();
  for (size_t first = 0, end = 0; first <= total; first = ++end) {
    while (end < total && !build.rewrites[end].pass->alters) ++end;
    // Even without a rewrite, dead code has gone.
    if (first == end && total > 0) continue;
    for (const int graph : entries) {
      Verifier(build, runner, options.tolerance, verdict)
          .check(first, end, graph, graph == 0 ? options.inputs : std::nullopt);
      if (verdict.miscompile) return verdict;
    }
  }
  return verdict;
}

}  // namespace oned
