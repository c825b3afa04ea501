#include "core/quantize/samples.h"

namespace oned {

Samples Samples::subset(const std::vector<int64_t>& indices) const {
  Samples part{.read = [all = read, indices](int64_t sample) { return all(indices[sample]); },
               .is_stream = is_stream};
  for (const int64_t index : indices) part.names.push_back(names[index]);
  return part;
}

Samples Samples::at_most(int64_t limit) const {
  std::vector<int64_t> indices(std::min(limit, count()));
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = is_stream ? i : i * count() / std::ssize(indices);
  }
  return subset(indices);
}

Samples random_samples(const Graph& graph) {
  std::vector<TensorType> types;
  for (const Value* input : graph.inputs()) {
    require(input->shape().has_rank(), "input '", input->name,
            "' has no known rank, so random data cannot be made for it");
    TensorType& type = types.emplace_back(TensorType{input->dtype()});
    for (const Dim& dim : input->shape()) type.shape.push_back(dim.value_or(1));
  }
  const auto read = [types](int64_t sample) {
    Random random(sample + 1);
    std::vector<Tensor> tensors;
    for (const TensorType& type : types) {
      const bool is_real = is_float(type.dtype);
      const double high = is_real ? 5 : is_integer(type.dtype) ? 100 : 1;
      tensors.push_back(random_tensor(type, random, is_real ? -high : 0, high));
    }
    return tensors;
  };
  return {{"random sample 0", "random sample 1", "random sample 2"}, read};
}

void require_fit(const Graph& graph, std::span<const TensorType> sample) {
  require(sample.size() == graph.inputs().size(), "it has ", sample.size(),
          " tensors, but the model has ", graph.inputs().size(), " inputs");
  for (size_t i = 0; i < sample.size(); ++i) {
    const Value& input = *graph.inputs()[i];
    const TensorType& found = sample[i];
    require(found.dtype == input.dtype() && !found.shape.conflicts_with(input.shape()), "input ", i,
            " '", input.name, "' takes ", input.dtype(), input.shape(), ", but the sample has ",
            found.dtype, found.shape);
  }
}

}  // namespace oned
