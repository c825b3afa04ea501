#include "server/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <thread>

#include "core/base/error.h"
#include "core/options/address.h"

namespace oned {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kFormat = "oned state 1\n";
/// A daemon that has just stopped answering still holds the lock for a moment.
constexpr auto kLockPatience = 2s;

}  // namespace

StateDirectory::StateDirectory(std::filesystem::path path) : path_(std::move(path)) {
  create_private_folder(path_);
  lock();
  check_format();
  std::filesystem::remove_all(scratch());
  create_private_folder(scratch());
  create_private_folder(store());
  create_private_folder(cache());
  // What a daemon that was killed had begun to write.
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(path_)) {
    if (file.filename().string().starts_with(".oned-") && file.extension() == ".tmp") remove(file);
  }
}

void StateDirectory::lock() {
  const std::filesystem::path file = path_ / "oned.lock";
  lock_ = Descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock_) fail_with_errno("cannot write " + file.string());
  const auto deadline = std::chrono::steady_clock::now() + kLockPatience;
  while (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail_with_errno("cannot lock " + file.string());
    if (std::chrono::steady_clock::now() > deadline) {
      fail_as(ErrorKind::kUnavailable, "another daemon is using ", path_.string());
    }
    std::this_thread::sleep_for(10ms);
  }
}

void StateDirectory::check_format() const {
  const std::filesystem::path file = path_ / "oned.format";
  if (exists(file)) {
    require(map_file(file).text() == kFormat, path_.string(),
            " was written by another version of oned; remove it, or choose another folder");
    return;
  }
  // We delete files in these, so they must not be somebody else's.
  for (const std::filesystem::path& folder : {store(), scratch()}) {
    require(!exists(folder), path_.string(), " is not a state directory, yet holds ",
            folder.filename(), "; choose another folder");
  }
  write_file(file, kFormat);
}

}  // namespace oned
