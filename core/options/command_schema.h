#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

/// A vendor's list of its driver's arguments, which lets a cfg file give them as keys. ONE runs the
/// file as Python; we read its `add_argument` calls.
struct CommandSchema {
  struct Argument {
    enum class Kind { kValue, kSwitch, kTarget };
    /// Such as "-o" and "--output", or "input" for a bare word.
    std::vector<std::string> names;
    Kind kind = Kind::kValue;
  };

  /// `backends/command/BACKEND/COMMAND.py`, if one of ONE's places has it.
  static std::optional<CommandSchema> find(const std::string& backend, std::string_view command);
  /// Fails as a bad cfg, with `name` and the line.
  static CommandSchema read(std::string_view text, const std::string& name);

  /// `value_of` gives a key's value, or nothing.
  std::vector<std::string> words(
      const std::string& target,
      const std::function<std::string(const std::string& key)>& value_of) const;

  std::string driver;
  std::vector<Argument> arguments;
};

}  // namespace oned
