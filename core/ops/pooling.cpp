#include "core/ops/pooling.h"

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"

namespace oned {

Window Pool2D::window(const Dims& input) const {
  return {WindowAxis::of(padding, input[1], filter_height, stride_h),
          WindowAxis::of(padding, input[2], filter_width, stride_w)};
}

template <class Op>
static void infer(const Op& op, Inference& io) {
  const Shape& x = io.shape(0, 4);
  require(op.filter_height > 0 && op.filter_width > 0, "the window is empty");
  supports_float_or_quantized(io, 0);
  supports_activation(io, op.activation);
  io.set_output(0, io.type(0),
                {x[0], window_output(op.padding, x[1], op.filter_height, op.stride_h),
                 window_output(op.padding, x[2], op.filter_width, op.stride_w), x[3]});
}

template <class Op, class T>
static void pool(const Op& op, const TensorView& input, const MutableTensorView& output) {
  constexpr bool kIsMax = std::is_same_v<Op, MaxPool2D>, kIsL2 = std::is_same_v<Op, L2Pool2D>;
  using Sum = std::conditional_t<std::is_floating_point_v<T>, float, double>;
  const Dims in = input.dims();
  const Window window = op.window(in);
  T* out = output.as<T>().data();
  window.for_each_output(in[0], [&](int64_t image, int64_t y, int64_t x) {
    for (int64_t channel = 0; channel < in[3]; ++channel) {
      const T* first = input.as<T>().data() + image * in[1] * in[2] * in[3] + channel;
      Sum result = kIsMax ? -std::numeric_limits<Sum>::infinity() : 0, count = 0;
      window.for_each_tap(y, x, [&](int64_t, int64_t pixel) {
        const Sum value = first[pixel * in[3]];
        result = kIsMax ? std::max(result, value) : result + (kIsL2 ? value * value : value);
        ++count;
      });
      if (!kIsMax) result /= count;
      if (kIsL2) result = std::sqrt(result);
      if constexpr (std::is_floating_point_v<T>) {
        *out++ = activate(op.activation, result);
      } else if (!is_clamp(op.activation)) {
        const double real = (result - input.affine().zero_point) * input.affine().scale;
        *out++ = quantize<T>(activate(op.activation, static_cast<float>(real)), output.affine());
      } else {
        const auto [min, max] = clamp_range(op.activation, output.type());
        const Affine from = input.affine(), to = output.affine();
        *out++ =
            std::clamp(from == to ? round_to_int32(result) : rescale(result, from, to), min, max);
      }
    }
  });
}

template <class Op>
static void eval(const Op& op, Evaluation& io) {
  visit_type<float, int8_t, uint8_t, int16_t>(
      io.input(0).dtype(), [&]<class T>(T) { pool<Op, T>(op, io.input(0), io.output()); });
}

constinit const OpDef AveragePool2D::def = define<AveragePool2D, infer, eval>(
    {.name = "AVERAGE_POOL_2D", .options = "Pool2DOptions", .types = kFloatOrQuantized});
constinit const OpDef MaxPool2D::def = define<MaxPool2D, infer, eval>(
    {.name = "MAX_POOL_2D", .options = "Pool2DOptions", .types = kFloatOrQuantized});

static void eval_l2(const L2Pool2D& op, Evaluation& io) {
  pool<L2Pool2D, float>(op, io.input(0), io.output());
}

constinit const OpDef L2Pool2D::def = define<L2Pool2D, infer, eval_l2>(
    {.name = "L2_POOL_2D", .options = "Pool2DOptions", .types = kFloat32Only});

}  // namespace oned
