#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oned {

struct IniLine {
  std::string section;
  std::string key;
  std::string value;
  int number = 0;
};

/// The entries of a `.part` or `.conn.ini` file. Unlike a cfg file, it has no continuations,
/// variables or comments after a value, and `:` is an ordinary character. Fails, giving `name` and
/// the line, on one that is neither an entry, a section, a comment nor empty.
std::vector<IniLine> read_plain_ini(std::string_view text, const std::string& name);

}  // namespace oned
