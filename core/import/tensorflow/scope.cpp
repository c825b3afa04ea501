#include "core/import/tensorflow/scope.h"

#include <unordered_map>
#include <unordered_set>

#include "core/base/limits.h"
#include "core/import/common/problems.h"
#include "core/import/tensorflow/call.h"
#include "core/import/tensorflow/regions.h"

namespace oned::tensorflow {
namespace {

bool changes_state(std::string_view type) {
  constexpr std::string_view kStarts[] = {
      "Assign",          "ResourceScatter",   "ResourceStridedSliceAssign",
      "LookupTableIn",   "LookupTableImport", "LookupTableRemove",
      "InitializeTable", "ScatterUpdate",     "ScatterAdd",
      "ScatterSub"};
  return std::ranges::any_of(kStarts, [&](auto start) { return type.starts_with(start); });
}

/// Gives the tensors that were made from `first_new` on the names of the node's outputs.
void name_results(Graph& graph, size_t first_new, const SourceNode& node, const Objects& results) {
  std::unordered_set<const Value*> made;
  for (auto value = graph.values().rbegin(); first_new + made.size() < graph.values().size();
       ++value)
    made.insert(&*value);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_tensor()) continue;
    Value* tensor = results[i].parts[0];
    if (made.contains(tensor))
      tensor->name = graph.fresh_name(i == 0 ? node.name : concat(node.name, ':', i));
  }
}

}  // namespace

Objects Import::run(Emitter& e, const SourceNodes& nodes, const Routine& routine,
                    const Objects& arguments) {
  const std::unique_ptr<int, void (*)(int*)> leave(&++depth_, [](int* depth) { --*depth; });
  limits::nesting.check("calls are recursive, or nested by", depth_ - 1);
  require(arguments.size() == routine.arguments.size(), "it passes ", arguments.size(),
          " arguments to a function of ", routine.arguments.size());
  std::map<Edge, Object> given;
  for (size_t i = 0; i < arguments.size(); ++i) given[routine.arguments[i]] = arguments[i];
  // A node is here, without objects, while its inputs are being lowered.
  std::unordered_map<int, std::optional<Objects>> made;
  const auto object_at = [&](Edge edge) {
    if (given.contains(edge)) return given[edge];
    const Objects& outputs = *made.at(edge.node);
    if (edge.output < std::ssize(outputs)) return outputs[edge.output];
    if (!outputs.empty() && outputs[0].failure) return outputs[0];
    const SourceNode& node = nodes[edge.node];
    return failed(concat(node.type, ": output ", edge.output, " is not supported"), node.name, {});
  };

  std::vector<Edge> stack(routine.results.rbegin(), routine.results.rend());
  for (size_t i = 0; follows_controls && i < routine.effects.size(); ++i)
    stack.push_back({routine.effects[i]});
  while (!stack.empty()) {
    const Edge edge = stack.back();
    const SourceNode& node = nodes[edge.node];
    if (!given.contains(edge) && made.emplace(edge.node, std::nullopt).second) {
      const size_t first = stack.size();
      stack.insert(stack.end(), node.inputs.rbegin(), node.inputs.rend());
      for (size_t i = 0; follows_controls && i < node.controls.size(); ++i)
        stack.push_back({node.controls[i]});
      for (const Edge before : std::span(stack).subspan(first)) {
        require(given.contains(before) || !made.contains(before.node) || made[before.node],
                "node '", node.name, "' depends on itself");
      }
      continue;
    }
    stack.pop_back();
    if (given.contains(edge) || made[edge.node]) continue;
    limits::operators.check("it unfolds to at least", ++nodes_lowered_);
    Objects inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), object_at);
    made[edge.node] = lower(e, nodes, node, std::move(inputs));
  }
  Objects results(routine.results.size());
  std::ranges::transform(routine.results, results.begin(), object_at);
  return results;
}

Objects Import::lower(Emitter& e, const SourceNodes& nodes, const SourceNode& node,
                      Objects inputs) {
  Call call(*this, nodes, node, std::move(inputs));
  std::string problem;
  try {
    const Lowering* lowering =
        find_lowering(source.functions.contains(node.type) ? "PartitionedCall" : node.type);
    require(lowering != nullptr, "the operator is not supported");
    const bool passes_objects_on = is_control(*lowering);
    if (passes_objects_on ||
        std::ranges::none_of(call.objects(), [](auto& in) { return in.failure.has_value(); })) {
      const size_t first_new = e.graph().values().size();
      call.target = lowering->target;
      const Objects results = lowering->lower(call, e);
      if (passes_objects_on) return results;
      call.require_all_attributes_read();
      name_results(e.graph(), first_new, node, results);
      return results;
    }
  } catch (const Error& error) {
    if (!limits::operators.allows(nodes_lowered_)) throw;
    problem = concat(node.type, ": ", error.what());
  }
  const Object failure = failed(problem, node.name, call.objects());
  if (changes_state(node.type)) failed_effects_.push_back(failure);
  return {failure};
}

const SourceFunction& Import::function(const std::string& name) {
  if (functions_.contains(name)) return functions_[name];
  require(source.functions.contains(name), "the library lacks the function '", name, "'");
  return with_context("function '" + name + "'", [&]() -> const SourceFunction& {
    SourceFunction function = source.functions.at(name)();
    nest_control_flow(function.nodes, function.routine);
    return functions_[name] = std::move(function);
  });
}

bool Import::has_effects(const SourceNodes& nodes, const std::vector<int>& places) const {
  std::vector<std::string> called;
  const auto examine = [&](const SourceNode& node) {
    called.push_back(node.type);
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.names_functions)
        called.insert(called.end(), attribute.texts.begin(), attribute.texts.end());
    }
    return changes_state(node.type);
  };
  if (std::ranges::any_of(places, [&](int place) { return examine(nodes[place]); })) return true;
  for (std::set<std::string> seen; !called.empty();) {
    const std::string name = std::move(called.back());
    called.pop_back();
    if (!source.functions.contains(name) || !seen.insert(name).second) continue;
    if (std::ranges::any_of(source.functions.at(name)().nodes, examine)) return true;
  }
  return false;
}

Object Import::failed(const std::string& problem, const std::string& node, const Objects& causes) {
  Failure& failure = failures_.emplace_back(problem, node);
  for (const Object& cause : causes) {
    if (cause.failure) failure.causes.push_back(*cause.failure);
  }
  Object result;
  result.failure = static_cast<int>(failures_.size()) - 1;
  return result;
}

void Import::require_success(const Objects& results) const {
  std::vector<bool> matters(failures_.size());
  for (const Objects* objects : {&results, &failed_effects_}) {
    for (const Object& object : *objects) {
      if (object.failure) matters[*object.failure] = true;
    }
  }
  // A cause is older than what it causes. A loop's body may have been lowered several times.
  std::set<std::pair<std::string, std::string>> distinct;
  for (size_t i = failures_.size(); i-- > 0;) {
    if (!matters[i]) continue;
    for (const int cause : failures_[i].causes) matters[cause] = true;
    if (!failures_[i].problem.empty()) distinct.emplace(failures_[i].problem, failures_[i].node);
  }
  Problems problems;
  for (const auto& [problem, node] : distinct) problems.add(problem, node);
  problems.require_none();
}

DType working_type(DType type) {
  return type == DType::kFloat16 || type == DType::kBFloat16 ? DType::kFloat32 : type;
}

}  // namespace oned::tensorflow
