#include "core/base/error.h"

#include <cerrno>
#include <system_error>

namespace oned {

void fail_with_errno(const std::string& what) {
  fail(what, ": ", std::generic_category().message(errno));
}

}  // namespace oned
