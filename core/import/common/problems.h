#pragma once

#include <map>
#include <string>
#include <vector>

namespace oned {

/// What an import could not lower, so that one run lists all of it.
class Problems {
 public:
  /// `problem` names the operator and the cause.
  void add(const std::string& problem, const std::string& node) { nodes_[problem].push_back(node); }
  /// Fails with the list. `what` is the format's word for its nodes.
  void require_none(std::string_view what = "nodes") const;

 private:
  std::map<std::string, std::vector<std::string>> nodes_;
};

}  // namespace oned
