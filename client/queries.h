#pragma once

// The commands that ask the daemon something, and are no jobs.

#include "client/daemon_locator.h"
#include "core/base/reporter.h"
#include "core/options/flags.h"

namespace oned {

struct Query {
  const Arguments& arguments;
  const DaemonLocator& locator;
  Reporter& reporter;
};

void run_query(const Command& command, const Query& query);

/// One line, with the fields' own names.
std::string to_json(const google::protobuf::Message& message);

}  // namespace oned
