#include "core/pipeline/time_store.h"

#include "core/base/error.h"
#include "core/base/file.h"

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
    return aside(kTimesFile);
  }
}

}  // namespace oned
