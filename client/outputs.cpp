#include "client/outputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <vector>

#include "core/base/error.h"
#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

struct Move {
  fs::path from;
  fs::path to;
};

/// ONE exits with 255 here, since it fails on opening the log beside the output.
[[noreturn]] void fail_to_write(const fs::path& target, const std::string& reason) {
  fail_as(ErrorKind::kBadConfig, "cannot write ", target.string(), ": ", reason);
}

[[noreturn]] void fail_protocol(const std::string& what) {
  fail_as(ErrorKind::kUnavailable, "the daemon sent ", what);
}

void check_writable_folder(const fs::path& folder, const fs::path& target) {
  if (!exists(folder)) fail_to_write(target, "the folder " + folder.string() + " does not exist");
  if (!is_directory(folder)) fail_to_write(target, folder.string() + " is not a folder");
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    fail_to_write(target, std::generic_category().message(errno));
  }
}

/// Renaming onto anything else would destroy a device or a pipe.
void check_replaceable(const fs::path& file) {
  if (is_directory(file)) fail_to_write(file, "it is a folder");
  if (exists(file) && !is_regular_file(file)) fail_to_write(file, "it is not a regular file");
}

/// The nearest folder that exists, which is on the file system that the output will be on.
fs::path staging_folder(const Option& option, const fs::path& target) {
  fs::path folder = target;
  if (option.kind == OptionKind::kOutputFile) {
    check_replaceable(target);
    folder = target.parent_path();
  } else {
    while (!exists(folder)) folder = folder.parent_path();
  }
  check_writable_folder(folder, target);
  return folder;
}

fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = weakly_canonical(path, error);
  if (error) fail_to_write(path, error.message());
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  // What is still a link points to a file that is yet to be made.
  return is_symlink(resolved) ? resolve(resolved.parent_path() / read_symlink(resolved)) : resolved;
}

/// Lists the fewest renames that merge `from` into `to`. Fails if one of them could not work.
void plan_merge(const fs::path& from, const fs::path& to, std::vector<Move>& moves) {
  if (is_directory(from) && exists(symlink_status(to))) {
    check_writable_folder(to, to);
    for (const fs::path& entry : fs::directory_iterator(from)) {
      plan_merge(entry, to / entry.filename(), moves);
    }
    return;
  }
  check_replaceable(to);
  moves.push_back({from, to});
}

/// Unlike an output, the log is written before the inputs are read.
void require_apart_from_inputs(const fs::path& log, const Invocation& invocation) {
  for (const Option& option : invocation.command->options) {
    if (!option.is_input()) continue;
    for (const std::string& written : invocation.arguments.all(option.name)) {
      std::error_code one_is_absent;
      if (!equivalent(log, invocation.input_path(written), one_is_absent)) continue;
      fail_as(ErrorKind::kUsage, "the log and ", option.spelling(), " are both ", log.string());
    }
  }
}

}  // namespace

Outputs::Output::Output(const Option& option, const fs::path& target)
    : option(option), target(target), staging(staging_folder(option, target)) {}

Outputs::Outputs(const Invocation& invocation) {
  for (const Option& option : invocation.command->options) {
    const std::string written = option.is_output() ? invocation.output_path(option) : "";
    if (written.empty()) continue;
    if (option.kind == OptionKind::kOutputFile && written.ends_with('/')) {
      fail_to_write(written, option.spelling() + " names a file, not a folder");
    }
    outputs_.emplace_back(option, resolve(user_path(written)));
  }
  const std::string beside = invocation.arguments.one(invocation.command->log_beside);
  if (!beside.empty()) log_path_ = resolve(user_path(beside)).string() + ".log";

  std::map<fs::path, std::string> writers;
  if (!beside.empty()) writers[resolve(log_path_)] = "the log";
  for (const Output& output : outputs_) {
    if (output.option.kind != OptionKind::kOutputFile) continue;
    const auto [other, is_new] = writers.emplace(output.target, output.option.spelling());
    if (!is_new) {
      fail_as(ErrorKind::kUsage, other->second, " and ", output.option.spelling(), " are both ",
              output.target.string());
    }
  }
  require_apart_from_inputs(log_path_, invocation);
}

fs::path Outputs::prepare_log_path() const {
  create_directories(log_path_.parent_path());
  // Opening it would wait for a reader.
  if (is_fifo(log_path_)) fail_to_write(log_path_, "it is a pipe");
  return log_path_;
}

void Outputs::begin_artifact(const std::string& option, const std::string& path, uint64_t size) {
  finish_artifact();
  const auto output =
      std::ranges::find(outputs_, option, [](const Output& it) { return it.option.name; });
  if (output == outputs_.end() ||
      !(output->option.kind == OptionKind::kOutputFile ? path.empty() : v1::is_tree_path(path))) {
    fail_protocol(concat("a file that was not asked for: '", path, "' of ", option));
  }
  const fs::path staged = path.empty() ? output->staging.path() : output->staging.path() / path;
  file_target_ = path.empty() ? output->target : output->target / path;
  bytes_awaited_ = size;

  const auto lock = defer_interrupts();
  create_directories(staged.parent_path());
  file_ = Descriptor(open(staged.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail_with_errno("cannot write " + file_target_.string());
  // A private model stays private. Some file systems have no modes to set.
  if (struct stat old{}; stat(file_target_.c_str(), &old) == 0)
    fchmod(file_.get(), old.st_mode & ACCESSPERMS);
}

void Outputs::append(std::string_view data) {
  if (!file_ || data.size() > bytes_awaited_) fail_protocol("more data than it announced");
  bytes_awaited_ -= data.size();
  while (!data.empty()) {
    const ssize_t written = write(file_.get(), data.data(), data.size());
    if (written < 0) fail_with_errno("cannot write " + file_target_.string());
    data.remove_prefix(written);
  }
}

std::vector<fs::path> Outputs::commit(Which which) {
  finish_artifact();
  const auto lock = defer_interrupts();
  std::vector<Move> moves;
  std::vector<fs::path> clues;
  for (const Output& output : outputs_) {
    if (output.option.is_for_debugging ? !exists(output.staging.path()) : which != Which::kAll) {
      continue;
    }
    if (output.option.is_for_debugging) clues.push_back(output.target);
    if (output.option.kind == OptionKind::kOutputFolder) create_directory(output.staging.path());
    if (!exists(output.staging.path())) {
      if (!output.option.required) continue;  // The step has said why it has no use for it.
      fail_protocol("no " + output.target.string());
    }
    plan_merge(output.staging.path(), output.target, moves);
  }
  for (const Move& move : moves) {
    create_directories(move.to.parent_path());
    if (rename(move.from.c_str(), move.to.c_str()) != 0) {
      fail_with_errno("cannot write " + move.to.string());
    }
  }
  return clues;
}

void Outputs::finish_artifact() {
  if (!file_) return;
  if (bytes_awaited_ != 0) fail_protocol("only a part of " + file_target_.string());
  if (close(file_.release()) != 0) fail_with_errno("cannot write " + file_target_.string());
}

}  // namespace oned
