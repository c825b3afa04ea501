#pragma once

#include "core/options/invocation.h"

namespace oned {

/// One value for each option that `--matrix` names.
struct Variant {
  struct Choice {
    std::string section;
    std::string key;
    std::string value;
  };
  std::vector<Choice> choices;

  /// Such as "granularity=layer,quantized_dtype=int8". It can be a folder's name.
  std::string name() const;
  /// Fails as bad usage if no step has such an option, or it does not take the value.
  void apply_to(std::vector<Invocation>& steps) const;
};

/// Every combination of SECTION.KEY=A,B. Without any, that is one variant that changes nothing.
std::vector<Variant> variants_of(const std::vector<std::string>& axes);

}  // namespace oned
