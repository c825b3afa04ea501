#include "core/pipeline/input_binding.h"

#include <algorithm>

#include "core/formats/npy.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

/// ONE's importer rewrites names so, and its users' scripts have them that way.
std::string as_one_spells(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == ':' || c == '/'; }, '_');
  return name;
}

std::string describe(const Value& input) {
  return concat("'", input.name, "' (", input.dtype(), input.shape(), ")");
}

std::string describe_inputs(const Graph& graph) {
  std::vector<std::string> all;
  for (const Value* input : graph.inputs()) all.push_back(describe(*input));
  return all.empty() ? "none" : join(all);
}

size_t position_of(const Model& model, const std::string& name) {
  const std::span<Value* const> inputs = model.main().inputs();
  auto found = std::ranges::find(inputs, name, &Value::name);
  if (found != inputs.end()) return found - inputs.begin();
  for (const Signature& signature : model.signatures) {
    const auto port = std::ranges::find(signature.inputs, name, &Signature::Port::name);
    if (signature.graph == 0 && port != signature.inputs.end()) return port->index;
  }
  found = std::ranges::find(inputs, name, [](const Value* in) { return as_one_spells(in->name); });
  require(found != inputs.end(), "the model has no input '", name, "'; it has ",
          describe_inputs(model.main()));
  return found - inputs.begin();
}

std::vector<const InputFile*> files_by_input(const Model& model, std::span<const InputFile> files) {
  const std::span<Value* const> inputs = model.main().inputs();
  std::vector<const InputFile*> bound(inputs.size());
  for (const InputFile& file : files) {
    if (file.label.empty()) continue;
    const size_t position = position_of(model, file.label);
    require(bound[position] == nullptr, "input '", inputs[position]->name, "' is given twice");
    bound[position] = &file;
  }
  for (const InputFile& file : files) {
    if (!file.label.empty()) continue;
    const auto vacant = std::ranges::find(bound, nullptr);
    require(vacant != bound.end(), "no input is left for ", file.name, "; the model has ",
            describe_inputs(model.main()));
    *vacant = &file;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(bound[i] != nullptr, "input ", describe(*inputs[i]), " needs an --input FILE");
  }
  return bound;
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

std::vector<Tensor> bind_inputs(const Model& model, std::span<const InputFile> files,
                                Stacked stacked) {
  const std::vector<const InputFile*> bound = files_by_input(model, files);
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < bound.size(); ++i) {
    const InputFile& file = *bound[i];
    const Bytes bytes = map_input(file);
    tensors.push_back(with_context(file.name, [&] { return read_npy(bytes); }));
    require_fit(*model.main().inputs()[i], file, tensors[i].type, stacked);
    if (stacked == Stacked::kNo) continue;
    const Dim &samples = tensors[i].type.shape[0], &first = tensors[0].type.shape[0];
    require(!samples.is(0), file.name, " holds no samples");
    require(samples.same_as(first), file.name, " holds ", samples, " samples, but ", bound[0]->name,
            " holds ", first);
  }
  return tensors;
}

}  // namespace oned
