#include "core/base/error.h"

#include <cerrno>
#include <system_error>

namespace oned {

void fail_with_errno(const std::string& what) {
  // A full disk is no fault of the model, and may pass.
  const bool is_full = errno == ENOSPC || errno == EDQUOT;
  fail_as(is_full ? ErrorKind::kUnavailable : ErrorKind::kBadInput, what, ": ",
          std::generic_category().message(errno));
}

}  // namespace oned
