#include <cmath>
#include <numeric>

#include "core/ir/evaluation.h"
#include "core/ops/extensions.h"
#include "core/ops/operands.h"

namespace oned {

// The extension operators that work on points and boxes of images.

namespace {

/// The pixels along one axis that a point reads.
struct Taps {
  int count = 0;
  std::array<int64_t, 4> places{};
  std::array<float, 4> weights{};

  void add(int64_t place, float weight) {
    places[count] = place;
    weights[count++] = weight;
  }
};

float reflected(float x, float low, float high) {
  if (high <= low) return low;
  const float range = high - low, folded = std::fmod(std::abs(x - low), 2 * range);
  return low + (folded > range ? 2 * range - folded : folded);
}

float cubic_weight(float distance) {
  constexpr float kA = -0.75F;
  const float d = distance;
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1
                : ((kA * d - 5 * kA) * d + 8 * kA) * d - 4 * kA;
}

Taps taps_at(const GridSample& op, float point, int64_t size) {
  const auto last = static_cast<float>(size - 1);
  const float x = op.in_pixels       ? point
                  : op.align_corners ? (point + 1) / 2 * last
                                     : ((point + 1) * (last + 1) - 1) / 2;
  const float margin = op.align_corners ? 0 : 0.5F;
  const int count = op.mode == GridSample::kCubic ? 4 : op.mode + 1;
  Taps taps;
  if (!std::isfinite(x) || size == 0) return taps;
  for (int tap = 0; tap < count; ++tap) {
    const int step = tap + 1 - count / 2;
    float place = count == 1 ? std::nearbyint(x) : std::floor(x) + static_cast<float>(step);
    const float distance = std::abs(x - std::floor(x) - static_cast<float>(step));
    if (op.outside == GridSample::kZeros && (place < 0 || place > last)) continue;
    if (op.outside == GridSample::kReflection)
      place = std::nearbyint(reflected(place, -margin, last + margin));
    taps.add(std::min(static_cast<int64_t>(std::clamp(place, 0.F, last)), size - 1),
             count == 1   ? 1
             : count == 2 ? 1 - distance
                          : cubic_weight(distance));
  }
  return taps;
}

/// Calls `visit(pixel, weight)` for each combination of the axes' taps.
template <class Visit>
void for_each_tap(std::span<const Taps> axes, const Dims& sizes, const Visit& visit) {
  int64_t combinations = 1;
  for (const Taps& taps : axes) combinations *= taps.count;
  for (int64_t number = 0; number < combinations; ++number) {
    int64_t pixel = 0, rest = number;
    float weight = 1;
    for (int axis = 0; axis < sizes.size(); rest /= axes[axis++].count) {
      pixel = pixel * sizes[axis] + axes[axis].places[rest % axes[axis].count];
      weight *= axes[axis].weights[rest % axes[axis].count];
    }
    visit(pixel, weight);
  }
}

void infer(const GridSample& op, Inference& io) {
  const Shape &image = io.shape(0), &points = io.shape(1);
  io.require_same_type(0, 1);
  io.supported_if(std::min(op.mode, op.outside) >= 0 && std::max(op.mode, op.outside) <= 2,
                  "its mode is unknown");
  require(
      image.rank() >= 3 && points.rank() >= 2 && !points.back().conflicts_with(image.rank() - 2),
      "points ", points, " do not fit an image of ", image);
  io.set_output(0, io.type(0),
                Shape{unify(image[0], points[0])} + points.first(points.rank() - 1).from(1) +
                    Shape{image.back()});
}

void eval(const GridSample& op, Evaluation& io) {
  const Dims image = io.input(0).dims(), sizes = image.first(image.size() - 1).from(1);
  const std::span<const float> coordinates = io.input(1).as<float>();
  const int64_t channels = image.back(), points = std::ssize(coordinates) / sizes.size();
  const std::span<Taps> axes = io.scratch<Taps>(sizes.size());
  for (int64_t point = 0; point < points; ++point) {
    for (int axis = 0; axis < sizes.size(); ++axis)
      axes[axis] = taps_at(op, coordinates[(point + 1) * sizes.size() - 1 - axis], sizes[axis]);
    const float* source =
        io.input(0).as<float>().data() + point / (points / image[0]) * sizes.product() * channels;
    const std::span<float> out = io.output().as<float>().subspan(point * channels, channels);
    std::ranges::fill(out, 0);
    for_each_tap(axes, sizes, [&](int64_t pixel, float weight) {
      for (int64_t i = 0; i < channels; ++i) out[i] += weight * source[pixel * channels + i];
    });
  }
}

/// One axis of a box, cut into bins.
class Bins {
 public:
  Bins(const RoiAlign& op, float from, float to, int64_t bins, int64_t size) : size_(size) {
    const float offset = op.half_pixel ? 0.5F : 0;
    start_ = from * op.scale - offset;
    const float length = to * op.scale - offset - start_;
    step_ = (op.half_pixel ? length : std::max(length, 1.F)) / static_cast<float>(bins);
    const float wanted = op.samples > 0 ? static_cast<float>(op.samples) : std::ceil(step_);
    require(wanted <= kMaxSamples, "a box needs more than ", kMaxSamples, " samples across a bin");
    samples = static_cast<int64_t>(std::max(wanted, 0.F));
  }

