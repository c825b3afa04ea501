#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// Which backend gets which operator, as one of ONE's `.part` files says.
struct Assignments {
  enum class Key { kOperatorCode, kOperatorName };
  struct Entry {
    std::string backend;
    int line = 0;
  };

  std::vector<std::string> backends;
  std::string default_backend;
  Key key = Key::kOperatorCode;
  std::map<std::string, Entry, std::less<>> entries;
  std::vector<std::string> warnings;
};

/// `backends` (with commas) and `default_backend` beat the file's, unless they are empty. Messages
/// and warnings start with `name` and the line.
Assignments read_part_file(std::string_view text, const std::string& name,
                           std::string_view backends = "", std::string_view default_backend = "");

}  // namespace oned
