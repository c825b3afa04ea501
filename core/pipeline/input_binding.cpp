#include "core/pipeline/input_binding.h"

#include <algorithm>

#include "core/formats/hdf5_object.h"
#include "core/formats/npy.h"
#include "core/pipeline/hdf5_tensors.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/tensor_files.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

bool holds_hdf5(const InputFile& file) {
  return has_extension(file, {".h5", ".hdf5"}) || is_hdf5(map_input(file));
}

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
  const auto is_unnamed = [](const InputFile& file) { return file.label.empty(); };
  for (const InputFile& file : files) {
    if (!is_unnamed(file)) continue;
    require(find_vacant(), "no input is left for ", file.name, "; the model has ",
            describe(inputs));
    bound[vacant] = &file;
    if (std::ranges::count_if(files, is_unnamed) > 1 || !holds_hdf5(file)) continue;
    while (find_vacant()) bound[vacant] = &file;
  }
  if (find_vacant()) fail("input ", describe(*inputs[vacant]), " needs an --input FILE");
  return bound;
}

Tensor zeros_for(const Value& input) {
  require(input.shape().is_static(), "input ", describe(input),
          " has unknown sizes, so it needs its first value: --input NAME=FILE");
  return zeros_of(input.type);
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

/// `inputs` are those that the file is for. Only an HDF5 file is for several.
std::vector<Tensor> read_tensors(const InputFile& file, std::vector<ValueInfo> inputs,
                                 Stacked stacked, ImageFiles& images) {
  if (is_image(file)) {
    Tensor tensor = images.reader_for(inputs.front())(file);
    if (stacked == Stacked::kYes) tensor.type = {tensor.type.dtype, Shape{1} + tensor.type.shape};
    return {std::move(tensor)};
  }
  const Bytes bytes = map_input(file);
  return with_context(file.name, [&]() -> std::vector<Tensor> {
    if (holds_hdf5(file)) return read_hdf5_inputs(file, inputs, stacked, images.reporter);
    if (is_numpy(file) || bytes.text().starts_with("\x93NUMPY")) return {read_npy(bytes)};
    Shape& shape = inputs.front().type.shape;
    if (stacked == Stacked::kYes && shape.has_rank()) shape = Shape{Dim::unknown()} + shape;
    return with_context("as it is no image, .npy or HDF5 file, it is read as raw",
                        [&] { return split_raw(bytes, inputs); });
  });
}

}  // namespace

std::vector<Tensor> bind_inputs(const EntryPoint& entry, std::span<const InputFile> files,
                                ImageFiles& images, Stacked stacked, const Feedback& feedback) {
  const std::span<Value* const> inputs = entry.graph->inputs();
  const std::vector<const InputFile*> bound = files_by_input(entry, files, feedback);
  std::vector<Tensor> tensors(inputs.size());
  for (const InputFile& file : files) {
    std::vector<size_t> places;
    std::vector<ValueInfo> targets;
    for (size_t i = 0; i < bound.size(); ++i) {
      if (bound[i] != &file) continue;
      places.push_back(i);
      targets.push_back(*inputs[i]);
    }
    const Stacked form = feedback.contains(places.front()) ? Stacked::kNo : stacked;
    for (size_t i = 0; Tensor & tensor : read_tensors(file, targets, form, images)) {
      require_fit(*inputs[places[i]], file, tensor.type, form);
      require(form == Stacked::kNo || !tensor.type.shape[0].is(0), file.name, " holds no samples");
      tensors[places[i++]] = std::move(tensor);
    }
  }

  std::optional<size_t> first_stack;
  for (size_t i = 0; i < bound.size(); ++i) {
    if (bound[i] == nullptr) tensors[i] = zeros_for(*inputs[i]);
    if (stacked == Stacked::kNo || feedback.contains(i)) continue;
    if (!first_stack) first_stack = i;
    const Dim &samples = tensors[i].type.shape[0], &first = tensors[*first_stack].type.shape[0];
    require(samples.same_as(first), bound[i]->name, " holds ", samples, " samples, but ",
            bound[*first_stack]->name, " holds ", first);
  }
  return tensors;
}

std::vector<Tensor> given_or_seeded_inputs(const Step& step, const EntryPoint& entry,
                                           Reporter& reporter) {
  const std::span<const InputFile> files = input_files(step, "input");
  ImageFiles images(step, input_file(step, "model"), reporter);
  std::vector<Tensor> given;
  if (!files.empty()) given = bind_inputs(entry, files, images);
  images.warn_if_idle();
  if (!files.empty()) return given;
  for (const Value* input : entry.graph->inputs()) {
    require(input->shape().has_rank(), "input '", input->name,
            "' is of unknown rank, so it needs an --input FILE");
    if (input->shape().is_static()) continue;
    reporter.warn(concat("the unknown sizes of input '", input->name, "' ", input->shape(),
                         " are taken as 1; --input gives others"));
  }
  return random_inputs(*entry.graph);
}

}  // namespace oned
