#pragma once

#include <cerrno>

#include "core/base/error.h"

namespace oned {

/// A full disk is no fault of the model, and may pass.
inline ErrorKind kind_of_errno(int number) {
  return number == ENOSPC || number == EDQUOT ? ErrorKind::kUnavailable : ErrorKind::kBadInput;
}

}  // namespace oned
