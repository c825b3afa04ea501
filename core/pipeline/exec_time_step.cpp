#include "core/pipeline/exec_time_step.h"

#include <algorithm>
#include <set>

#include "core/base/file.h"
#include "core/options/runtime_settings.h"
#include "core/pipeline/report.h"
#include "core/pipeline/run_settings.h"
#include "core/pipeline/settings_reader.h"
#include "core/pipeline/time_records.h"
#include "core/runtime/exec_time_json.h"

namespace oned {
namespace {

constexpr size_t kMaxImportBytes = 4 << 20;

void update(const Step& step, Reporter& reporter, const std::function<void(ExecTimes&)>& change) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    TimeRecords records(step, reporter);
    change(records.times);
    if (records.save()) return;
  }
  fail_as(ErrorKind::kUnavailable, "other jobs keep changing ", kTimesFile);
}

std::set<std::string> backends_in(const ExecTimes& times) {
  std::set<std::string> names;
  for (const auto& [subject, series] : times.series) names.insert(subject.backend);
  return names;
}

std::string range_text(const std::string& low, const std::string& high) {
  return low == high ? low : concat(low, " to ", high);
}

std::string to_table(const ExecTimes& times) {
  const std::set<std::string> backends = backends_in(times);
  std::vector<std::vector<std::string>> rows = {
      {"backend", "operator", "quantized", "sizes", "bytes", "microseconds"}};
  for (const auto& [subject, series] : times.series) {
    const auto [fastest, slowest] = std::ranges::minmax_element(
        series, {}, [](const auto& point) { return point.second.microseconds; });
    rows.push_back({subject.backend,
                    (backends.contains(subject.name) ? "copy to " : "") + subject.name,
                    subject.is_quantized ? "uint8" : "", concat(series.size()),
                    range_text(concat(series.begin()->first), concat(series.rbegin()->first)),
                    slowest->second.microseconds >= ExecTimes::kUnsupported
                        ? "not supported"
                        : range_text(with_decimals(fastest->second.microseconds, 1),
                                     with_decimals(slowest->second.microseconds, 1))});
  }
  std::vector<std::vector<std::string>> facts = {
      {"host", times.host.empty() ? "unknown" : times.host}};
  for (const auto& [backend, device] : times.devices) {
    if (!device.empty()) facts.push_back({backend, device});
  }
  facts.push_back({"raced models", concat(times.verdicts.size())});
  return concat(table_text(rows, "lllrrr"), '\n', table_text(facts, "ll"));
}

}  // namespace

void run_show_times(const Step& step, const Backends& /*backends*/, Reporter& reporter) {
  const ExecTimes times = TimeRecords(step, reporter).times;
  if (step.options.has("json")) return reporter.print(exec_times_text(times));
  reporter.print(
      times.series.empty()
          ? "no times are on record; `onecc profile MODEL --backends A,B` measures some\n"
          : to_table(times));
}

void run_import_times(const Step& step, const Backends& /*backends*/, Reporter& reporter) {
  const InputFile& file = input_file(step, "file");
  const Bytes bytes = map_input(file);
  const ExecTimes imported = with_context(file.name, [&] {
    require(bytes.size() <= kMaxImportBytes, "it has ", bytes.size(), " bytes, and the limit is ",
            kMaxImportBytes);
    return parse_exec_times(bytes.text());
  });
  update(step, reporter, [&](ExecTimes& times) {
    // What was measured in more detail, or under our name for the backend, would hide the new
    // lists.
    for (const auto& [subject, series] : under_our_names(imported).series) {
      times.series.erase(subject);
      times.forms.erase(subject.backend);
      times.verdicts.clear();
    }
    times.series.insert(imported.series.begin(), imported.series.end());
  });
  reporter.info(concat("imported ", imported.series.size(), " lists of times",
                       imported.series.empty() ? "" : ", for ", join(backends_in(imported))));
}

void run_export_times(const Step& step, const Backends& /*backends*/, Reporter& reporter) {
  const std::string text = exec_times_text(TimeRecords(step, reporter).times);
  step.options.has("file") ? write_file(step.outputs / "file", text) : reporter.print(text);
}

void run_reset_times(const Step& step, const Backends& /*backends*/, Reporter& reporter) {
  update(step, reporter, [&](ExecTimes& times) {
    if (!step.options.has("backends")) {
      times = {};
      return;
    }
    for (const std::string& name : setting_list(step.options.text("backends"))) {
      const size_t before = times.series.size();
      for (const std::string& recorded : backends_in(times)) {
        if (recorded == name || our_backend_name(recorded) == name) times.forget(recorded);
      }
      if (times.series.size() == before) reporter.warn(concat(name, " has no times on record"));
    }
  });
}

}  // namespace oned
