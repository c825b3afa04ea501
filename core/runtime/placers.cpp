#include "core/runtime/placers.h"

#include <algorithm>
#include <cctype>
#include <iomanip>

#include "core/runtime/backend.h"

namespace oned {

std::vector<const Node*> numbered_operators(const Model& model) {
  std::vector<const Node*> operators;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) operators.push_back(&node);
  }
  return operators;
}

std::map<const Node*, size_t> operator_numbers(const Model& model) {
  std::map<const Node*, size_t> numbers;
  for (const Node* node : numbered_operators(model)) numbers.emplace(node, numbers.size());
  return numbers;
}

std::vector<std::string> RulePlacer::kinds_of(std::string_view schema_name) {
  OneNames names = one_names(schema_name);
  std::vector kinds = {std::string(schema_name), std::move(names.name), std::move(names.kind)};
  for (std::string& kind : kinds) {
    for (char& letter : kind) letter = static_cast<char>(std::toupper(letter & 0xff));
  }
  return kinds;
}

Placement RulePlacer::place(const PlacementRequest& request) const {
  Placement placement;
  for (const Node& node : request.graph.nodes()) {
    const auto own = by_operator.find(request.original(node));
    if (own != by_operator.end()) placement.emplace(&node, own->second);
    if (by_kind.empty()) continue;
    for (const std::string& kind : kinds_of(node.op.name())) {
      if (by_kind.contains(kind)) placement.emplace(&node, by_kind.at(kind));
    }
  }
  return placement;
}

double CostModel::copy_us(const std::string& from, const std::string& to, int64_t bytes) const {
  constexpr double kBytesPerMicrosecond = 400;
  const OperatorKey key = copy_key(to, bytes);
  return operator_us(from, key).value_or(key.size / kBytesPerMicrosecond);
}

struct HeftPlacer::Problem : HeftProblem {
  /// By job: whether some candidate has a time for it.
  std::vector<bool> is_timed;
};

HeftPlacer::HeftPlacer(CostModel costs, std::vector<std::string> candidates, HeftOptions options)
    : costs_(std::move(costs)),
      backends_(std::move(candidates)),
      host_is_candidate_(std::erase(backends_, costs_.host) > 0),
      options_(options) {
  backends_.insert(backends_.begin(), costs_.host);
}

HeftPlacer::Problem HeftPlacer::pose(const PlacementRequest& request) const {
  const size_t count = backends_.size();
  std::vector<const Backends::Entry*> entries(count);
  std::ranges::transform(backends_, entries.begin(),
                         [&](const std::string& name) { return request.backends.find(name); });
  const auto copy_times = [&](int64_t bytes) {
    std::vector times(count, std::vector<double>(count));
    for (size_t device = 0; device < count; ++device) {
      if (entries[device]->backend->device() == nullptr) continue;
      const double down = costs_.copy_us(backends_[device], costs_.host, bytes);
      const double up = costs_.copy_us(costs_.host, backends_[device], bytes);
      for (size_t other = 0; other < count; ++other) {
        if (other == device) continue;
        times[device][other] += down;
        times[other][device] += up;
      }
    }
    return times;
  };

  Problem problem = {{.backends = static_cast<int>(count)}};
  std::unordered_map<const Value*, size_t> tensors;
  const auto add_tensor = [&](const Value* value, int writer) {
    tensors[value] = problem.tensors.size();
    problem.tensors.push_back(
        {writer, {}, copy_times(value->type.bytes()), value->is_graph_output()});
  };
  for (const Value* input : request.graph.inputs()) {
    if (!input->data) add_tensor(input, HeftProblem::kInput);
  }
  for (const Node& node : request.graph.nodes()) {
    const int job = static_cast<int>(problem.run_times.size());
    std::vector<double>& times = problem.run_times.emplace_back(count, HeftProblem::kRuledOut);
    const OperatorKey key = key_of(node);
    const bool is_free = node.op.def().kind == OpKind::kReshapes;
    for (size_t i = host_is_candidate_ || is_free ? 0 : 1; i < count; ++i) {
      const std::optional<double> time = is_free ? 0 : costs_.operator_us(backends_[i], key);
      if (time && request.can_run(*entries[i], node)) times[i] = *time;
    }
    const bool has_time = std::ranges::min(times) != HeftProblem::kRuledOut;
    problem.is_timed.push_back(has_time && !is_free);
    if (!has_time)
      times[0] = costs_.operator_us(request.backends.entries().back().name, key).value_or(0);
    for (const Value* input : node.inputs()) {
      if (!tensors.contains(input)) continue;
      std::vector<int>& readers = problem.tensors[tensors[input]].readers;
      if (readers.empty() || readers.back() != job) readers.push_back(job);
    }
    for (const Value* output : node.outputs()) add_tensor(output, job);
  }
  return problem;
}

std::string HeftPlacer::explain(const Problem& problem, size_t job, int chosen) const {
  const std::vector<double>& times = problem.run_times[job];
  const size_t fastest = std::ranges::min_element(times) - times.begin();
  if (std::ranges::count(times, HeftProblem::kRuledOut) + 1 == std::ssize(times)) {
    return "scheduled: no other backend both runs it and has a time for it";
  }
  if (times[fastest] == times[chosen]) return "scheduled: it is fastest here";
  return concat("scheduled: ", backends_[fastest], " would gain ", std::fixed, std::setprecision(3),
                (times[chosen] - times[fastest]) / 1000, " ms, less than the copies",
                options_.executor == ExecutorKind::kParallel ? " and the wait" : "", " cost");
}

Placement HeftPlacer::place(const PlacementRequest& request) const {
  const Problem problem = pose(request);
  const HeftSchedule schedule = schedule_heft(problem, options_);
  Placement placement;
  size_t job = 0;
  for (const Node& node : request.graph.nodes()) {
    const int backend = schedule.slots[job].backend;
    if (problem.is_timed[job])
      placement[&node] = {backends_[backend], explain(problem, job, backend)};
    ++job;
  }
  return placement;
}

std::map<std::string, double> HeftPlacer::forecast(const PlacementRequest& request) const {
  const Problem problem = pose(request);
  std::map<std::string, double> lengths;
  for (int backend = 0; backend < problem.backends; ++backend) {
    lengths[backends_[backend]] =
        schedule_heft(problem.preferring(backend), {.penalties = false, .keeps_branches = false})
            .length;
  }
  return lengths;
}

}  // namespace oned
