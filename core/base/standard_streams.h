#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "core/base/error.h"

namespace oned {

/// For the start of a program: makes each write that cannot succeed return an error.
inline void fail_writes_plainly() {
  // The next file to open would take the place of a closed stream, and get its text.
  int spare = open("/dev/null", O_RDONLY);
  while (0 <= spare && spare <= STDERR_FILENO) spare = open("/dev/null", O_RDONLY);
  close(spare);
  std::signal(SIGXFSZ, SIG_IGN);  // As under `ulimit -f`.
}

/// Writes to standard output. Fails if that is lost, unless its reader has had enough.
inline void print_result(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) fail_with_errno("cannot write to standard output");
}

}  // namespace oned
