#pragma once

#include <span>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/hybrid.h"

namespace oned {

// What the recurrent operators share.

/// The rows of an input [time, batch, depth] or [batch, time, depth], or of one step [batch,
/// depth].
struct StepLayout {
  StepLayout(const Dims& input, bool time_major);

  int64_t steps;
  int64_t batch;
  bool time_major;

  int64_t row(int64_t sample, int64_t step) const {
    return time_major ? step * batch + sample : sample * steps + step;
  }
};

/// The batch size of input 0, which must have one of those forms.
Dim batch_of(const Inference& io, bool time_major);

/// Input 0's shape with another last size.
Shape with_depth(const Inference& io, const Dim& depth);

/// Fails unless input `i` has this shape, and states the types that it may have.
void require_operand(Inference& io, int i, const Shape& shape, TypeSet types = kFloat32Only);
/// The same for any shape of [batch, size] elements, of one type.
void require_state(Inference& io, int i, const Dim& batch, const Dim& size, DType type);
/// The same for weights under float activations.
void require_float_weights(Inference& io, int i, const Shape& shape);

/// A variable, to update in place. Any other input is copied, and so only gives the first state.
template <class T>
std::span<T> state_in(const Evaluation& io, int i) {
  if (io.is_variable(i)) return io.variable(i).as<T>();
  const std::span<T> copy = io.scratch<T>(io.input(i).elements());
  std::ranges::copy(io.input(i).as<T>(), copy.begin());
  return copy;
}

/// Row `index` of a tensor's last axis.
template <class T, class View>
auto row_of(const View& tensor, int64_t index) {
  const int64_t length = tensor.dims().back();
  return tensor.template as<T>().subspan(index * length, length);
}

/// The sum of (x - its zero point) * weights.
int64_t centred_dot(std::span<const int8_t> x, Affine of_x, std::span<const int8_t> weights);

/// An input's real numbers; none if it is omitted.
std::span<const float> reals_if_any(const Evaluation& io, int i);

/// Weights under float activations: a float or hybrid matrix, a diagonal, or nothing if omitted.
class FloatWeights {
 public:
  FloatWeights() = default;
  FloatWeights(const Evaluation& io, int i, bool asymmetric_inputs);

  /// sums += weights . x
  void accumulate(std::span<const float> x, std::span<float> sums) const;

 private:
  const TensorType* type_ = nullptr;
  RowScheme scheme_ = RowScheme::kSymmetric;
  std::span<const float> reals_;
  std::span<const int32_t> integers_;
  std::span<int32_t> quantized_row_;
};

/// Where one direction of a layer reads its rows and writes its results.
struct Direction {
  bool is_backward = false;
  int input = 0;
  /// A second input with weights of its own, or -1.
  int auxiliary = -1;
  int output = 0;
  /// The results start at this place of the output's last axis.
  int64_t column = 0;
};

/// The attributes and the wiring of a layer that runs both ways.
struct Bidirectional {
  bool time_major = false;
  bool merge_outputs = false;

  /// `auxiliary` is the operator's second input. If it has no weights, it takes the place of input
  /// 0 for the backward direction.
  template <class Io>
  Direction forward(const Io& io, int auxiliary) const {
    return {.auxiliary =
                io.has_input(auxiliary + 1) || io.has_input(auxiliary + 2) ? auxiliary : -1};
  }
  template <class Io>
  Direction backward(const Io& io, int auxiliary, int64_t forward_size) const {
    const int weighted = forward(io, auxiliary).auxiliary;
    return {true, weighted < 0 && io.has_input(auxiliary) ? auxiliary : 0, weighted,
            merge_outputs ? 0 : 1, merge_outputs ? forward_size : 0};
  }
  void set_outputs(Inference& io, int auxiliary, const Dim& forward_size,
                   const Dim& backward_size) const;
};

/// Calls `step(sample, row)` in the order of a direction. It returns the row's results.
template <class T, class Step>
void run_direction(const Evaluation& io, bool time_major, const Direction& direction,
                   const Step& step) {
  const StepLayout sequence(io.input(0).dims(), time_major);
  for (int64_t sample = 0; sample < sequence.batch; ++sample) {
    for (int64_t i = 0; i < sequence.steps; ++i) {
      const int64_t row = sequence.row(sample, direction.is_backward ? sequence.steps - 1 - i : i);
      const std::span<const T> results = step(sample, row);
      std::ranges::copy(results,
                        row_of<T>(io.output(direction.output), row).begin() + direction.column);
    }
  }
}

}  // namespace oned
