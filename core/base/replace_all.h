#pragma once

#include <string>
#include <string_view>

namespace oned {

/// An empty `old` is found nowhere.
inline void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  for (size_t at = 0; !old.empty() && (at = text.find(old, at)) != std::string::npos;
       at += replacement.size()) {
    text.replace(at, old.size(), replacement);
  }
}

}  // namespace oned
