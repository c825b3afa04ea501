#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// The file names on each line of a calibration list, as written. Empty lines are skipped.
/// The client reads the list to learn which files must travel, and the step to group them.
std::vector<std::vector<std::string>> parse_sample_list(std::string_view text);

}  // namespace oned
