#include "core/pipeline/cut_flags.h"

#include "core/base/lines.h"
#include "core/base/text.h"
#include "core/options/numbers.h"
#include "core/options/spelling.h"
#include "core/pipeline/given_options.h"

namespace oned {
namespace {

/// Unlike comma_list(), it keeps empty parts: an empty shape is a scalar, and an empty size a
/// fault. Blank text has none.
std::vector<std::string> parts_of(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::vector<std::string> names_in(const Options& options, std::string_view flag) {
  std::vector<std::string> names = comma_list(text_or(options, flag));
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1)
      fail_as(ErrorKind::kUsage, "--", flag, " names '", name, "' twice");
  }
  return names;
}

Shape shape_in(const std::string& text) {
  Shape shape;
  for (const std::string& word : parts_of(text, ',')) {
    const std::optional size = parse_number<int32_t>(word);
    if (!size || *size < -1) {
      fail_as(ErrorKind::kUsage, "--input_shapes takes sizes as in 1,8,8,3:1,10, not '", word, "'");
    }
    shape.push_back(*size < 0 ? Dim::unknown() : Dim(*size));
  }
  return shape;
}

}  // namespace

Cut cut_from(const Options& options) {
  Cut cut = {.inputs = names_in(options, "input_arrays"),
             .outputs = names_in(options, "output_arrays"),
             .suggest = [](std::string_view typed, const std::vector<std::string_view>& known) {
               return did_you_mean(typed, known);
             }};
  for (const std::string& text : parts_of(text_or(options, "input_shapes"), ':'))
    cut.shapes.push_back(shape_in(text));
  return cut;
}

}  // namespace oned
