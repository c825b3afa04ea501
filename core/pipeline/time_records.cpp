#include "core/pipeline/time_records.h"

#include "core/options/runtime_settings.h"
#include "core/runtime/backend.h"
#include "core/runtime/exec_time_json.h"

namespace oned {

TimeRecords::TimeRecords(const Step& step, Reporter& reporter)
    : host_(step.host), reporter_(reporter) {
  if (host_ == nullptr) return;
  const TimeFiles files = host_->read_times();
  try {
    require(files.problem.empty(), files.problem);
    if (!files.times) return;
    times = with_context(concat(kTimesFile, " is damaged"),
                         [&] { return parse_exec_times(*files.times); });
    if (!files.notes) return;
    with_context(concat(kTimeNotesFile, " is damaged"),
                 [&] { parse_exec_time_notes(*files.notes, *files.times, times); });
    require(times.host == host_identity(), kTimesFile, " comes from other hardware: ", times.host,
            ", not ", host_identity());
  } catch (const Error& error) {
    times = {};
    set_aside(error.what());
  }
}

void TimeRecords::check_device(const Backends::Entry& backend) {
  const std::string identity = backend.backend->identity();
  const auto recorded = times.devices.find(backend.name);
  if (recorded == times.devices.end() || recorded->second == identity) return;
  const std::string why =
      concat("the times of ", backend.name, " in ", kTimesFile,
             " come from other hardware: ", recorded->second, ", not ", identity);
  times.forget(backend.name);
  set_aside(why);
}

bool TimeRecords::save() { return host_ == nullptr || replace(OldTimes::kDrop); }

std::optional<std::string> TimeRecords::replace(OldTimes old) {
  TimeFiles files;
  if (!times.series.empty()) {
    times.host = host_identity();
    files.times = exec_times_text(times);
    files.notes = exec_time_notes_text(times, *files.times);
  }
  return host_->replace_times(files, old);
}

void TimeRecords::set_aside(const std::string& why) {
  std::string where;
  try {
    if (const auto path = replace(OldTimes::kKeepAside)) where = ". It is kept aside as " + *path;
  } catch (const Error& error) {
    where = concat(". It stays, since the daemon ", error.what());
  }
  reporter_.warn(concat(why, where, ", and those times are not used"));
}

ExecTimes under_our_names(ExecTimes times) {
  for (const auto& [subject, series] : decltype(times.series)(times.series)) {
    times.series.emplace(
        ExecTimes::Subject{std::string(our_backend_name(subject.backend)),
                           std::string(our_backend_name(subject.name)), subject.is_quantized},
        series);
  }
  return times;
}

}  // namespace oned
