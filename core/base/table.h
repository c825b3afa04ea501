#pragma once

// Text for people to read.

#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// Lines up columns. `alignment` has an 'l' or an 'r' for each. Control characters become '?', so
/// that a model's names can neither break a line nor steer the terminal.
std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

/// For an HTML element or a quoted attribute.
std::string html_text(std::string_view text);

std::string with_decimals(double value, int decimals);

}  // namespace oned
