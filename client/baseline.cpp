#include "client/baseline.h"

#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/read_json.h"
#include "core/base/table.h"

namespace oned {
namespace {

constexpr int kFormat = 1;
/// Of the spread between the quartiles: what the medians of two runs may differ by for no reason.
constexpr double kNoiseFactor = 2;

}  // namespace

BaselineFile::BaselineFile(const Query& query)
    : query_(query), path_(user_path(query.arguments.one("baseline"))) {
  baseline_.set_format(kFormat);
  if (!exists(path_) && query.arguments.has("update_baseline")) return;
  require(exists(path_), "there is no ", path_.string(), "; --update_baseline writes it");
  const Bytes content = map_file(path_);
  try {
    const auto status = google::protobuf::util::JsonStringToMessage(
        read_json<nlohmann::json>(content.text(), "", [](const auto& root) { return root.dump(); }),
        &baseline_);
    require(status.ok(), status.message());
    require(baseline_.format() == kFormat, "it has format ", baseline_.format(),
            ", and this program reads ", kFormat);
  } catch (const std::exception& error) {
    fail(path_.string(), " is no baseline: ", error.what());
  }
}

std::vector<std::string> BaselineFile::regressions(const JobReport& report) const {
  const auto known = baseline_.jobs().find(report.job.name());
  if (known == baseline_.jobs().end()) {
    query_.reporter.warn(concat(report.job.name(), " is not in the baseline"));
    return {};
  }
  const v1::Baseline::Figures &old = known->second, &now = report.figures;
  std::vector<std::string> found;
  if (old.has_bytes() && now.bytes() > old.bytes() * (1 + query_.number("max_growth", 0.01))) {
    found.push_back(concat("its size has grown from ", with_decimals(old.bytes(), 0), " to ",
                           with_decimals(now.bytes(), 0), " bytes"));
  }
  if (old.has_score() && !now.has_score()) found.emplace_back("it has no score any more");
  if (old.has_score() && now.has_score() &&
      now.score() < old.score() - query_.number("max_score_drop", 0.005)) {
    found.push_back(concat("its score has fallen from ", old.score(), " to ", now.score()));
  }
  if (now.latency().empty() && !old.latency().empty())
    query_.reporter.warn(concat(report.job.name(), " has no undisturbed latency to compare"));
  for (const auto& [device, latency] : now.latency()) {
    if (!old.latency().contains(device)) {
      query_.reporter.warn(concat(report.job.name(),
                                  ": its latency is not compared, since the baseline has none for ",
                                  device));
      continue;
    }
    const v1::Baseline::Latency& before = old.latency().at(device);
    const double factor = 1 + query_.number("max_slowdown", 0.1),
                 noise = kNoiseFactor * std::max(before.spread_ms(), latency.spread_ms());
    if (latency.min_ms() > before.min_ms() * factor &&
        latency.median_ms() > before.median_ms() * factor + noise) {
      found.push_back(concat("its latency has risen from ", before.median_ms(), " to ",
                             latency.median_ms(), " ms"));
    }
  }
  return found;
}

void BaselineFile::apply_to(std::vector<JobReport>& reports) {
  const bool updates = query_.arguments.has("update_baseline");
  for (JobReport& report : reports) {
    if (report.job.exit_status() != 0) continue;
    if (updates) {
      // Other devices' latencies stay.
      v1::Baseline::Figures& stored = (*baseline_.mutable_jobs())[report.job.name()];
      stored.clear_score();
      stored.MergeFrom(report.figures);
    } else if (const std::vector<std::string> found = regressions(report); !found.empty()) {
      report.job.set_state("regressed");
      report.job.set_exit_status(static_cast<int>(ErrorKind::kCheckFailed));
      report.job.set_message(join(found, "; "));
    }
  }
  // Parsed again for its keys to be sorted, so that the file's history shows only real changes.
  if (updates) write_file(path_, nlohmann::json::parse(json_line(baseline_)).dump(2) + '\n');
}

}  // namespace oned
