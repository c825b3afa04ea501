#include "core/rewrite/driver.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>

#include "core/ir/inference.h"
#include "core/ir/verifier.h"
#include "core/rewrite/rewriter.h"
#include "core/rewrite/worklist.h"

namespace oned {
namespace {

/// Passes that converge rewrite each operator a few times. This many means that they never will.
constexpr int64_t kRewritesPerNode = 100;
/// How many more rewrites are watched, to learn which passes take part in the loop.
constexpr int64_t kWatchedRewrites = 1000;
/// Rules and passes on the whole model make work for each other a few times, not this often.
constexpr int kMaxRounds = 100;

struct NamedRule {
  const Pass* pass;
  Rule rule;
};

/// For messages. It outlives the node, and is spelled out only when needed.
struct Site {
  std::string_view pass;
  std::string_view op;
  const Value* output;
};

std::ostream& operator<<(std::ostream& out, const Site& site) {
  return out << site.pass << " at " << site.op << " '" << site.output->name << "'";
}

bool adds_knowledge(const Shape& inferred, const Shape& recorded) {
  if (!recorded.has_rank()) return inferred.has_rank();
  const auto is_news = [](const Dim& a, const Dim& b) { return a.is_known() && !b.is_known(); };
  return inferred.has_rank() && !std::ranges::equal(inferred, recorded, std::not_fn(is_news));
}

bool is_settled(const Value* value) {
  return value->shape().is_static() || value->is_graph_output();
}

bool is_settled(const Node& node) {
  return std::ranges::all_of(node.outputs(),
                             [](const Value* output) { return is_settled(output); });
}

/// What the drivers of one apply_passes() share.
struct Progress {
  RewriteReport report;
  size_t limit;

  bool is_over() const { return report.rewrites.size() >= limit; }
  void record(Rewrite rewrite, int64_t changes) {
    report.fired[rewrite.pass->name] += changes;
    report.rewrites.push_back(std::move(rewrite));
  }
};

/// Applies rules to one graph.
class Driver {
 public:
  Driver(Model& model, int graph, std::span<const Pass* const> passes, Progress& progress)
      : graph_(model.graphs[graph]),
        graph_index_(graph),
        passes_(passes),
        progress_(progress),
        budget_(kRewritesPerNode * std::ssize(graph_.nodes())) {}

  /// The worklist follows a change to its neighbours. Patterns reach further, so only a whole
  /// sweep without a change proves that none applies.
  void run() {
    for (bool changed = true; changed;) {
      changed = false;
      declines_.clear();
      rewrites_at_.clear();
      graph_.remove_dead();
      if (progress_.is_over()) return;
      for (Node* node : graph_.node_list()) {
        if (!rules_for(node->op.def()).empty() || !is_settled(*node)) worklist_.push(node);
      }
      while (!worklist_.empty() && !progress_.is_over()) changed |= visit(*worklist_.pop());
    }
    for (const auto& [site, reason] : declines_) {
      progress_.report.declines.push_back(
          {site.pass, concat(site.op, " '", site.output->name, "'"), reason});
    }
  }

 private:
  bool visit(Node& node) {
    refine_shapes(node);
    if (node.outputs().empty()) return false;
    const bool has_effects = node.has_effects();
    for (const auto& [pass, rule] : rules_for(node.op.def())) {
      if (has_effects && !rule.takes_effects) continue;
      const Site site{pass->name, node.op.def().name, node.output()};
      Rewriter rewriter(graph_, node, worklist_, pass->may_grow);
      const auto apply = rule.apply;
      const Outcome outcome = with_context(site, [&] { return apply(rewriter, node); });
      if (outcome.fired) {
        progress_.record({pass, graph_index_, site.op, site.output->name}, 1);
        watch_for_loops(site);
        return true;
      }
      assert(!rewriter.has_built());
      if (!outcome.reason.empty()) declines_.emplace_back(site, outcome.reason);
    }
    return false;
  }

