#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "core/base/error.h"

namespace oned {

/// For an object that keeps its order, since finding a key in it takes a search.
constexpr size_t kMaxOrderedKeys = 10'000;

/// The JSON library copies and prints by recursion. Its own hook for such checks takes quadratic
/// time on a list of objects.
inline void require_modest_json(std::string_view text, size_t max_keys) {
  constexpr int kMaxDepth = 64;
  int64_t depth = 0;
  size_t keys = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
    } else if (c == '[' || c == '{') {
      require(++depth <= kMaxDepth, "the JSON nests deeper than ", kMaxDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ':') {
      require(++keys <= max_keys, "the JSON has over ", max_keys, " keys");
    }
  }
}

/// The reason in one of the library's exceptions, without its "[json.exception.parse_error.101] ".
inline std::string_view json_fault(const std::exception& error) {
  constexpr size_t kLongest = 300;
  const std::string_view text = error.what();
  return text.substr(text.find(' ') + 1, kLongest);
}

/// The library would cast any float, however large.
template <class Json>
int64_t json_integer(const Json& value) {
  if (value.is_number_float()) {
    const double real = value;
    require(std::abs(real) < 0x1p63 && real == std::trunc(real), value.dump(), " is no integer");
  }
  return value;
}

/// What `read` makes of a user's JSON. `preface` starts the message if the library finds a fault.
template <class Json, class Read>
auto read_json(std::string_view text, std::string_view preface, const Read& read,
               size_t max_keys = SIZE_MAX) {
  require_modest_json(text, max_keys);
  try {
    return read(Json::parse(text));
  } catch (const typename Json::exception& error) {
    fail(preface, json_fault(error));
  }
}

}  // namespace oned
