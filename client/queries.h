#pragma once

// The commands that ask the daemon something, and are no jobs.

#include "client/daemon_locator.h"
#include "core/base/reporter.h"
#include "core/options/flags.h"
#include "proto/oned/v1/utf8.h"

namespace oned {

struct Query {
  const Arguments& arguments;
  const DaemonLocator& locator;
  Reporter& reporter;

  Connection daemon() const { return locator.find_for_work().connection; }
  /// For a message's field. Empty if it is not given.
  std::string text(std::string_view option) const { return as_utf8(arguments.one(option)); }
  double number(const std::string& option, double otherwise) const {
    return arguments.has(option) ? Options{{option, arguments.one(option)}}.real(option)
                                 : otherwise;
  }
};

void run_query(const Command& command, const Query& query);

/// One line, with the fields' own names.
std::string json_line(const google::protobuf::Message& message);

}  // namespace oned
