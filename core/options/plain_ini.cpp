#include "core/options/plain_ini.h"

#include <optional>

#include "core/base/error.h"
#include "core/base/lines.h"

namespace oned {

std::vector<IniLine> read_plain_ini(std::string_view text, const std::string& name) {
  require(text.find('\0') == std::string_view::npos, name, " is not UTF-8 text");
  text = without_byte_order_mark(text);
  std::vector<IniLine> entries;
  std::optional<std::string> section;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_line(text));
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    const size_t equals = line.find('=');
    if (line[0] == '[' && line.find(']') != std::string_view::npos &&
        (equals == std::string_view::npos || line.ends_with(']'))) {
      section = trim(line.substr(1, line.rfind(']') - 1));
      continue;
    }
    require(equals != std::string_view::npos && equals > 0, name, ":", number,
            ": expected KEY=VALUE or [SECTION], not '", line.substr(0, 80), "'");
    require(section.has_value(), name, ":", number, ": an entry comes before any [SECTION]");
    entries.push_back({*section, std::string(trim(line.substr(0, equals))),
                       std::string(trim(line.substr(equals + 1))), number});
  }
  return entries;
}

}  // namespace oned