  int64_t samples;

  Taps taps(int64_t bin, int64_t sample) const {
    const float x = start_ + static_cast<float>(bin) * step_ +
                    (static_cast<float>(sample) + 0.5F) * step_ / static_cast<float>(samples);
    Taps taps;
    if (!(-1 <= x && x <= static_cast<float>(size_)) || size_ == 0) return taps;
    const float inside = std::clamp(x, 0.F, static_cast<float>(size_ - 1));
    const int64_t lower = std::min(static_cast<int64_t>(inside), size_ - 1);
    taps.add(lower, 1 - (inside - static_cast<float>(lower)));
    taps.add(std::min(lower + 1, size_ - 1), inside - static_cast<float>(lower));
    return taps;
  }

 private:
  static constexpr float kMaxSamples = 4096;
  int64_t size_;
  float start_;
  float step_;
};

void infer(const RoiAlign& op, Inference& io) {
  const Shape &images = io.shape(0, 4), &boxes = io.shape(1, 2);
  io.require_same_type(0, 1);
  require_integers(io, 2, {boxes[0]});
  require(!boxes[1].conflicts_with(4) && op.height > 0 && op.width > 0,
          "its boxes or its bins are invalid");
  io.set_output(0, io.type(0), {boxes[0], op.height, op.width, images[3]});
}

/// As in ONNX, the maximum is that of the weighted pixels, and a sample outside counts as 0.
void pool_bin(const RoiAlign& op, const float* image, const Dims& sizes, const Bins& rows,
              const Bins& columns, int64_t bin, std::span<float> out) {
  const int64_t samples = rows.samples * columns.samples;
  std::ranges::fill(out, op.takes_max && samples > 0 ? -INFINITY : 0);
  for (int64_t sample = 0; sample < samples; ++sample) {
    const Taps axes[] = {rows.taps(bin / op.width, sample / columns.samples),
                         columns.taps(bin % op.width, sample % columns.samples)};
    if (op.takes_max && axes[0].count * axes[1].count == 0) {
      for (float& best : out) best = std::max(best, 0.F);
    }
    for_each_tap(axes, sizes, [&](int64_t pixel, float weight) {
      const float* x = image + pixel * std::ssize(out);
      for (size_t i = 0; i < out.size(); ++i)
        out[i] = op.takes_max ? std::max(out[i], weight * x[i]) : out[i] + weight * x[i];
    });
  }
  if (op.takes_max || samples == 0) return;
  for (float& sum : out) sum /= static_cast<float>(samples);
}

void eval(const RoiAlign& op, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const int64_t bins = int64_t{op.height} * op.width, channels = dims[3];
  for (int64_t box = 0, boxes = io.input(2).elements(); box < boxes; ++box) {
    const float* corners = &io.input(1).as<float>()[4 * box];
    const float* image = io.input(0).as<float>().data() +
                         index_at(io.input(2), box, dims[0]) * dims.from(1).product();
    const Bins rows(op, corners[1], corners[3], op.height, dims[1]),
        columns(op, corners[0], corners[2], op.width, dims[2]);
    for (int64_t bin = 0; bin < bins; ++bin)
      pool_bin(op, image, {dims[1], dims[2]}, rows, columns, bin,
               io.output().as<float>().subspan((box * bins + bin) * channels, channels));
  }
}

/// Intersection over union, of boxes given by any two opposite corners.
float overlap(const float* a, const float* b) {
  const auto shared = [&](int i) {
    return std::min(std::max(a[i], a[i + 2]), std::max(b[i], b[i + 2])) -
           std::max(std::min(a[i], a[i + 2]), std::min(b[i], b[i + 2]));
  };
  const auto area = [](const float* box) {
    return std::abs((box[2] - box[0]) * (box[3] - box[1]));
  };
  if (shared(0) <= 0 || shared(1) <= 0) return 0;
  return shared(0) * shared(1) / (area(a) + area(b) - shared(0) * shared(1));
}

void infer(const SuppressBoxes&, Inference& io) {
  const Shape& scores = io.shape(1, 3);
  require(!io.shape(0).conflicts_with({scores[0], scores[2], 4}), "boxes ", io.shape(0),
          " do not fit scores ", scores);
  for (const int i : {1, 2, 3}) io.require_same_type(0, i);
  for (const int i : {2, 3, 4}) require_one_element(io, i);
  require_integers(io, 4);
  io.set_output(0, DType::kInt32, scores);
}

void eval(const SuppressBoxes&, Evaluation& io) {
  const Dims dims = io.input(1).dims();
  const int64_t count = dims[2], most = integer_at(io.input(4), 0);
  const float most_overlap = io.input(2).as<float>()[0], least_score = io.input(3).as<float>()[0];
  for (int64_t row = 0; row < dims[0] * dims[1]; ++row) {
    const float* boxes = &io.input(0).as<float>()[row / dims[1] * count * 4];
    const float* scores = &io.input(1).as<float>()[row * count];
    const std::span<int32_t> out = io.output().as<int32_t>().subspan(row * count, count);
    int64_t candidates = 0, kept = 0;
    for (int32_t i = 0; i < count; ++i) {
      if (scores[i] > least_score) out[candidates++] = i;
    }
    std::ranges::sort(out.first(candidates), {},
                      [&](int32_t i) { return std::pair(-scores[i], i); });
    for (int64_t i = 0; i < candidates && kept < most; ++i) {
      const auto hides = [&](int64_t better) {
        return overlap(boxes + 4 * better, boxes + int64_t{4} * out[i]) > most_overlap;
      };
      if (std::ranges::none_of(out.first(kept), hides)) out[kept++] = out[i];
    }
    std::ranges::fill(out.subspan(kept), -1);
  }
}

template <class Op>
constexpr OpDef on_floats(std::string_view name, int inputs) {
  return define<Op, infer, eval>(
      {.name = name, .inputs = inputs, .types = kFloat32Only, .custom = Custom::kMap});
}

}  // namespace

constinit const OpDef GridSample::def = on_floats<GridSample>("OnedGridSample", 2);
constinit const OpDef RoiAlign::def = on_floats<RoiAlign>("OnedRoiAlign", 3);
constinit const OpDef SuppressBoxes::def = on_floats<SuppressBoxes>("OnedSuppressBoxes", 5);

}  // namespace oned
