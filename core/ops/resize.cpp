#include "core/ops/resize.h"

#include <cmath>

#include "core/ops/copying.h"
#include "core/ops/integer_math.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

/// How many inputs go with how many outputs.
std::pair<int64_t, int64_t> ratio(const ResizeImage& op, int64_t input, int64_t output) {
  const int64_t shorter_by = op.align_corners && output > 1 ? 1 : 0;
  return {input - shorter_by, output - shorter_by};
}

float scaled_centre(const ResizeImage& op, int64_t out, int64_t input, int64_t output) {
  const auto [inputs, outputs] = ratio(op, input, output);
  const float scale = static_cast<float>(inputs) / static_cast<float>(outputs);
  return (static_cast<float>(out) + (op.half_pixel_centers ? 0.5F : 0)) * scale;
}

void infer_resize(Inference& io) {
  const Shape& input = io.shape(0, 4);
  require_integers(io, 1, {2});
  const Shape size = listed_shape(io, 1);
  Shape output = {input[0], Dim::unknown(), Dim::unknown(), input[3]};
  for (int axis = 1; axis <= size.rank(); ++axis) {
    output[axis] = size[axis - 1];
    require(!input[axis].is(0) && !output[axis].is(0), "cannot resize ", input, " to ", size);
  }
  io.set_output(0, io.type(0), std::move(output));
}

}  // namespace

ResizeBilinear::Source ResizeBilinear::source(int64_t out, int64_t input, int64_t output,
                                              DType type) const {
  double position = scaled_centre(*this, out, input, output) - (half_pixel_centers ? 0.5F : 0);
  if (type == DType::kInt8 || type == DType::kInt16) {
    constexpr int64_t kOne = 1024;
    const auto [inputs, outputs] = ratio(*this, input, output);
    const int64_t scale = (kOne * inputs + outputs / 2) / outputs;
    position = static_cast<double>(out * scale + (half_pixel_centers ? scale / 2 - kOne / 2 : 0));
    position /= kOne;
  }
  position = std::clamp(position, 0.0, static_cast<double>(input - 1));
  const double lower = std::floor(position);
  return {static_cast<int64_t>(lower), static_cast<int64_t>(std::ceil(position)),
          static_cast<float>(position - lower)};
}

static void infer(const ResizeBilinear& op, Inference& io) {
  require(!op.align_corners || !op.half_pixel_centers,
          "align_corners and half_pixel_centers exclude each other");
  infer_resize(io);
}

static void eval(const ResizeBilinear& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const Dims from = input.dims(), to = io.output().dims();
  const bool rescales = needs_rescaling(input.type(), io.output().type());
  visit_type<float, int8_t, uint8_t, int16_t>(input.dtype(), [&]<class T>(T) {
    T* out = io.output().as<T>().data();
    for (int64_t pixel = 0; pixel < to[0] * to[1] * to[2]; ++pixel) {
      const T* image = input.as<T>().data() + pixel / (to[1] * to[2]) * from.from(1).product();
      const auto y = op.source(pixel / to[2] % to[1], from[1], to[1], input.dtype());
      const auto x = op.source(pixel % to[2], from[2], to[2], input.dtype());
      for (int64_t channel = 0; channel < to[3]; ++channel) {
        // Only in TFLite's own precision and order do ties in uint8 fall as they do there.
        using Real = std::conditional_t<std::is_same_v<T, uint8_t>, float, double>;
        const auto at = [&](int64_t row, int64_t column) -> Real {
          return image[(row * from[2] + column) * from[3] + channel];
        };
        const Real down = y.weight, right = x.weight, up = 1 - down, left = 1 - right;
        const Real value = at(y.lower, x.lower) * up * left + at(y.upper, x.lower) * down * left +
                           at(y.lower, x.upper) * up * right + at(y.upper, x.upper) * down * right;
        if constexpr (std::is_integral_v<T>) {
          *out++ = saturate<T>(rescales ? rescale(value, input.affine(), io.output().affine())
                                        : std::llround(value));
        } else {
          *out++ = static_cast<T>(value);
        }
      }
    }
  });
}

constinit const OpDef ResizeBilinear::def =
    define<ResizeBilinear, infer, eval>({.name = "RESIZE_BILINEAR",
                                         .options = "ResizeBilinearOptions",
                                         .inputs = 2,
                                         .types = kFloatOrQuantized});

int64_t ResizeNearestNeighbor::source(int64_t out, int64_t input, int64_t output) const {
  const float position = scaled_centre(*this, out, input, output);
  return std::min(static_cast<int64_t>(align_corners ? std::round(position) : position), input - 1);
}

static void infer(const ResizeNearestNeighbor&, Inference& io) { infer_resize(io); }

static void eval(const ResizeNearestNeighbor& op, Evaluation& io) {
  const Dims from = io.input(0).dims(), to = io.output().dims();
  const ElementCopier copy(io.input(0), io.output());
  for (int64_t pixel = 0; pixel < to[0] * to[1] * to[2]; ++pixel) {
    const int64_t y = op.source(pixel / to[2] % to[1], from[1], to[1]);
    const int64_t x = op.source(pixel % to[2], from[2], to[2]);
    copy(((pixel / (to[1] * to[2]) * from[1] + y) * from[2] + x) * to[3], pixel * to[3], to[3]);
  }
}

constinit const OpDef ResizeNearestNeighbor::def =
    define<ResizeNearestNeighbor, infer, eval>({.name = "RESIZE_NEAREST_NEIGHBOR",
                                                .options = "ResizeNearestNeighborOptions",
                                                .inputs = 2,
                                                .kind = OpKind::kMovesData});

}  // namespace oned
