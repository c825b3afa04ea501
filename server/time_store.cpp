#include "server/time_store.h"

#include "core/base/error.h"
#include "core/base/file.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/log.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxBytes = 32 << 20;

bool is_present(const fs::path& path) { return exists(symlink_status(path)); }

std::optional<std::string> read_if_present(const fs::path& path) {
  if (!is_present(path)) return std::nullopt;
  const Bytes bytes = map_file(path, path.filename());
  require(bytes.size() <= kMaxBytes, path.filename().string(), " has ", bytes.size(),
          " bytes, and the limit is ", kMaxBytes);
  return std::string(bytes.text());
}

void write_or_remove(const fs::path& path, const std::optional<std::string>& text) {
  if (text) return write_file(path, *text);
  remove(path);
}

}  // namespace

TimeFiles TimeStore::read() const {
  const std::lock_guard lock(mutex_);
  return read_files();
}

TimeFiles TimeStore::read_files() const {
  try {
    return {read_if_present(folder_ / kTimesFile), read_if_present(folder_ / kTimeNotesFile)};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

std::optional<std::string> TimeStore::replace(const TimeFiles& expected, const TimeFiles& files,
                                              OldTimes old) {
  const std::lock_guard lock(mutex_);
  if (read_files() != expected) return std::nullopt;
  std::string aside = old == OldTimes::kKeepAside ? set_aside().string() : "";
  // Each is replaced at once. The side file names the digest of its times, so after a kill between
  // the two, the times stand alone.
  write_or_remove(folder_ / kTimesFile, files.times);
  write_or_remove(folder_ / kTimeNotesFile, files.notes);
  return aside;
}

fs::path TimeStore::set_aside() {
  for (int number = 1;; ++number) {
    const auto aside = [&](const char* name) { return folder_ / concat(name, ".aside-", number); };
    if (is_present(aside(kTimesFile)) || is_present(aside(kTimeNotesFile))) continue;
    for (const char* name : {kTimesFile, kTimeNotesFile}) {
      if (is_present(folder_ / name)) rename(folder_ / name, aside(name));
    }
    log(Severity::kWarning, kTimesFile, " is kept aside as ", aside(kTimesFile).string());
    return aside(kTimesFile);
  }
}

v1::Times to_message(const TimeFiles& files) {
  v1::Times message;
  message.set_has_times_file(files.times.has_value());
  message.set_times(files.times.value_or(""));
  message.set_has_notes_file(files.notes.has_value());
  message.set_notes(files.notes.value_or(""));
  message.set_problem(files.problem);
  return message;
}

TimeFiles from_message(const v1::Times& message) {
  TimeFiles files = {.problem = message.problem()};
  if (message.has_times_file()) files.times = message.times();
  if (message.has_notes_file()) files.notes = message.notes();
  return files;
}

}  // namespace oned
