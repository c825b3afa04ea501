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

/// ONE's passes that we lack. Asking for one is an error that says so.
std::span<const std::string_view> missing_one_passes();
bool is_missing_one_pass(std::string_view name);

}  // namespace oned
