#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// What a pass does to a model's results.
enum class PassResult {
  kExact,
  /// The same mathematics, but floats may round differently.
  kRounds,
  kChangesValues,
  kChangesInterface,
};

/// The sets of passes that one option switches on, as bits.
enum PassGroup : unsigned {
  kInAuto = 1,
  /// The group `-O1`.
  kInO1 = 2,
  /// The switch `--O1` of ONE's manual, which is an older and smaller set.
  kInOldO1 = 4,
};

/// A switch of `onecc optimize`. The client knows these without linking the passes.
struct PassName {
  std::string_view name;
  PassResult result;
  unsigned groups;
  std::string_view summary;
};

/// By name.
std::span<const PassName> pass_names();

/// Takes hyphens for underscores. Fails as bad usage, with a suggestion, if there is no such pass.
const PassName& find_pass(std::string_view name);
/// The same for each name in a list with commas.
std::vector<std::string_view> find_passes(std::string_view names);

/// A Markdown table of them all, which `--list` prints and the manual holds.
std::string pass_table();

}  // namespace oned
