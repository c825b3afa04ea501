#pragma once

#include <string>
#include <vector>

namespace oned {

/// One case of the files in cases/, whose README has the format.
struct PassCase {
  /// The file and the line.
  std::string place;
  std::vector<std::string_view> passes;
  bool fires = false;
  /// The operators that are left, "*" for any, or the reason for declining.
  std::string expected;
  std::string model;
  /// Empty if the values stay.
  std::string equivalent;
};

std::vector<PassCase> pass_cases();

}  // namespace oned
