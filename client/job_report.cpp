#include "client/job_report.h"

#include <algorithm>

#include "client/queries.h"
#include "core/base/table.h"
#include "core/base/text.h"

namespace oned {
namespace {

/// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
std::string xml_text(const std::string& bytes) {
  std::string text = as_utf8(bytes);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  for (const char* illegal : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (size_t at = 0; (at = text.find(illegal, at)) != std::string::npos;)
      text[at + 2] = '\xbd';  // Makes it U+FFFD.
  }
  return html_text(text);
}

}  // namespace

v1::Baseline::Figures figures_of(const v1::JobNews& news) {
  v1::Baseline::Figures figures;
  for (const v1::StepResult& result : news.results()) {
    uint64_t bytes = 0;
    for (const v1::Artifact& artifact : result.artifacts())
      bytes += artifact.option() == "output_path" ? artifact.size() : 0;
    if (bytes > 0) figures.set_bytes(static_cast<double>(bytes));
    auto values = result.figures().values();
    if (values.contains("score")) figures.set_score(values["score"]);
    if (!values.contains("median_ms")) continue;
    figures.clear_latency();
    v1::Baseline::Latency& latency =
        (*figures.mutable_latency())[as_utf8(result.figures().device())];
    latency.set_median_ms(values["median_ms"]);
    latency.set_min_ms(values["min_ms"]);
    latency.set_spread_ms(values["spread_ms"]);
  }
  return figures;
}

std::string summary_table(const std::vector<JobReport>& reports) {
  std::vector<std::vector<std::string>> rows = {
      {"id", "result", "seconds", "bytes", "score", "ms", "name"}};
  for (const auto& [job, log, figures] : reports) {
    rows.push_back({job.id(), job.state() + (job.cached() ? ", cached" : ""),
                    with_decimals(job.seconds(), 1),
                    figures.has_bytes() ? with_decimals(figures.bytes(), 0) : "-",
                    figures.has_score() ? with_decimals(figures.score(), 4) : "-",
                    figures.latency().empty()
                        ? "-"
                        : with_decimals(figures.latency().begin()->second.median_ms(), 3),
                    job.name()});
  }
  return table_text(rows, "llrrrrl");
}

std::string junit_text(const std::vector<JobReport>& reports, const std::string& suite) {
  std::string cases;
  int failures = 0;
  for (const auto& [job, log, figures] : reports) {
    cases += concat("  <testcase classname=\"", xml_text(suite), "\" name=\"", xml_text(job.name()),
                    "\" time=\"", with_decimals(job.seconds(), 3), "\">\n");
    if (job.exit_status() != 0) {
      ++failures;
      cases += concat("    <failure type=\"exit status ", job.exit_status(), "\" message=\"",
                      xml_text(job.message().substr(0, job.message().find('\n'))), "\">",
                      xml_text(job.message()), "</failure>\n");
    }
    cases += concat("    <system-out>", xml_text(concat("job ", job.id(), '\n', log)),
                    "</system-out>\n  </testcase>\n");
  }
  return concat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"",
                xml_text(suite), "\" tests=\"", reports.size(), "\" failures=\"", failures,
                "\" errors=\"0\">\n", cases, "</testsuite>\n</testsuites>\n");
}

}  // namespace oned
