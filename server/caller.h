#pragma once

#include <sys/types.h>

namespace oned {

/// Who makes a call, and so owns the blobs and jobs that come of it.
struct Caller {
  uid_t uid = 0;
};

}  // namespace oned
