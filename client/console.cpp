#include "client/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <utility>

#include "core/base/error.h"
#include "core/base/standard_streams.h"

namespace oned {
namespace {

constexpr int kBarWidth = 30;
constexpr int kPercentPerPlainLine = 25;
constexpr char kEraseLine[] = "\r\033[K";

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console(bool verbose) : verbose_(verbose), is_terminal_(stderr_is_terminal()) {}

void Console::keep_log(const std::filesystem::path& path) {
  log_file_.open(path);
  if (!log_file_) {
    fail_as(ErrorKind::kBadConfig, "cannot write ", path.string(), ": ",
            std::generic_category().message(errno));
  }
}

void Console::record(std::string_view line) {
  if (log_file_.is_open()) log_file_ << line << '\n' << std::flush;
}

void Console::log(Severity severity, std::string_view line) {
  const std::string text = concat(severity == Severity::kWarning ? "warning: " : "", line);
  record(text);
  if (severity == Severity::kDetail && !verbose_) return;
  erase_bar();
  std::cerr << text + "\n";
}

void Console::progress(std::string_view activity, int64_t done, int64_t total) {
  if (total <= 0) return;
  const int percent = static_cast<int>(std::clamp(100.0 * done / total, 0.0, 100.0));
  const int stride = is_terminal_ ? 1 : kPercentPerPlainLine;
  if (activity == activity_ && percent / stride == shown_percent_ / stride) return;
  activity_ = activity;
  shown_percent_ = percent;
  if (!is_terminal_) {
    std::cerr << concat(activity, ": ", percent, "%\n");
  } else if (percent < 100) {
    draw_bar(percent);
  } else {
    erase_bar();
  }
}

void Console::print(std::string_view text) {
  erase_bar();
  print_result(text);
}

void Console::draw_bar(int percent) {
  std::string bar(percent * kBarWidth / 100, '#');
  bar.resize(kBarWidth, '.');
  const std::string line = concat("[", bar, "] ", std::setw(3), percent, "% ", activity_);
  std::cerr << kEraseLine + line.substr(0, terminal_columns() - 1);  // A wrapped line would stay.
  bar_is_drawn_ = true;
}

void Console::erase_bar() {
  if (std::exchange(bar_is_drawn_, false)) std::cerr << kEraseLine;
}

}  // namespace oned
