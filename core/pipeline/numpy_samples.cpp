#include "core/pipeline/numpy_samples.h"

#include "core/base/names.h"
#include "core/formats/npy.h"
#include "core/formats/zip.h"

namespace oned {
namespace {

/// An array of all samples, and the shape of each.
struct Stack {
  Tensor array;
  Shape sample;
  int64_t count;

  Stack(Tensor all, const ValueInfo& input) : array(std::move(all)) {
    const Shape &given = array.type.shape, &wanted = input.type.shape;
    const auto check = [&](bool fits) {
      require(fits, "input '", input.name, "' takes ", input.type.dtype, wanted,
              ", but its array is ", array.type.dtype, given,
              "; the first axis must count the samples");
    };
    check(given.rank() > 0);
    count = given[0].value();
    sample = given.from(1);
    if (wanted.has_rank() && given.rank() == wanted.rank()) {
      const int64_t batch = wanted[0].value_or(1);
      check(batch > 0 && count % batch == 0);
      count /= batch;
      sample = Shape{batch} + sample;
    }
    check(!sample.conflicts_with(wanted));
  }

  Tensor operator[](int64_t index) const {
    const TensorType type{array.type.dtype, sample};
    return {type, array.data.slice(index * type.bytes(), type.bytes())};
  }
};

}  // namespace

NumpyInputs::NumpyInputs(const Graph& graph, const EntryPoint* entry) {
  if (entry != nullptr) entry_ = *entry;
  for (const Value* input : graph.inputs()) inputs_.push_back(*input);
}

std::optional<size_t> NumpyInputs::place_of(const std::string& key) const {
  for (size_t place = 0; place < inputs_.size(); ++place) {
    if (key == inputs_[place].name || key == concat("arr_", place)) return place;
  }
  return entry_ ? entry_->find_input(key) : std::nullopt;
}

std::vector<Tensor> NumpyInputs::arrays(const Bytes& file) const {
  if (!is_zip(file)) {
    Tensor array = read_npy(file);
    require(inputs_.size() == 1, "it holds one array, but the model has ", inputs_.size(),
            " inputs; save a .npz file with an array under each input's name");
    return {std::move(array)};
  }
  const NpzFile archive(file);
  const std::vector<std::string> keys = archive.keys();
  if (keys.size() == 1 && inputs_.size() == 1) return {archive.read(keys[0])};
  std::vector<std::optional<std::string>> bound(inputs_.size());
  for (const std::string& key : keys) {
    const std::optional<size_t> place = place_of(key);
    if (!place) continue;
    if (bound[*place])
      fail("its arrays '", *bound[*place], "' and '", key, "' are both for input '",
           inputs_[*place].name, "'");
    bound[*place] = key;
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    require(bound[i].has_value(), "it has no array for input '", inputs_[i].name,
            "'; its keys are ", first_names(keys));
    tensors.push_back(archive.read(*bound[i]));
  }
  return tensors;
}

Samples NumpyInputs::stacked(const Bytes& file, const std::string& name) const {
  std::vector<Stack> stacks;
  for (Tensor& array : arrays(file)) {
    const ValueInfo& input = inputs_[stacks.size()];
    const int64_t count = stacks.emplace_back(std::move(array), input).count;
    require(count == stacks[0].count, "it has ", count, " samples for input '", input.name,
            "', but ", stacks[0].count, " for '", inputs_[0].name, "'");
  }
  // Samples without elements could claim any number.
  const auto has_elements = [](const Stack& stack) { return !stack.array.data.empty(); };
  const int64_t count = std::ranges::any_of(stacks, has_elements) ? stacks[0].count : 0;
  Samples samples;
  for (int64_t i = 0; i < count; ++i) samples.names.push_back(concat("sample ", i, " of ", name));
  samples.read = [stacks](int64_t sample) {
    std::vector<Tensor> tensors(stacks.size());
    std::ranges::transform(stacks, tensors.begin(),
                           [&](const Stack& stack) { return stack[sample]; });
    return tensors;
  };
  return samples;
}

Tensor with_batch_axis(Tensor array, const ValueInfo& input) {
  const Shape& wanted = input.type.shape;
  Shape& given = array.type.shape;
  if (wanted.has_rank() && given.rank() + 1 == wanted.rank() &&
      !(Shape{1} + given).conflicts_with(wanted)) {
    given = Shape{1} + given;
  }
  return array;
}

}  // namespace oned
