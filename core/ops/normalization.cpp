#include "core/ops/normalization.h"

#include <cmath>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/decoding.h"
#include "core/ops/elements.h"
#include "core/ops/strided_offset.h"

namespace oned {
namespace {

void require_per_channel(Inference& io, int i, const Dim& channels) {
  const Dim count = io.shape(i).elements();
  require(count.is(1) || !count.conflicts_with(channels), "input ", i, " has shape ", io.shape(i),
          ", but there are ", channels, " channels");
  io.supports_types(i, kRealTypes | kIndexTypes);
}

double of_channel(const Evaluation& io, int i, int64_t channel) {
  const TensorView values = io.input(i);
  return real_at(values, values.elements() == 1 ? 0 : channel);
}

void infer_like_input(Inference& io) {
  require(io.shape(0).rank() > 0, "the input is a scalar");
  supports_reals(io, 0);
  io.set_output(0, io.type(0), io.shape(0));
}

/// Writes `scaled(x, place in the row, the row's sum of squares)`.
template <class Scaled>
void scale_rows(const Evaluation& io, const Scaled& scaled) {
  const TensorView input = io.input(0);
  const int64_t length = input.dims().back(), elements = input.elements();
  for (int64_t first = 0; first < elements; first += length) {
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += std::pow(real_at(input, first + i), 2);
    for (int64_t i = 0; i < length; ++i) {
      set_real(io.output(), first + i, scaled(real_at(input, first + i), i, squares));
    }
  }
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

/// One channel's elements in the outer indices [first, end) of input 0.
struct ChannelSlab {
  AxisSplit split;
  int64_t channel;
  int64_t first;
  int64_t end;

  int64_t count() const { return (end - first) * split.inner; }
  int64_t index(int64_t i) const {
    return ((first + i / split.inner) * split.length + channel) * split.inner + i % split.inner;
  }
  Moments moments(const TensorView& input) const {
    Moments of;
    for (int64_t i = 0; i < count(); ++i) of.mean += real_at(input, index(i));
    of.mean /= count();
    for (int64_t i = 0; i < count(); ++i) {
      of.variance += std::pow(real_at(input, index(i)) - of.mean, 2) / count();
    }
    return of;
  }
  /// Inputs 1 and 2 give the new deviation and mean.
  void standardize(const Evaluation& io, Moments of, float epsilon, Activation activation) const {
    const double factor = of_channel(io, 1, channel) / std::sqrt(of.variance + epsilon);
    const double offset = of_channel(io, 2, channel);
    for (int64_t i = 0; i < count(); ++i) {
      const double y = (real_at(io.input(0), index(i)) - of.mean) * factor + offset;
      set_real(io.output(), index(i), activate(activation, static_cast<float>(y)));
    }
  }
};

}  // namespace

static void infer(const L2Normalization&, Inference& io) { infer_like_input(io); }

static void eval(const L2Normalization& op, Evaluation& io) {
  scale_rows(io, [&](float x, int64_t, double squares) {
    const double length = std::max<double>(std::sqrt(squares), L2Normalization::kLeastLength);
    return activate(op.activation, static_cast<float>(x / length));
  });
}

constinit const OpDef L2Normalization::def = define<L2Normalization, infer, eval>(
    {.name = "L2_NORMALIZATION", .options = "L2NormOptions", .types = kFloatOrQuantized});

static void infer(const LocalResponseNormalization& op, Inference& io) {
  require(op.radius >= 0, "the radius is ", op.radius);
  infer_like_input(io);
}

static void eval(const LocalResponseNormalization& op, Evaluation& io) {
  const std::span<const float> input = real_values(io, io.input(0));
  const int64_t length = io.input(0).dims().back();
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const int64_t row = i - i % length, end = std::min(i + op.radius + 1, row + length);
    double squares = 0;
    for (int64_t j = std::max(i - op.radius, row); j < end; ++j) squares += std::pow(input[j], 2);
    set_real(io.output(), i, input[i] * std::pow(op.bias + op.alpha * squares, -op.beta));
  }
}

constinit const OpDef LocalResponseNormalization::def =
    define<LocalResponseNormalization, infer, eval>({.name = "LOCAL_RESPONSE_NORMALIZATION",
                                                     .options = "LocalResponseNormalizationOptions",
                                                     .types = kFloatOrQuantized});

static void infer(const InstanceNorm&, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() == 3 || x.rank() == 4, "the input has shape ", x, ", but needs rank 3 or 4");
  for (const int i : {1, 2}) require_per_channel(io, i, x[InstanceNorm::channel_axis(x.rank())]);
  infer_like_input(io);
}

