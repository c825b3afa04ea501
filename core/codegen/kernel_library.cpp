#include "core/codegen/kernel_library.h"

#include <algorithm>
#include <cassert>
#include <cctype>
#include <map>
#include <vector>

namespace oned::codegen {
namespace {

struct SourceFile {
  std::string_view stem;
  std::string_view text;
};

constexpr SourceFile kFiles[] = {
#include "codegen_kernels.inc"
};

/// The library's names in `code`. Comments do not count: they hold the names of tensors.
std::vector<std::string_view> names_in(std::string_view code) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string_view> names;
  while (!code.empty()) {
    const std::string_view word(code.begin(), std::ranges::find_if_not(code, is_in_word));
    if (word.starts_with("nn_") || word.starts_with("NN_")) names.push_back(word);
    code.remove_prefix(code.starts_with("/*") ? code.find("*/") : std::max<size_t>(word.size(), 1));
  }
  return names;
}

/// A function's result may be one of the library's structs, whose name then comes first.
std::string_view name_of(std::string_view definition) {
  for (const std::string_view name : names_in(definition)) {
    const std::string_view rest(name.end(), definition.end());
    if (rest.starts_with('(') || rest.starts_with(" {")) return name;
  }
  assert(false);
  return {};
}

using Definitions = std::map<std::string_view, std::string_view>;

Definitions all_definitions() {
  Definitions all;
  for (const SourceFile& file : kFiles) {
    for (std::string_view rest = file.text; !rest.empty();) {
      const std::string_view definition =
          rest.substr(0, std::min(rest.find("\n\n"), rest.size() - 1));
      all.emplace(name_of(definition), definition);
      rest.remove_prefix(std::min(definition.size() + 2, rest.size()));
    }
  }
  return all;
}

void append_needed(std::string_view code, Definitions& unwritten, std::string& text) {
  for (const std::string_view name : names_in(code)) {
    const auto entry = unwritten.extract(name);
    if (!entry) continue;
    append_needed(entry.mapped(), unwritten, text);
    text.append(entry.mapped()).append("\n\n");
  }
}

}  // namespace

std::string definitions_for(std::string_view code) {
  Definitions unwritten = all_definitions();
  std::string text;
  append_needed(code, unwritten, text);
  return text;
}

}  // namespace oned::codegen
