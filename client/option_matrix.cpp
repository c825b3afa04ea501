#include "client/option_matrix.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/lines.h"
#include "core/options/runtime_settings.h"
#include "core/options/side_outputs.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

constexpr size_t kMaxVariants = 1000;

void apply(const Variant::Choice& choice, Invocation& step) {
  const Option* option = step.command->find_option(choice.key);
  if (option == nullptr || option->is_output()) {
    fail_as(ErrorKind::kUsage, "--matrix: [", step.command->section(), "] has no setting '",
            choice.key, "'");
  }
  step.arguments.erase(choice.key);
  const std::optional<bool> is_on = parse_boolean(choice.value);
  if (option->kind != OptionKind::kSwitch) {
    step.arguments.set(*option, choice.value);
  } else if (!is_on) {
    fail_as(ErrorKind::kUsage, "--matrix: ", choice.key, " is True or False, not '", choice.value,
            "'");
  } else if (*is_on) {
    step.arguments.switch_on(*option);
  }
  add_side_outputs(*step.command, step.arguments);
}

}  // namespace

std::string Variant::name() const {
  std::vector<std::string> parts;
  for (const auto& [section, key, value] : choices) {
    const bool is_ambiguous = std::ranges::count(choices, key, &Choice::key) > 1;
    std::ranges::replace(
        parts.emplace_back(concat(is_ambiguous ? section + '.' : "", key, '=', value)), '/', '_');
  }
  return join(parts, ",");
}

void Variant::apply_to(std::vector<Invocation>& steps) const {
  for (const Choice& choice : choices) {
    const auto step = std::ranges::find_if(steps, [&](const Invocation& it) {
      return it.command->section() == choice.section || it.command->name == choice.section;
    });
    if (step == steps.end())
      fail_as(ErrorKind::kUsage, "--matrix: no step [", choice.section, "] is switched on");
    apply(choice, *step);
  }
}

std::vector<Variant> variants_of(const std::vector<std::string>& axes) {
  std::vector<Variant> variants(1);
  for (const std::string& axis : axes) {
    const size_t dot = axis.find('.'), equals = axis.find('=');
    const std::vector<std::string> values = comma_list(axis.substr(equals + 1));
    if (dot > equals || equals == std::string::npos || values.empty()) {
      fail_as(ErrorKind::kUsage, "--matrix takes SECTION.KEY=A,B, not '", axis, "'");
    }
    if (variants.size() * values.size() > kMaxVariants)
      fail_as(ErrorKind::kUsage, "--matrix has over ", kMaxVariants, " variants");
    const std::string section(trim(axis.substr(0, dot))),
        key = with_underscores(trim(axis.substr(dot + 1, equals - dot - 1)));
    for (const Variant& base : std::exchange(variants, {})) {
      for (const std::string& value : values)
        variants.emplace_back(base).choices.push_back({section, key, value});
    }
  }
  return variants;
}

}  // namespace oned
