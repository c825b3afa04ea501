#include "core/pipeline/input_binding.h"

#include <algorithm>

#include "core/base/lines.h"
#include "core/formats/npy.h"
#include "core/ops/copying.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

std::vector<const InputFile*> files_by_input(const EntryPoint& entry,
                                             std::span<const InputFile> files,
                                             const Feedback& feedback) {
  const std::span<Value* const> inputs = entry.graph->inputs();
  std::vector<const InputFile*> bound(inputs.size());
  for (const InputFile& file : files) {
    if (file.label.empty()) continue;
    const std::optional<size_t> place = entry.find_input(file.label);
    require(place.has_value(), "the model has no input '", file.label, "'; it has ",
            describe(inputs));
    require(bound[*place] == nullptr, "input '", inputs[*place]->name, "' is given twice");
    bound[*place] = &file;
  }
  size_t vacant = 0;
  const auto find_vacant = [&] {
    while (vacant < bound.size() && (bound[vacant] != nullptr || feedback.contains(vacant)))
      ++vacant;
    return vacant < bound.size();
  };
  for (const InputFile& file : files) {
    if (!file.label.empty()) continue;
    require(find_vacant(), "no input is left for ", file.name, "; the model has ",
            describe(inputs));
    bound[vacant] = &file;
  }
  if (find_vacant()) fail("input ", describe(*inputs[vacant]), " needs an --input FILE");
  return bound;
}

Tensor zeros_for(const Value& input) {
  require(input.shape().is_static(), "input ", describe(input),
          " has unknown sizes, so it needs its first value: --input NAME=FILE");
  return zeros_of(input.type);
}

size_t place_of(const std::string& word, std::optional<size_t> by_name,
                std::span<Value* const> ports, std::string_view role) {
  if (by_name) return *by_name;
  for (size_t place = 0; place < ports.size(); ++place) {
    if (word == std::to_string(place)) return place;
  }
  fail("--feed_back: the model has no ", role, " '", word, "'; it has ", describe(ports));
}

bool fits_stacked(const Shape& given, const Shape& wanted) {
  return given.rank() > 0 && !given.from(1).conflicts_with(wanted);
}

void require_fit(const Value& input, const InputFile& file, const TensorType& given,
                 Stacked stacked) {
  const bool fits_alone = !given.shape.conflicts_with(input.shape());
  const bool fits_each = fits_stacked(given.shape, input.shape());
  std::string_view hint;
  if (stacked == Stacked::kYes && !fits_each) hint = "; --each needs one more leading axis";
  if (stacked == Stacked::kNo && !fits_alone && fits_each) {
    hint = "; `infer --each` runs once per index of a leading axis";
  }
  if (given.dtype != input.dtype() && input.type.is_quantized()) {
    hint = "; a quantized input takes its raw integers";
  }
  require(given.dtype == input.dtype() && (stacked == Stacked::kYes ? fits_each : fits_alone),
          "input '", input.name, "' takes ", input.dtype(), input.shape(), ", but ", file.name,
          " holds ", given.dtype, given.shape, hint);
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
  std::istringstream list(pairs);
  for (std::string pair; std::getline(list >> std::ws, pair, ',');) {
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

std::vector<Tensor> bind_inputs(const EntryPoint& entry, std::span<const InputFile> files,
                                Stacked stacked, const Feedback& feedback) {
  const std::vector<const InputFile*> bound = files_by_input(entry, files, feedback);
  std::vector<Tensor> tensors;
  std::optional<size_t> first_stack;
  for (size_t i = 0; i < bound.size(); ++i) {
    const Value& input = *entry.graph->inputs()[i];
    if (bound[i] == nullptr) {
      tensors.push_back(zeros_for(input));
      continue;
    }
    const InputFile& file = *bound[i];
    const Bytes bytes = map_input(file);
    tensors.push_back(with_context(file.name, [&] { return read_npy(bytes); }));
    const Stacked form = feedback.contains(i) ? Stacked::kNo : stacked;
    require_fit(input, file, tensors[i].type, form);
    if (form == Stacked::kNo) continue;

    if (!first_stack) first_stack = i;
    const Dim &samples = tensors[i].type.shape[0], &first = tensors[*first_stack].type.shape[0];
    require(!samples.is(0), file.name, " holds no samples");
    require(samples.same_as(first), file.name, " holds ", samples, " samples, but ",
            bound[*first_stack]->name, " holds ", first);
  }
  return tensors;
}

}  // namespace oned
