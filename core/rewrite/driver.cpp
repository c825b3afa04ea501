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

struct NamedRule {
  std::string_view pass;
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

class Driver {
 public:
  Driver(Graph& graph, std::span<const Pass> passes, RewriteReport& report)
      : graph_(graph),
        passes_(passes),
        report_(report),
        budget_(kRewritesPerNode * std::ssize(graph.nodes())) {}

  /// The worklist follows a change to its neighbours. Patterns reach further, so only a whole
  /// sweep without a change proves that none applies.
  void run() {
    for (bool changed = true; changed;) {
      changed = false;
      declines_.clear();
      graph_.remove_dead();
      for (Node* node : graph_.node_list()) worklist_.push(node);
      while (!worklist_.empty()) changed |= visit(*worklist_.pop());
    }
    for (const auto& [site, reason] : declines_) {
      report_.declines.push_back(
          {site.pass, concat(site.op, " '", site.output->name, "'"), reason});
    }
  }

 private:
  bool visit(Node& node) {
    refine_shapes(node);
    if (node.has_effects() || node.outputs().empty()) return false;
    for (const auto& [pass, rule] : rules_for(node.op.def())) {
      const Site site{pass, node.op.def().name, node.output()};
      Rewriter rewriter(graph_, node, worklist_);
      const auto apply = rule.apply;
      const Outcome outcome = with_context(site, [&] { return apply(rewriter, node); });
      if (outcome.fired) {
        count(site);
        return true;
      }
      assert(!rewriter.has_built());
      if (!outcome.reason.empty()) declines_.emplace_back(site, outcome.reason);
    }
    return false;
  }

  /// A folded operand, such as a RESHAPE's sizes, can tell what was unknown.
  void refine_shapes(Node& node) {
    const auto is_settled = [](const Value* value) {
      return value->shape().is_static() || value->is_graph_output();
    };
    if (std::ranges::all_of(node.outputs(), is_settled)) return;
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
    for (const Pass& pass : passes_) {
      for (const Rule& rule : pass.rules) {
        if (rule.root == nullptr || rule.root == &root) entry->second.push_back({pass.name, rule});
      }
    }
    return entry->second;
  }

  void count(const Site& site) {
    ++report_.fired[site.pass];
    if (--budget_ >= 0) return;
    looping_.insert(site.pass);
    if (budget_ > -kWatchedRewrites) return;
    fail("these passes never finish, so they undo each other: ", join(looping_), "; the last was ",
         site);
  }

  Graph& graph_;
  std::span<const Pass> passes_;
  RewriteReport& report_;
  int64_t budget_;
  Worklist worklist_;
  std::unordered_map<const OpDef*, std::vector<NamedRule>> rules_;
  std::vector<std::pair<Site, std::string_view>> declines_;
  std::set<std::string_view> looping_;
};

}  // namespace

RewriteReport apply_passes(Model& model, std::span<const Pass> passes) {
  RewriteReport report;
  for (Graph& graph : model.graphs) Driver(graph, passes, report).run();
  with_context("the rewritten model is invalid", [&] { verify(model); });
  return report;
}

}  // namespace oned
