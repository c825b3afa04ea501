#pragma once

#include <string>
#include <vector>

#include "client/queries.h"

namespace oned {

struct Finding {
  enum Level { kOk, kWarning, kProblem };

  std::string check;
  Level level;
  std::string detail;
  /// Empty if all is well.
  std::string remedy;
};

using Findings = std::vector<Finding>;

// These need no daemon. `server` is the value of --server.

/// The one that commands use. None stands for the user's own.
std::optional<Address> chosen_address(const std::string& server);
Finding check_login(const std::string& server);
Finding check_address(const std::string& server);
Finding check_state_directory();
Finding check_path();
Finding check_environment();

/// Whether it answers, its version, sandbox and backends, and an inference on each of these.
Findings check_daemon(const Query& query, bool is_own);

}  // namespace oned