static void eval(const InstanceNorm& op, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const AxisSplit split = split_at(dims, InstanceNorm::channel_axis(dims.size()));
  const int64_t per_sample = split.outer / dims[0];
  for (int64_t first = 0; first < split.outer; first += per_sample) {
    for (int64_t channel = 0; channel < split.length; ++channel) {
      const ChannelSlab slab{split, channel, first, first + per_sample};
      slab.standardize(io, slab.moments(io.input(0)), op.epsilon, op.activation);
    }
  }
}

constinit const OpDef InstanceNorm::def = define<InstanceNorm, infer, eval>(
    {.name = "INSTANCE_NORM", .options = "InstanceNormOptions", .inputs = 3, .types = kRealTypes});

static void infer(const RmsNorm&, Inference& io) {
  infer_like_input(io);
  require_per_channel(io, 1, io.shape(0).back());
}

static void eval(const RmsNorm& op, Evaluation& io) {
  const int64_t length = io.input(0).dims().back();
  scale_rows(io, [&](float x, int64_t i, double squares) {
    return static_cast<float>(x / std::sqrt(squares / length + op.epsilon) * of_channel(io, 1, i));
  });
}

constinit const OpDef RmsNorm::def = define<RmsNorm, infer, eval>(
    {.name = "RMS_NORM", .options = "RmsNormOptions", .inputs = 2, .types = kRealTypes});

constexpr int kLastStatistic = 4;

static void infer(const FusedBatchNormV3& op, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() == std::ssize(op.data_format) && x.rank() > 1, "shape ", x, " is not ",
          op.data_format);
  const Dim channels = x[op.channel_axis(x.rank())];
  for (int i = 1; i < (op.is_training ? 3 : 5); ++i) require_per_channel(io, i, channels);
  infer_like_input(io);
  for (int i = 1; i < io.output_count(); ++i) {
    io.set_output(i, DType::kFloat32, i <= kLastStatistic ? Shape{channels} : Shape());
  }
}

static void eval(const FusedBatchNormV3& op, Evaluation& io) {
  const AxisSplit split = split_at(io.input(0).dims(), op.channel_axis(io.input(0).rank()));
  for (int64_t channel = 0; channel < split.length; ++channel) {
    const ChannelSlab slab{split, channel, 0, split.outer};
    const Moments of = op.is_training
                           ? slab.moments(io.input(0))
                           : Moments{of_channel(io, 3, channel), of_channel(io, 4, channel)};
    slab.standardize(io, of, op.epsilon, Activation::kNone);
    const double unbiased = op.is_training && slab.count() > 1 ? 1 + 1.0 / (slab.count() - 1) : 1;
    const double statistics[] = {of.mean, of.variance * unbiased, of.mean, of.variance};
    for (int i = 1; i < io.output_count() && i <= kLastStatistic; ++i) {
      set_number(io.output(i), channel, statistics[i - 1]);
    }
  }
  if (io.output_count() > kLastStatistic + 1) set_number(io.output(kLastStatistic + 1), 0, 0);
}

constinit const OpDef FusedBatchNormV3::def =
    define<FusedBatchNormV3, infer, eval>({.name = "FusedBatchNormV3",
                                           .inputs = {3, 5},
                                           .outputs = {1, 6},
                                           .types = kFloat32Only,
                                           .custom = Custom::kMap});

}  // namespace oned
