#pragma once

#include <string>
#include <string_view>

namespace oned::codegen {

/// The definitions in kernels/ that `code` needs, each after those that it needs itself.
///
/// In those files an empty line ends a definition, and every name begins with nn_ or NN_.
std::string definitions_for(std::string_view code);

}  // namespace oned::codegen
