#include "core/base/error.h"

#include <cerrno>
#include <system_error>

#include "core/base/errno_kind.h"

namespace oned {

void fail_with_errno(const std::string& what) {
  fail_as(kind_of_errno(errno), what, ": ", std::generic_category().message(errno));
}

}  // namespace oned
