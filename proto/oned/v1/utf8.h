#pragma once

#include <google/protobuf/stubs/common.h>

#include <string>

namespace oned {

/// With '?' for what is not UTF-8, as protobuf's strings must be.
inline std::string as_utf8(std::string text) {
  google::protobuf::internal::UTF8CoerceToStructurallyValid(text, text.data(), '?');
  return text;
}

}  // namespace oned
