#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// Whether the names are equal, taking hyphens for underscores.
bool same_name(std::string_view a, std::string_view b);

std::string with_underscores(std::string_view name);
std::string lower_case(std::string_view text);
/// The words between commas, without the blanks around them. Empty ones are left out.
std::vector<std::string> comma_list(std::string_view text);

/// "; did you mean '`prefix`NAME'?" for the known name nearest to `typed`, or nothing if none is
/// near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string_view>& known,
                         std::string_view prefix = "");

}  // namespace oned
