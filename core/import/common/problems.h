#pragma once

#include <set>
#include <string>

#include "core/base/problem_list.h"

namespace oned {

/// What an import could not lower, so that one run lists all of it.
class Problems {
 public:
  /// `problem` names the operator and the cause.
  void add(const std::string& problem, const std::string& node);
  /// Fails with the list. `what` is the format's word for its nodes.
  void require_none(std::string_view what = "nodes") const;

 private:
  ProblemList list_;
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace oned
