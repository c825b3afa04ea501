#pragma once

#include "core/pipeline/step.h"
#include "core/pipeline/step_host.h"
#include "core/runtime/backends.h"
#include "core/runtime/exec_time.h"

namespace oned {

/// A step's copy of the daemon's times.
class TimeRecords {
 public:
  /// Files that are damaged, or from another CPU, are set aside with a warning.
  TimeRecords(const Step& step, Reporter& reporter);

  /// Opens the backend's driver, and fails as that does. Times from another device are set aside.
  void check_device(const Backends::Entry& backend);
  /// False if another job has changed the files meanwhile.
  bool save();

  ExecTimes times;

 private:
  std::optional<std::string> replace(OldTimes old);
  void set_aside(const std::string& why);

  StepHost* host_;
  Reporter& reporter_;
};

/// Also with the records of ONE's backends under the names of ours, where ours have none.
ExecTimes under_our_names(ExecTimes times);

}  // namespace oned
