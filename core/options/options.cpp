#include "core/options/options.h"

#include "core/base/error.h"
#include "core/options/numbers.h"

namespace oned {
namespace {

template <class Number>
Number parse(std::string_view key, const std::string& text, std::string_view kind) {
  const std::optional<Number> number = parse_number<Number>(text);
  if (!number) fail_as(ErrorKind::kUsage, "--", key, " takes ", kind, ", not '", text, "'");
  return *number;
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
