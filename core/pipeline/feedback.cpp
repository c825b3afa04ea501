#include "core/pipeline/feedback.h"

#include "core/base/lines.h"
#include "core/ops/copying.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

size_t place_of(const std::string& word, std::optional<size_t> by_name,
                std::span<Value* const> ports, std::string_view role) {
  if (by_name) return *by_name;
  for (size_t place = 0; place < ports.size(); ++place) {
    if (word == std::to_string(place)) return place;
  }
  fail("--feed_back: the model has no ", role, " '", word, "'; it has ", describe(ports));
}

}  // namespace

Tensor fed_back(const TensorView& output, const TensorType& input) {
  if (!input.is_quantized()) return Tensor::copy_of(output);
  const TensorType type{input.dtype, output.type().shape, input.quantization};
  Buffer elements(type.bytes());
  ElementCopier(output, {type, elements.as<std::byte>()})(0, 0, type.elements());
  return {type, std::move(elements).freeze()};
}

Tensor zeros_of(TensorType type) {
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    type.shape[axis] = type.shape[axis].value_or(1);
  }
  Buffer zeros(type.bytes());
  fill_with_zero({type, zeros.as<std::byte>()});
  return {std::move(type), std::move(zeros).freeze()};
}

Feedback parse_feedback(const EntryPoint& entry, const std::string& pairs) {
  Feedback feedback;
  for (const std::string& pair : comma_list(pairs)) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      fail_as(ErrorKind::kUsage, "--feed_back takes OUTPUT=INPUT, not '", pair, "'");
    }
    const std::string source(trim(pair.substr(0, equals))), target(trim(pair.substr(equals + 1)));
    const size_t from =
        place_of(source, entry.find_output(source), entry.graph->outputs(), "output");
    const size_t to = place_of(target, entry.find_input(target), entry.graph->inputs(), "input");
    const Value &output = *entry.graph->outputs()[from], &input = *entry.graph->inputs()[to];
    require(output.dtype() == input.dtype() && !output.shape().conflicts_with(input.shape()),
            "--feed_back: output ", describe(output), " does not fit input ", describe(input));
    require(feedback.emplace(to, from).second, "--feed_back: input '", input.name,
            "' is fed twice");
  }
  return feedback;
}

}  // namespace oned
