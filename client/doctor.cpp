#include "client/doctor.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/doctor_checks.h"
#include "client/step_answer.h"
#include "core/base/environment_variable.h"
#include "core/base/error.h"
#include "core/base/replace_all.h"
#include "core/base/table.h"

namespace oned {
namespace {

constexpr const char* kLevelNames[] = {"ok", "warning", "problem"};

Findings examine(const Query& query) {
  const std::string server = query.arguments.one("server");
  Findings findings = {check_address(server)};
  if (findings[0].level != Finding::kProblem) {
    const bool is_own = !chosen_address(server);
    if (is_own) findings.push_back(check_state_directory());
    const Findings more = check_daemon(query, is_own);
    findings.insert(findings.end(), more.begin(), more.end());
  }
  findings.insert(findings.end(), {check_login(server), check_path(), check_environment()});
  return findings;
}

/// The report is made to be passed on, and it quotes the daemon's log.
void hide_secrets(std::string& text) {
  for (const char* name : {"ONED_TOKEN", "ONED_NATS"})
    replace_all(text, environment_variable(name), concat('$', name));
}

std::string to_table(const Findings& findings) {
  std::vector<std::vector<std::string>> rows;
  for (const Finding& finding : findings) {
    std::istringstream lines(finding.detail);
    std::string line;
    std::getline(lines, line);
    rows.push_back({kLevelNames[finding.level], finding.check, line});
    while (std::getline(lines, line)) rows.push_back({"", "", line});
    if (!finding.remedy.empty()) rows.push_back({"", "", "-> " + finding.remedy});
  }
  return table_text(rows, "lll");
}

std::string json_line(const Findings& findings) {
  nlohmann::ordered_json checks;
  for (const auto& [check, level, detail, remedy] : findings) {
    checks.push_back(
        {{"name", check}, {"status", kLevelNames[level]}, {"detail", detail}, {"remedy", remedy}});
  }
  const Finding::Level worst = std::ranges::max(findings, {}, &Finding::level).level;
  return printed_json({{"status", kLevelNames[worst]}, {"checks", checks}});
}

}  // namespace

void check_setup(const Query& query) {
  Findings findings = examine(query);
  for (Finding& finding : findings) hide_secrets(finding.detail);
  query.reporter.print(query.arguments.has("json") ? json_line(findings) : to_table(findings));
  const auto problems = std::ranges::count(findings, Finding::kProblem, &Finding::level);
  if (problems > 0)
    fail_as(ErrorKind::kCheckFailed, problems, problems == 1 ? " check" : " checks", " failed");
}

}  // namespace oned
