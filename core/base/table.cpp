#include "core/base/table.h"

#include <algorithm>
#include <cctype>
#include <iomanip>

#include "core/base/text.h"

namespace oned {

std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c); }, '?');
    text += line + '\n';
  }
  return text;
}

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? concat("&#", int{letter}, ';') : std::string(1, letter);
  }
  return html;
}

std::string with_decimals(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

}  // namespace oned
