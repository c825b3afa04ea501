#include "core/ops/unpooling.h"

#include "core/ops/copying.h"

namespace oned {

Pool2D IndexedPool::as_pool() const {
  require(filter_height > 0 && filter_width > 0, "the window is empty");
  require(stride_h > 0 && stride_w > 0, "a stride is below 1");
  return {
      padding_in_c_struct(padding), stride_w, stride_h, filter_width, filter_height, activation};
}

static void infer(const MaxPoolingWithArgmax2D& op, Inference& io) {
  const Shape& x = io.shape(0, 4);
  const Padding padding = op.as_pool().padding;
  const Shape output = {x[0], window_output(padding, x[1], op.filter_height, op.stride_h),
                        window_output(padding, x[2], op.filter_width, op.stride_w), x[3]};
  io.set_output(0, io.type(0), output);
  io.set_output(1, DType::kFloat32, output);
}

static void eval(const MaxPoolingWithArgmax2D& op, Evaluation& io) {
  const Dims in = io.input(0).dims();
  const Window window = op.as_pool().window(in);
  const std::span<const float> input = io.input(0).as<float>();
  float *maxima = io.output(0).as<float>().data(), *indices = io.output(1).as<float>().data();
  window.for_each_output(in[0], [&](int64_t image, int64_t y, int64_t x) {
    for (int64_t channel = 0; channel < in[3]; ++channel) {
      int64_t best_tap = -1;
      float best = 0;
      window.for_each_tap(y, x, [&](int64_t tap, int64_t pixel) {
        const float value = input[(image * in[1] * in[2] + pixel) * in[3] + channel];
        if (best_tap >= 0 && !(value > best)) return;
        best = value;
        best_tap = tap;
      });
      *maxima++ = activate(op.activation, best);
      *indices++ = static_cast<float>(best_tap) + 0.1F;  // MediaPipe's margin for truncating.
    }
  });
}

constinit const OpDef MaxPoolingWithArgmax2D::def =
    define<MaxPoolingWithArgmax2D, infer, eval>({.name = "MaxPoolingWithArgmax2D",
                                                 .outputs = 2,
                                                 .types = kFloat32Only,
                                                 .custom = Custom::kWords});

static void infer(const MaxUnpooling2D& op, Inference& io) {
  const Pool2D pool = op.as_pool();
  io.require_same_type(0, 1);
  const Shape x = unify(io.shape(0, 4), io.shape(1));
  io.set_output(0, io.type(0), {x[0], x[1] * pool.filter_height, x[2] * pool.filter_width, x[3]});
}

static void eval(const MaxUnpooling2D& op, Evaluation& io) {
  const Dims in = io.input(0).dims(), out = io.output().dims();
  const auto axis = [&](int i, int64_t taps, int64_t stride) {
    const int64_t excess = std::max<int64_t>((in[i] - 1) * stride + taps - out[i], 0);
    return WindowAxis{out[i], in[i], taps, stride, 1, excess / 2};
  };
  const Window window{axis(1, op.filter_height, op.stride_h),
                      axis(2, op.filter_width, op.stride_w)};
  const int64_t taps = window.rows.taps * window.columns.taps;
  const float *maxima = io.input(0).as<float>().data(), *indices = io.input(1).as<float>().data();
  const std::span<float> result = io.output().as<float>();
  clear_bytes(io.output());
  window.for_each_output(in[0], [&](int64_t image, int64_t y, int64_t x) {
    for (int64_t channel = 0; channel < in[3]; ++channel) {
      const float maximum = *maxima++, index = *indices++;
      require(0 <= index && index < taps, "index ", index, " is outside [0, ", taps, ")");
      window.for_each_tap(y, x, [&](int64_t tap, int64_t pixel) {
        if (tap != static_cast<int64_t>(index)) return;
        result[(image * out[1] * out[2] + pixel) * out[3] + channel] = maximum;
      });
    }
  });
}

constinit const OpDef MaxUnpooling2D::def = define<MaxUnpooling2D, infer, eval>(
    {.name = "MaxUnpooling2D", .inputs = 2, .types = kFloat32Only, .custom = Custom::kWords});

}  // namespace oned
