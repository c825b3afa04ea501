#include "core/pipeline/bench_step.h"

#include <algorithm>
#include <iomanip>

#include "core/base/file.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/report.h"
#include "core/pipeline/run_options.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr int kDecimals = 4;
/// Of each of the report's columns.
constexpr std::string_view kAlignment = "rllrlrrl";

/// By the operator's number, then in the order of the backends and of their variants.
using Timings = std::map<size_t, std::vector<TaskTime>>;

Rows to_rows(const Timings& timings, std::string (*spell)(std::string) = nullptr) {
  Rows rows = {{"index", "type", "backend", "variant", "kernel", "ms", "vs_best", "name"}};
  for (const auto& [number, times] : timings) {
    const double best = std::ranges::min(times, {}, &TaskTime::ms).ms;
    std::map<std::string, int> variants;
    for (const TaskTime& time : times) {
      rows.push_back({concat(number), time.type, time.backend, concat(variants[time.backend]++),
                      time.kernel, with_decimals(time.ms, kDecimals),
                      with_decimals(best > 0 ? time.ms / best : 1, 2),
                      spell != nullptr ? spell(time.name) : time.name});
    }
  }
  return rows;
}

/// Each backend's fastest variants, summed.
Rows totals(const Timings& timings) {
  std::map<std::string, std::pair<int, double>> sums;
  for (const auto& [number, times] : timings) {
    std::map<std::string, double> best;
    for (const TaskTime& time : times) {
      double& least = best.try_emplace(time.backend, time.ms).first->second;
      least = std::min(least, time.ms);
    }
    for (const auto& [backend, ms] : best)
      sums[backend] = {sums[backend].first + 1, sums[backend].second + ms};
  }
  Rows rows = {{"backend", "layers", "ms"}};
  for (const auto& [backend, sum] : sums) {
    rows.push_back(
        {backend, concat(sum.first, " of ", timings.size()), with_decimals(sum.second, kDecimals)});
  }
  return rows;
}

/// An apostrophe keeps a spreadsheet from taking a name for a formula.
std::string csv_field(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!is_formula && text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::ostringstream field;
  field << std::quoted(is_formula ? '\'' + text : text, '"', '"');
  return field.str();
}

std::string to_csv(Rows rows) {
  std::string text;
  for (std::vector<std::string>& row : rows) {
    std::ranges::transform(row, row.begin(), csv_field);
    text += join(row, ",") + '\n';
  }
  return text;
}

std::string html_table(const Rows& rows, std::string_view alignment) {
  std::string text = "<table>\n";
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view tag = i == 0 ? "th" : "td";
    text += i > 0 && rows[i][0] != rows[i - 1][0] ? "<tr class=first>" : "<tr>";
    for (size_t column = 0; column < rows[i].size(); ++column) {
      text += concat('<', tag, " class=", alignment[column], '>', html_text(rows[i][column]), "</",
                     tag, '>');
    }
    text += "</tr>\n";
  }
  return text + "</table>\n";
}

std::string to_html(const Timings& timings, const std::string& title) {
  return concat("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<title>", html_text(title),
                "</title>\n<style>\nbody { font: 14px sans-serif }\n"
                "table { border-collapse: collapse; margin-bottom: 2em }\n"
                "td, th { padding: 2px 10px }\n.l { text-align: left }\n.r { text-align: right }\n"
                ".first { border-top: 1px solid #bbb }\n</style>\n<h1>",
                html_text(title), "</h1>\n", html_table(totals(timings), "lrr"),
                html_table(to_rows(timings), kAlignment), "</html>\n");
}

}  // namespace

void run_bench(const Step& step, const Backends& backends, Reporter& reporter) {
  ModelToRun model(step, backends, reporter);
  model.require_runnable();
  const std::vector<Tensor> tensors = given_or_seeded_inputs(step, model.entry, reporter);
  const std::vector<TensorView> inputs = views_of(tensors);
  const std::vector<std::string> names = model.working_backends();
  model.run_alone();

  const std::map<const Node*, size_t> numbers = operator_numbers(model.loaded.model);
  const int runs = step.options.has("runs") ? static_cast<int>(step.options.integer("runs")) : 0;
  Timings timings;
  for (size_t i = 0; i < names.size(); ++i) {
    reporter.progress("timing " + names[i], i, names.size());
    for (TaskTime& time : measure_variants(model.workload(inputs), names[i], runs)) {
      if (time.backend != names[i] || time.nodes.empty() || time.calls == 0) continue;
      timings[numbers.at(time.nodes.back())].push_back(std::move(time));
    }
  }

  const std::string& format = step.options.text("format");
  const std::string title =
      concat(std::filesystem::path(model.name).filename().string(), ", ", model.conditions());
  const std::string report = format == "csv" ? to_csv(to_rows(timings))
                             : format == "html"
                                 ? to_html(timings, title)
                                 : concat(table_text(to_rows(timings, short_task_name), kAlignment),
                                          '\n', table_text(totals(timings), "lrr"));
  step.options.has("output") ? write_file(step.outputs / "output", report) : reporter.print(report);
}

}  // namespace oned
