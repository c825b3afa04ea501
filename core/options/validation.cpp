#include "core/options/validation.h"

#include <algorithm>
#include <iomanip>

#include "core/base/error.h"
#include "core/options/pass_names.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

bool lists(const std::vector<std::string_view>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

void check_number(const Option& option, const std::string& value) {
  const Options parsed = {{std::string(option.name), value}};
  const double number =
      option.kind == OptionKind::kInteger ? parsed.integer(option.name) : parsed.real(option.name);
  const bool in_range = option.low <= number && number <= option.high;  // False for NaN.
  if (!in_range) {
    fail_as(ErrorKind::kUsage, option.spelling(), " must lie between ", std::setprecision(12),
            option.low, " and ", option.high, ", not ", value);
  }
}

}  // namespace

void check_value(const Option& option, const std::string& value) {
  if (!option.choices.empty() && !lists(option.choices, value)) {
    fail_as(ErrorKind::kUsage, option.spelling(), " takes one of ", join(option.choices), ", not '",
            value, "'", did_you_mean(value, option.choices));
  }
  if (option.kind == OptionKind::kPasses) find_passes(value);
  if (option.kind == OptionKind::kInteger || option.kind == OptionKind::kReal) {
    check_number(option, value);
  }
}

Options complete_options(const Command& command, Options options) {
  for (const auto& [name, value] : options.all()) {
    const Option* option = command.find_option(name);
    if (option == nullptr || option->is_input() || (option->is_output() && option->required)) {
      fail_as(ErrorKind::kUsage, "`", command.typed, "` has no setting '", name, "'");
    }
    check_value(*option, value);
  }
  for (const Option& option : command.options) {
    if (!option.default_value.empty() && !options.has(option.name)) {
      options.set(std::string(option.name), std::string(option.default_value));
    }
  }
  return options;
}

}  // namespace oned
