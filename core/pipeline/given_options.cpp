#include "core/pipeline/given_options.h"

#include "core/pipeline/step_files.h"

namespace oned {

bool is_given(const Step& step, std::string_view option) {
  return step.options.has(option) || !input_files(step, option).empty();
}

std::string text_or(const Options& options, std::string_view option, std::string_view otherwise) {
  return options.has(option) ? options.text(option) : std::string(otherwise);
}

int64_t integer_or(const Options& options, std::string_view option, int64_t otherwise) {
  return options.has(option) ? options.integer(option) : otherwise;
}

void require_with(const Step& step, std::string_view option, std::string_view needed) {
  if (is_given(step, option) && !is_given(step, needed))
    fail_as(ErrorKind::kUsage, "--", option, " needs --", needed);
}

void require_without(const Step& step, std::string_view option, std::string_view other) {
  if (is_given(step, option) && is_given(step, other))
    fail_as(ErrorKind::kUsage, "--", option, " does not go with --", other);
}

}  // namespace oned
