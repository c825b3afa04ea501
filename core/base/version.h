#pragma once

#include <string_view>

namespace oned {

/// The product's version, as "major.minor.patch".
std::string_view version();

}  // namespace oned
