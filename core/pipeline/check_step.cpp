#include "core/pipeline/check_step.h"

#include <nlohmann/json.hpp>

#include "core/ir/inference.h"
#include "core/ops/call_graph.h"
#include "core/ops/extensions.h"
#include "core/passes/registry.h"
#include "core/pipeline/report.h"
#include "core/pipeline/run_options.h"
#include "core/rewrite/driver.h"
#include "core/runtime/task_selector.h"

namespace oned {
namespace {

/// By cause, the names of the operators or inputs that it concerns.
using Findings = std::map<std::string, std::vector<std::string>>;

bool are_static(std::span<Value* const> values) {
  return std::ranges::all_of(values,
                             [](const Value* it) { return !it || it->shape().is_static(); });
}

/// Whether real work is left to the fallback.
bool falls_back(const Node& node, const Backends& backends) {
  const auto& [name, backend, exact] = backends.entries().front();
  const OpDef& def = node.op.def();
  if (def.kind == OpKind::kReshapes || def.kind == OpKind::kReadsShapes ||
      def.kind == OpKind::kStateful) {
    return false;
  }
  if (are_static(node.inputs()))
    return !is_small(node) &&
           TaskSelector(backends, Fusion::kAllowed).task_for(node).backend != name;
  const DType type = node.input(def.typed_input)->dtype();
  return !kIndexTypes.contains(type) &&
         !backend->types_for(def).contains(type);  // Not for counters.
}

class Checker {
 public:
  explicit Checker(const ModelToRun& model) : backends_(model.backends) {
    for (const Value* input : model.entry.graph->inputs()) {
      if (input->shape().is_static()) continue;
      slows["input of unknown size: each new shape is planned anew; `onecc resize` pins it"]
          .push_back(input->name);
    }
    for (const Graph* graph : reachable_graphs(model.loaded.model, model.entry.index)) {
      try {
        check(*graph);
      } catch (const Error& error) {
        blocks[error.what()].push_back(graph->name);
      }
    }
    if (blocks.empty()) find_missed_rewrites(model.loaded.model.clone());
  }

  Findings blocks;
  Findings slows;
  /// What runs here, but is no builtin of circle.
  Findings custom;

 private:
  void check(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const std::string why = infer_outputs(node).unsupported;
      if (const Backends::Entry* supplier = why.empty() ? nullptr : backends_.supplier_of(node)) {
        custom[concat(node.op.name(), ": the backend ", supplier->name, " supplies it")]
            .emplace_back(node.name());
        continue;
      }
      if (!why.empty()) blocks[concat(node.op.name(), ": ", why)].emplace_back(node.name());
      if (node.op.def().custom == Custom::kNo) continue;
      const bool is_ours = std::ranges::count(extension_operators(), &node.op.def()) > 0;
      custom[concat(node.op.name(), is_ours ? ": only oned runs it"
                                            : ": another runtime needs its own kernel for it")]
          .emplace_back(node.name());
    }
    const Routine routine(graph, Purpose::kSizing);
    for (const Node& node : routine.graph().nodes()) {
      const auto note = [&](const auto&... why) {
        slows[concat(node.op.name(), ": ", why...)].emplace_back(node.name());
      };
      if (!infer_outputs(node).unsupported.empty()) continue;
      if (!called_graphs(node).empty()) {
        note("the plan is cut at each call of a subgraph");
      } else if (are_static(node.inputs()) && !are_static(node.outputs())) {
        note("its shape depends on the data, so the plan is cut there");
      } else if (falls_back(node, backends_)) {
        note(backends_.entries().front().name, " has no kernel for this form in ",
             node.input(node.op.def().typed_input)->dtype(), ", so it runs on ",
             backends_.entries().back().name);
      }
    }
  }

  /// The runtime folds constants anyway, and its reshapes cost nothing.
  void find_missed_rewrites(Model model) {
    for (const auto& [pass, count] : apply_passes(model, select_passes({}, true)).fired) {
      if (!pass.starts_with("fuse_") && !pass.ends_with("transpose")) continue;
      slows["pass of `onecc optimize --auto` that would apply"].emplace_back(pass);
    }
  }

  const Backends& backends_;
};

Json to_json(const Findings& findings) {
  Json list = Json::array();
  for (const auto& [cause, names] : findings) list.push_back({{"cause", cause}, {"names", names}});
  return list;
}

std::string to_table(const Checker& checker) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [effect, findings] : {std::pair("blocks", &checker.blocks),
                                         {"slows", &checker.slows},
                                         {"custom", &checker.custom}}) {
    for (const auto& [cause, names] : *findings) {
      rows.push_back({effect, concat(names.size(), " x"),
                      concat(cause, " ('", names[0], names.size() > 1 ? "', ...)" : "')")});
    }
  }
  return rows.empty() ? "nothing blocks or slows this model\n" : table_text(rows, "lrl");
}

}  // namespace

void run_check(const Step& step, const Backends& backends, Reporter& reporter) {
  const ModelToRun model(step, backends, reporter);
  const Checker checker(model);
  reporter.print(step.options.has("json") ? json_text({{"blocks", to_json(checker.blocks)},
                                                       {"slows", to_json(checker.slows)},
                                                       {"custom", to_json(checker.custom)}})
                                          : to_table(checker));
  if (!checker.blocks.empty()) fail_as(ErrorKind::kCheckFailed, model.name, " cannot run");
}

}  // namespace oned
