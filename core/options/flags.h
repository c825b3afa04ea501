#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/commands.h"
#include "core/options/options.h"

namespace oned {

/// The values that a user gave to a command's options and controls, each checked by itself.
class Arguments {
 public:
  /// Replaces an earlier value, unless the option repeats. An empty value counts as not given.
  void set(const Option& option, const std::string& value);
  void switch_on(const Option& option) { set(option, "true"); }
  void erase(const std::string& name) { values_.erase(name); }
  /// Takes the options that are not given here from `other`.
  void fill_from(const Arguments& other);

  bool has(std::string_view name) const { return values_.contains(name); }
  std::vector<std::string> all(std::string_view name) const;
  /// Empty if not given.
  std::string one(std::string_view name) const;

  /// The options of `command` that are not paths, with their defaults. An option that repeats has
  /// a line for each value, and an optional output that is asked for counts as a switch.
  Options settings(const Command& command) const;

  /// The words that may be for a vendor's driver, and so have not been read.
  std::vector<std::string> driver_words;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

/// Reads `words` by the rules of Python's argparse, which ONE's users rely on: `--key value`,
/// `--key=value`, `-kvalue`, any unambiguous prefix of a long flag, and the last repeat wins.
/// A word may select a subcommand, so `command` is left at the one that was reached, also on
/// failure. Fails as bad usage.
Arguments parse_flags(const Command*& command, std::span<const std::string> words);

/// The same for a command that may call drivers, once it is known that it calls none.
Arguments parse_own_flags(const Command& command, std::span<const std::string> words);

}  // namespace oned
