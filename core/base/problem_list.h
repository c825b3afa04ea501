#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/names.h"

namespace oned {

/// Nodes by what is wrong with them, so that one message has it all.
class ProblemList {
 public:
  void add(const std::string& problem, std::string_view name) {
    names_[problem].emplace_back(name);
  }
  void add(std::string_view kind, std::string_view cause, std::string_view name) {
    add(concat(kind, ": ", cause), name);
  }

  bool empty() const { return names_.empty(); }

  /// Each starts a line: `2 x ADD: its cause ('a', 'b')`.
  std::string lines() const {
    std::string text;
    for (const auto& [problem, names] : names_)
      text += concat("\n  ", names.size(), " x ", problem, " (", first_names(names), ')');
    return text;
  }

 private:
  std::map<std::string, std::vector<std::string>> names_;
};

}  // namespace oned
