#include "core/options/options.h"

#include <charconv>

#include "core/base/error.h"

namespace oned {
namespace {

template <class Number>
Number parse(std::string_view key, const std::string& text, std::string_view kind) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) {
    fail_as(ErrorKind::kUsage, "--", key, " takes ", kind, ", not '", text, "'");
  }
  return number;
}

}  // namespace

const std::string& Options::text(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) fail_as(ErrorKind::kUsage, "--", key, " is required");
  return found->second;
}

int64_t Options::integer(std::string_view key) const {
  return parse<int64_t>(key, text(key), "an integer");
}

double Options::real(std::string_view key) const {
  return parse<double>(key, text(key), "a number");
}

}  // namespace oned
