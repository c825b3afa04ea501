#pragma once

// The two forms in which steps print their results.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

using Json = nlohmann::ordered_json;

/// Bytes of a name that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

/// Lines up columns. `alignment` has an 'l' or an 'r' for each. Control characters become '?', so
/// that a model's names can neither break a line nor steer the terminal.
std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

/// For an HTML element or a quoted attribute.
std::string html_text(std::string_view text);

std::string with_decimals(double value, int decimals);

}  // namespace oned
