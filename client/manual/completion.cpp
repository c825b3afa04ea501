#include "client/manual/completion.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/options/pass_names.h"

namespace oned {

Candidates candidates_for(const Option& option) {
  if (!option.choices.empty()) return {Candidates::kWords, option.choices};
  if (option.kind == OptionKind::kPasses) {
    Candidates passes{Candidates::kWords};
    for (const PassName& pass : pass_names()) passes.words.push_back(pass.name);
    return passes;
  }
  // A path that no job carries is plain text in the table, so its placeholder tells.
  if (option.kind == OptionKind::kOutputFolder || option.placeholder == "DIR")
    return {Candidates::kFolders};
  constexpr std::string_view kPaths[] = {"FILE", "PATH", "PROGRAM", "CFG..."};
  const bool is_path =
      option.is_input() || option.is_output() || std::ranges::count(kPaths, option.placeholder) > 0;
  return {is_path ? Candidates::kFiles : Candidates::kNothing};
}

std::vector<Option> all_options(const Command& command) {
  std::vector<Option> all = command.options;
  all.insert(all.end(), command.controls.begin(), command.controls.end());
  return all;
}

std::vector<std::string> flags_of(const Option& option) {
  if (option.letter == '\0') return {option.spelling()};
  return {concat('-', option.letter), option.spelling()};
}

}  // namespace oned
