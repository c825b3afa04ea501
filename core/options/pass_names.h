#pragma once

#include <span>
#include <string_view>

namespace oned {

/// A switch of `onecc optimize`. The client knows these without linking the passes.
struct PassName {
  std::string_view name;
  std::string_view summary;
};

std::span<const PassName> pass_names();

/// Whether ONE has a pass of this name that we lack. Asking for one is an error that says so.
bool is_missing_one_pass(std::string_view name);

}  // namespace oned
