#include "core/base/version.h"

namespace oned {

std::string_view version() { return ONED_VERSION; }

}  // namespace oned
