#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace oned {

/// For the start of a program: makes each write that cannot succeed return an error.
inline void fail_writes_plainly() {
  // The next file to open would take the place of a closed stream, and get its text.
  int spare = open("/dev/null", O_RDONLY);
  while (0 <= spare && spare <= STDERR_FILENO) spare = open("/dev/null", O_RDONLY);
  close(spare);
  std::signal(SIGXFSZ, SIG_IGN);  // As under `ulimit -f`.
}

}  // namespace oned