  /// A folded operand, such as a RESHAPE's sizes, can tell what was unknown.
  void refine_shapes(Node& node) {
    if (is_settled(node)) return;
    const Inferred inferred = infer_outputs(node);
    for (size_t i = 0; i < inferred.outputs.size(); ++i) {
      Value* output = node.output(i);
      const Shape& shape = inferred.outputs[i].shape;
      if (is_settled(output) || !adds_knowledge(shape, output->shape())) continue;
      output->type.shape = with_context(node, [&] { return unify(shape, output->shape()); });
      worklist_.push_users(*output);
    }
  }

  const std::vector<NamedRule>& rules_for(const OpDef& root) {
    const auto [entry, is_new] = rules_.try_emplace(&root);
    if (!is_new) return entry->second;
    for (const Pass* pass : passes_) {
      for (const Rule& rule : pass->rules) {
        if (rule.root == nullptr || rule.root == &root) entry->second.push_back({pass, rule});
      }
    }
    return entry->second;
  }

  void watch_for_loops(const Site& site) {
    // In a large graph, a loop in one place need not use up the budget of all.
    if (++rewrites_at_[site.output] > kWatchedRewrites) budget_ = std::min<int64_t>(budget_, 0);
    if (--budget_ >= 0) return;
    looping_.insert(site.pass);
    if (budget_ > -kWatchedRewrites) return;
    fail("these passes never finish, so they undo each other: ", join(looping_), "; the last was ",
         site);
  }

  Graph& graph_;
  int graph_index_;
  std::span<const Pass* const> passes_;
  Progress& progress_;
  int64_t budget_;
  std::unordered_map<const Value*, int64_t> rewrites_at_;
  Worklist worklist_;
  std::unordered_map<const OpDef*, std::vector<NamedRule>> rules_;
  std::vector<std::pair<Site, std::string_view>> declines_;
  std::set<std::string_view> looping_;
};

/// Returns the names of those that changed something.
std::vector<std::string_view> run_on_model(Model& model, std::span<const Pass* const> passes,
                                           Progress& progress) {
  std::vector<std::string_view> fired;
  for (const Pass* pass : passes) {
    if (pass->on_model == nullptr || progress.is_over()) continue;
    const int64_t changes = with_context(pass->name, [&] { return pass->on_model(model); });
    if (changes == 0) continue;
    progress.record({pass}, changes);
    fired.push_back(pass->name);
  }
  return fired;
}

void run_phase(Model& model, std::span<const Pass> all, Phase phase, Progress& progress) {
  std::vector<const Pass*> passes;
  for (const Pass& pass : all) {
    const bool has_had_its_run = pass.on_model && pass.phase == Phase::kFirst && pass.phase < phase;
    if (pass.phase <= phase && !has_had_its_run) passes.push_back(&pass);
  }
  for (int round = 0;; ++round) {
    const std::vector<std::string_view> fired = run_on_model(model, passes, progress);
    if (round > 0 && fired.empty()) return;
    require(round < kMaxRounds,
            "these passes never finish, so they or the rules undo each other: ", join(fired));
    const size_t before = progress.report.rewrites.size();
    progress.report.declines.clear();
    for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
      Driver(model, graph, passes, progress).run();
    }
    if (phase == Phase::kFirst || (fired.empty() && progress.report.rewrites.size() == before)) {
      return;
    }
  }
}

}  // namespace

RewriteReport apply_passes(Model& model, std::span<const Pass> passes, size_t limit) {
  Progress progress{.limit = limit};
  if (std::ranges::any_of(passes, &Pass::on_model)) {
    for (Graph& graph : model.graphs) graph.remove_dead();
  }
  for (const Phase phase : {Phase::kFirst, Phase::kMain, Phase::kLast}) {
    if (phase == Phase::kMain || std::ranges::count(passes, phase, &Pass::phase) > 0) {
      run_phase(model, passes, phase, progress);
    }
  }
  if (!progress.report.rewrites.empty()) {
    with_context("the rewritten model is invalid", [&] { verify(model); });
  }
  return std::move(progress.report);
}

}  // namespace oned
