#include "core/ops/recurrence.h"

#include <numeric>

#include "core/ops/decoding.h"

namespace oned {

StepLayout::StepLayout(const Dims& input, bool time_major)
    : steps(input.size() == 2 ? 1 : input[time_major ? 0 : 1]),
      batch(input[input.size() == 3 && time_major ? 1 : 0]),
      time_major(time_major) {}

Dim batch_of(const Inference& io, bool time_major) {
  const Shape& x = io.shape(0);
  require(x.rank() == 2 || x.rank() == 3, "the input has shape ", x, ", but needs rank 2 or 3");
  return x[x.rank() == 3 && time_major ? 1 : 0];
}

Shape with_depth(const Inference& io, const Dim& depth) {
  return io.shape(0).first(io.shape(0).rank() - 1) + Shape{depth};
}

void require_operand(Inference& io, int i, const Shape& shape, TypeSet types) {
  require(!io.shape(i).conflicts_with(shape), "input ", i, " has shape ", io.shape(i),
          ", but needs ", shape);
  io.supports_types(i, types);
}

void require_state(Inference& io, int i, const Dim& batch, const Dim& size, DType type) {
  require(!io.shape(i).elements().conflicts_with(batch * size), "the state in input ", i,
          " has shape ", io.shape(i), ", but needs ", Shape{batch, size});
  io.supports_types(i, {type});
}

void require_float_weights(Inference& io, int i, const Shape& shape) {
  require_operand(io, i, shape, kFloatOrQuantized | TypeSet{DType::kFloat16, DType::kInt4});
  const Quantization& q = io.input(i).quantization;
  io.supported_if(is_float(io.type(i)) || (!q.empty() && (!q.is_per_channel() || q.axis == 0)),
                  "input ", i, " needs one scale, or one for each row");
}

int64_t centred_dot(std::span<const int8_t> x, Affine of_x, std::span<const int8_t> weights) {
  int64_t sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += (x[i] - of_x.zero_point) * weights[i];
  return sum;
}

std::span<const float> reals_if_any(const Evaluation& io, int i) {
  if (i < 0 || !io.has_input(i)) return {};
  const TensorView tensor = io.input(i);
  if (!are_hybrid_weights(tensor.type())) return real_values(io, tensor);
  const std::span<const int32_t> integers = centred_values(io, tensor, true);
  const std::span<float> reals = io.scratch<float>(std::ssize(integers));
  for (size_t j = 0; j < reals.size(); ++j) {
    reals[j] = integers[j] * tensor.affine(j * tensor.dims()[0] / reals.size()).scale;
  }
  return reals;
}

FloatWeights::FloatWeights(const Evaluation& io, int i, bool asymmetric_inputs)
    : scheme_(asymmetric_inputs ? RowScheme::kAsymmetric : RowScheme::kSymmetric) {
  if (i < 0 || !io.has_input(i)) return;
  const TensorView weights = io.input(i);
  type_ = &weights.type();
  if (are_hybrid_weights(*type_) && weights.rank() == 2) {
    integers_ = centred_values(io, weights, true);
    quantized_row_ = io.scratch<int32_t>(weights.dims()[1]);
  } else {
    reals_ = reals_if_any(io, i);
  }
}

void FloatWeights::accumulate(std::span<const float> x, std::span<float> sums) const {
  if (type_ == nullptr) return;
  if (type_->shape.rank() == 1) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += reals_[i] * x[i];
  } else if (integers_.empty()) {
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += std::inner_product(x.begin(), x.end(), reals_.data() + i * x.size(), 0.F);
    }
  } else {
    const float scale = quantize_row(x, scheme_, quantized_row_);
    for (size_t i = 0; i < sums.size(); ++i) {
      const int64_t sum = std::inner_product(quantized_row_.begin(), quantized_row_.end(),
                                             &integers_[i * x.size()], int64_t{0});
      sums[i] += static_cast<float>(sum) * (scale * type_->quantization.affine(i).scale);
    }
  }
}

void Bidirectional::set_outputs(Inference& io, int auxiliary, const Dim& forward_size,
                                const Dim& backward_size) const {
  io.shape(0, 3);
  if (io.has_input(auxiliary)) require_operand(io, auxiliary, with_depth(io, Dim::unknown()));
  require(io.output_count() == (merge_outputs ? 1 : 2), "it has ", io.output_count(),
          " outputs, but merge_outputs is ", merge_outputs ? "on" : "off");
  io.set_output(0, io.type(0),
                with_depth(io, merge_outputs ? forward_size + backward_size : forward_size));
  if (!merge_outputs) io.set_output(1, io.type(0), with_depth(io, backward_size));
}

}  // namespace oned
