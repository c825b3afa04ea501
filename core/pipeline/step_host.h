#pragma once

#include <map>
#include <optional>
#include <string>

namespace oned {

inline constexpr char kTimesFile[] = "exec_time.json";
inline constexpr char kTimeNotesFile[] = "exec_time.meta.json";

/// The contents of those two. None for one that does not exist.
struct TimeFiles {
  std::optional<std::string> times;
  std::optional<std::string> notes;
  /// Why one that exists cannot be read.
  std::string problem;
  bool operator==(const TimeFiles&) const = default;
};

enum class OldTimes { kDrop, kKeepAside };

/// What a step may ask of the daemon that runs it.
class StepHost {
 public:
  virtual ~StepHost() = default;

  /// Waits until no other job runs, and keeps it so until the step ends. False if that took too
  /// long.
  virtual bool wait_to_run_alone() = 0;

  /// For a baseline to hold them against. `device` is what times among them depend on.
  virtual void note_figures(const std::map<std::string, double>& /*values*/,
                            const std::string& /*device*/) {}

  virtual TimeFiles read_times() = 0;
  /// None, with nothing changed, if the files have changed since read_times(). Else the path at
  /// which the old times are kept, if they are.
  virtual std::optional<std::string> replace_times(const TimeFiles& files, OldTimes old) = 0;
};

}  // namespace oned
