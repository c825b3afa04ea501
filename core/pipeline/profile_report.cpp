#include "core/pipeline/profile_report.h"

#include <nlohmann/json.hpp>

#include "core/pipeline/report.h"

namespace oned {
namespace {

constexpr int kDecimals = 4;

std::string task_table(const Profile& profile) {
  double total_ms = 0;
  for (const TaskTime& task : profile.tasks) total_ms += task.ms;
  std::vector<std::vector<std::string>> rows = {
      {"ms", "share", "type", "backend", "kernel", "name"}};
  for (const TaskTime& task : profile.tasks) {
    const double share = total_ms > 0 ? 100 * task.ms / total_ms : 0;
    rows.push_back({with_decimals(task.ms, kDecimals), with_decimals(share, 1) + '%', task.type,
                    task.backend, task.kernel, short_task_name(task.name)});
  }
  return table_text(rows, "rrllll");
}

/// With a column of predictions for each backend that has some.
std::string explanation_table(const Profile& profile) {
  std::set<std::string> backends;
  for (const Explanation& explanation : profile.explanations) {
    for (const auto& [backend, ms] : explanation.predicted_ms) backends.insert(backend);
  }
  std::vector<std::vector<std::string>> rows = {{"index", "type", "backend", "measured ms"}};
  for (const std::string& backend : backends) rows[0].push_back("predicted on " + backend);
  rows[0].emplace_back("why");
  for (size_t i = 0; i < profile.tasks.size(); ++i) {
    const TaskTime& task = profile.tasks[i];
    const auto& [indices, predicted_ms, reason] = profile.explanations[i];
    rows.push_back(
        {join(indices, "+"), task.type, task.backend, with_decimals(task.ms, kDecimals)});
    for (const std::string& backend : backends) {
      rows.back().push_back(predicted_ms.contains(backend)
                                ? with_decimals(predicted_ms.at(backend), kDecimals)
                                : "-");
    }
    rows.back().push_back(reason);
  }
  return table_text(rows, "rllr" + std::string(backends.size(), 'r') + 'l');
}

}  // namespace

std::string profile_json(const Profile& profile) {
  Json operators = Json::array();
  for (const TaskTime& task : profile.tasks) {
    operators.push_back({{"name", task.name},
                         {"type", task.type},
                         {"backend", task.backend},
                         {"kernel", task.kernel},
                         {"ms", task.ms}});
  }
  for (size_t i = 0; i < profile.explanations.size(); ++i) {
    operators[i]["indices"] = profile.explanations[i].indices;
    operators[i]["predicted_ms"] = profile.explanations[i].predicted_ms;
    operators[i]["reason"] = profile.explanations[i].reason;
  }
  return json_text(
      {{"latency_ms",
        {{"min", profile.min()}, {"median", profile.median()}, {"p99", profile.p99()}}},
       {"first_answer_ms", profile.first_answer_ms},
       {"memory_bytes", profile.memory_bytes},
       {"runs", profile.sorted_ms.size()},
       {"threads", profile.threads},
       {"executor", executor_name(profile.executor)},
       {"operators", operators}});
}

std::string profile_table(const Profile& profile) {
  return concat(
      profile.explanations.empty() ? task_table(profile) : explanation_table(profile),
      "\nlatency: median ", with_decimals(profile.median(), kDecimals), " ms, min ",
      with_decimals(profile.min(), kDecimals), " ms, p99 ", with_decimals(profile.p99(), kDecimals),
      " ms (runs: ", profile.sorted_ms.size(), ", threads: ", profile.threads,
      ")\nfirst answer: ", with_decimals(profile.first_answer_ms, 1), " ms, with ",
      with_decimals(static_cast<double>(profile.memory_bytes) / 1e6, 1), " MB of memory\n");
}

}  // namespace oned
