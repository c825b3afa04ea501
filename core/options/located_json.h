#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/options/cfg_syntax.h"

namespace oned {

/// A JSON value that knows its line, for messages.
struct LocatedJson {
  enum class Kind { kText, kList, kObject };

  /// Throws if the text is no JSON. A repeated key goes into `faults`.
  static LocatedJson parse(std::string_view text, Faults& faults);

  /// Null unless this is an object with that key.
  const LocatedJson* find(std::string_view name) const;

  Kind kind = Kind::kText;
  int line = 0;
  /// What it is called in its object.
  std::string key;
  /// A number as it is written, and True or False. Empty for null.
  std::string text;
  std::vector<LocatedJson> members;
};

}  // namespace oned
