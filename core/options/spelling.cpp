#include "core/options/spelling.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "core/base/lines.h"
#include "core/base/text.h"

namespace oned {
namespace {

/// Levenshtein's distance.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  return with_underscores(a) == with_underscores(b);
}

std::string with_underscores(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '-', '_');
  return result;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = std::tolower(static_cast<unsigned char>(letter));
  return result;
}

std::vector<std::string> comma_list(std::string_view text) {
  std::vector<std::string> words;
  std::istringstream list{std::string(text)};
  for (std::string word; std::getline(list, word, ',');) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string_view>& known,
                         std::string_view prefix) {
  const std::string wanted = with_underscores(lower_case(typed));
  size_t limit = std::max<size_t>(2, wanted.size() / 3) + 1;
  std::string_view nearest;
  for (const std::string_view name : known) {
    const size_t distance = edit_distance(wanted, with_underscores(lower_case(name)));
    if (distance < limit && distance < name.size()) {
      limit = distance;
      nearest = name;
    }
  }
  return nearest.empty() ? "" : concat("; did you mean '", prefix, nearest, "'?");
}

}  // namespace oned
