#pragma once

#include "client/queries.h"
#include "core/base/error.h"

namespace oned {

/// The failure of a vendor's driver or a user's script, whose exit status means what they like.
class ForeignFailure : public Error {
 public:
  explicit ForeignFailure(const Error& error) : Error(error) {}
};

/// Runs a step, or those of a cfg file or of workflows, up to the first that fails.
void run_agenda(const Command& command, const Query& query);

}  // namespace oned
