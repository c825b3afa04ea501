#include "core/ops/cropping.h"

#include <cmath>

#include "core/ops/elements.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

/// A place between two pixels of an axis.
struct Sample {
  int64_t lower;
  int64_t upper;
  float weight;
};

/// Where output `index` of `count` lies between the corners `from` and `to`, unless it is outside.
std::optional<Sample> sample(bool is_nearest, float from, float to, int64_t index, int64_t count,
                             int64_t length) {
  const auto last = static_cast<float>(length - 1);
  const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
  float place =
      count > 1 ? from * last + static_cast<float>(index) * step : 0.5F * (from + to) * last;
  const bool is_inside = 0 <= place && place <= last;  // False for NaN.
  if (!is_inside) return std::nullopt;
  if (is_nearest) place = std::round(place);
  const auto pixel = [&](float whole) { return std::min(static_cast<int64_t>(whole), length - 1); };
  return Sample{pixel(std::floor(place)), pixel(std::ceil(place)), place - std::floor(place)};
}

}  // namespace

static void infer(const CropAndResize& op, Inference& io) {
  require(op.method == "bilinear" || op.method == "nearest", "method cannot be ", op.method);
  io.require_same_type(0, 1);
  require_integers(io, 2);
  require_integers(io, 3, {2});
  const Shape boxes = unify(io.shape(1, 2), {io.shape(2, 1)[0], 4});
  const Shape area = unify(listed_shape(io, 3), Shape::unknown(2));
  io.set_output(0, io.type(0), boxes.first(1) + area + io.shape(0, 4).from(3));
}

static void eval(const CropAndResize& op, Evaluation& io) {
  const Dims in = io.input(0).dims(), out = io.output().dims();
  const bool is_nearest = op.method == "nearest";
  float* result = io.output().as<float>().data();
  for (int64_t box = 0; box < out[0]; ++box) {
    const float* corners = &io.input(1).as<float>()[box * 4];
    const float* image =
        io.input(0).as<float>().data() + index_at(io.input(2), box, in[0]) * in.from(1).product();
    for (int64_t pixel = 0; pixel < out[1] * out[2]; ++pixel) {
      const auto y = sample(is_nearest, corners[0], corners[2], pixel / out[2], out[1], in[1]);
      const auto x = sample(is_nearest, corners[1], corners[3], pixel % out[2], out[2], in[2]);
      for (int64_t channel = 0; channel < out[3]; ++channel) {
        const auto in_row = [&](int64_t row) {
          const float* pixels = image + row * in[2] * in[3] + channel;
          const float left = pixels[x->lower * in[3]];
          return left + (pixels[x->upper * in[3]] - left) * x->weight;
        };
        *result++ = x && y ? in_row(y->lower) + (in_row(y->upper) - in_row(y->lower)) * y->weight
                           : op.extrapolation_value;
      }
    }
  }
}

constinit const OpDef CropAndResize::def = define<CropAndResize, infer, eval>(
    {.name = "CropAndResize", .inputs = 4, .types = kFloat32Only, .custom = Custom::kMap});

}  // namespace oned
