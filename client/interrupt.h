#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>

namespace oned {

/// From now on Ctrl-C, SIGTERM and SIGHUP remove every StagingPath, and then end the process. The
/// daemon cancels the job when the connection closes. Call this before starting any thread.
void watch_for_interrupts();

/// For a command that is to last no longer than the program that feeds it, however that ends.
void exit_when_input_ends();

/// An interrupt waits while the result is held. Hold it to create or move staged files.
[[nodiscard]] std::unique_lock<std::mutex> defer_interrupts();

/// While this lives, that process gets the signal too.
class InterruptedWithUs {
 public:
  explicit InterruptedWithUs(pid_t child);
  InterruptedWithUs(const InterruptedWithUs&) = delete;
  InterruptedWithUs& operator=(const InterruptedWithUs&) = delete;
  ~InterruptedWithUs();
};

/// An unused hidden name in `folder`. What is put there is removed with this object, or by an
/// interrupt.
class StagingPath {
 public:
  explicit StagingPath(const std::filesystem::path& folder);
  StagingPath(const StagingPath&) = delete;
  StagingPath& operator=(const StagingPath&) = delete;
  ~StagingPath();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace oned
