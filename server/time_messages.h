#pragma once

#include "core/pipeline/step_host.h"
#include "proto/oned/v1/worker.pb.h"

namespace oned {

inline v1::Times to_message(const TimeFiles& files) {
  v1::Times message;
  message.set_has_times_file(files.times.has_value());
  message.set_times(files.times.value_or(""));
  message.set_has_notes_file(files.notes.has_value());
  message.set_notes(files.notes.value_or(""));
  message.set_problem(files.problem);
  return message;
}

inline TimeFiles from_message(const v1::Times& message) {
  TimeFiles files = {.problem = message.problem()};
  if (message.has_times_file()) files.times = message.times();
  if (message.has_notes_file()) files.notes = message.notes();
  return files;
}

}  // namespace oned
