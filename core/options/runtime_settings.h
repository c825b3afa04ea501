#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace oned {

/// Whether it is the key of one of the settings of ONE's runtime, such as EXECUTOR or
/// OP_BACKEND_Conv2D.
bool is_runtime_setting(std::string_view key);

/// Those that this process has, but for empty ones.
std::map<std::string, std::string> runtime_settings_in_environment();

inline constexpr std::string_view kOperatorSettingPrefix = "OP_BACKEND_";

/// The backend that stands in for one of ONE's, such as "opencl" for "acl_cl". Else `name`.
std::string_view our_backend_name(std::string_view name);

/// Takes 1, y, yes, true and on, and their opposites, in any case.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace oned
