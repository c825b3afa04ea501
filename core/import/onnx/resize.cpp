#include "core/ops/resize.h"

#include <cmath>

#include "core/import/onnx/call.h"

namespace oned::onnx {
namespace {

/// How one axis is resampled.
struct Sampler {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  float cubic_a;
  bool excludes_outside;
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;

  double position(int64_t out) const {
    const double resized = scale * input, centred = (out + 0.5) / scale - 0.5;
    if (coordinates == "half_pixel") return centred;
    if (coordinates == "half_pixel_symmetric")
      return input / 2.0 * (1 - output / resized) + centred;
    if (coordinates == "pytorch_half_pixel") return output > 1 ? centred : 0;
    if (coordinates == "align_corners") return output > 1 ? out * (input - 1.0) / (output - 1) : 0;
    if (coordinates == "tf_half_pixel_for_nn") return (out + 0.5) / scale;
    require(coordinates == "asymmetric", "attribute coordinate_transformation_mode = ", coordinates,
            " is not supported");
    return out / scale;
  }

  int64_t inside(double index) const {
    return static_cast<int64_t>(std::clamp(index, 0.0, input - 1.0));
  }

  int64_t nearest(int64_t out) const {
    const double x = static_cast<float>(position(out));  // So that a tie is one.
    if (rounding == "floor" || rounding == "ceil")
      return inside(rounding == "floor" ? std::floor(x) : std::ceil(x));
    return inside(rounding == "round_prefer_ceil" ? std::floor(x + 0.5) : std::ceil(x - 0.5));
  }

  double weight(double distance) const {
    if (mode != "cubic") return 1 - distance;
    const double a = cubic_a, d = distance;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
  }
};

Value* resample(Emitter& e, Value* x, int axis, const Sampler& s) {
  const auto gathered = [&](const std::vector<int32_t>& sources) {
    return e.emit("GATHER", {x, e.constant(Tensor::of({s.output}, sources))}, {{"axis", axis}});
  };
  const int taps = s.mode == "nearest" ? 1 : s.mode == "cubic" ? 4 : 2;
  std::vector sources(taps, std::vector<int32_t>(s.output));
  std::vector weights(taps, std::vector<float>(s.output));
  for (int64_t out = 0; out < s.output; ++out) {
    const double position = s.position(out);
    double total = 0;
    for (int tap = 0; tap < taps; ++tap) {
      const double index = std::floor(position) + 1 + tap - (taps >> 1);
      sources[tap][out] = taps == 1 ? s.nearest(out) : s.inside(index);
      const bool counts = !s.excludes_outside || index == sources[tap][out];
      total += weights[tap][out] = counts ? s.weight(std::abs(position - index)) : 0;
    }
    for (int tap = 0; tap < taps; ++tap) weights[tap][out] /= total;
  }
  if (taps == 1) return gathered(sources[0]);
  Dims shape = Dims::filled(rank_of(x) - axis, 1);
  shape[0] = s.output;
  Value* sum = nullptr;
  for (int tap = 0; tap < taps; ++tap) {
    Value* term =
        e.emit("MUL", {gathered(sources[tap]), e.constant(Tensor::of(shape, weights[tap]))});
    sum = sum != nullptr ? e.emit("ADD", {sum, term}) : term;
  }
  return sum;
}

/// Whether circle's operator takes each output from the same place.
bool agrees(const ResizeImage& op, const Sampler& s) {
  for (int64_t out = 0; out < s.output; ++out) {
    if (s.mode == "nearest") {
      if (ResizeNearestNeighbor{op}.source(out, s.input, s.output) != s.nearest(out)) return false;
    } else {
      const auto source = ResizeBilinear{op}.source(out, s.input, s.output, DType::kFloat32);
      const double position = std::clamp(s.position(out), 0.0, s.input - 1.0);
      if (std::abs(source.lower + double{source.weight} - position) > 1e-6 * (1 + position))
        return false;
    }
  }
  return s.mode != "cubic" && s.output > 0;
}

Value* builtin(Emitter& e, Value* x, Value* size, const std::string& mode, const ResizeImage& op) {
  Value* y = e.emit(mode == "nearest" ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR",
                    {e.transpose(x, {0, 2, 3, 1}), size},
                    {{"align_corners", int64_t{op.align_corners}},
                     {"half_pixel_centers", int64_t{op.half_pixel_centers}}});
  return e.transpose(y, {0, 3, 1, 2});
}

/// Only for what circle's operators do at every size.
Value* resize_unknown_sizes(Emitter& e, Value* x, const Sampler& s,
                            const std::vector<float>& scales, Value* sizes) {
  constexpr const char* kAdvice = "this form needs known sizes; --input_shapes may give them";
  const bool is_nearest = s.mode == "nearest";
  const ResizeImage op{s.coordinates == "align_corners", s.coordinates == "half_pixel"};
  require(
      rank_of(x) == 4 && s.mode != "cubic" &&
          (is_nearest ? s.coordinates == "asymmetric" && s.rounding == "floor"
                      : op.align_corners || op.half_pixel_centers || s.coordinates == "asymmetric"),
      kAdvice);
  if (sizes != nullptr) {
    const auto wanted = e.elements_of(sizes), own = e.elements_of(e.sizes(x));
    const auto keeps = [&](int i) {
      return (*own)[i].number ? (*wanted)[i].number == (*own)[i].number
                              : (*wanted)[i].size.same_as((*own)[i].size);
    };
    require(wanted && wanted->size() == 4 && keeps(0) && keeps(1), kAdvice);
    return builtin(e, x, e.cast(e.slice(sizes, 0, 2), DType::kInt32), s.mode, op);
  }
  const auto is_whole = [](float scale) { return scale == std::floor(scale); };
  require(scales[0] == 1 && scales[1] == 1 && std::ranges::all_of(scales, is_whole), kAdvice);
  return builtin(e, x,
                 e.emit("MUL", {e.sizes(x, 2), e.integers(Dims(scales.begin() + 2, scales.end()))}),
                 s.mode, op);
}

Sampler read_sampler(Call& c) {
  const bool is_old = c.opset < 11;
  c.only("antialias", 0);
  c.pass_over("extrapolation_value");  // It belongs to a mode that is refused.
  require(c.text("keep_aspect_ratio_policy", "stretch") == "stretch",
          "attribute keep_aspect_ratio_policy is not supported");
  return {c.text("mode", "nearest"),
          c.text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"),
          c.text("nearest_mode", is_old ? "floor" : "round_prefer_floor"),
          c.real("cubic_coeff_a", -0.75F), c.integer("exclude_outside", 0) != 0};
}

/// One for each axis, or none if the node gives sizes.
std::vector<float> read_scales(Call& c) {
  std::vector<float> scales;
  if (const SourceAttribute* listed = c.attribute("scales")) {
    scales = listed->reals;
  } else if (c.optional(3) == nullptr) {
    const Value* input = c.in(c.opset < 11 ? 1 : 2);
    require(input->is_constant() && input->dtype() == DType::kFloat32,
            "its scales must be constant");
    scales.assign(input->data->as<float>().begin(), input->data->as<float>().end());
  } else {
    return {};
  }
  const auto is_sound = [](float scale) { return 0 < scale && scale < 1e6; };
  require(std::ssize(scales) == rank_of(c.in()) && std::ranges::all_of(scales, is_sound),
          "its scales cannot be ", join(scales));
  return scales;
}

Values resize(Call& c, Emitter& e) {
  Value *x = c.in(), *sizes = c.optional(3);
  const Sampler common = read_sampler(c);
  require(is_float(x->dtype()) || common.mode == "nearest", x->dtype(),
          " is only supported in mode nearest");
  const std::vector<float> scales = read_scales(c);
  require(common.mode != "nearest" || c.opset >= 11 ||
              std::ranges::none_of(scales, [](float s) { return s < 1; }),
          "before operator set 11, it is undefined which element is the nearest when shrinking");
  std::map<int, Sampler> changes;
  for (int axis = 0; axis < rank_of(x); ++axis) {
    if (!scales.empty() && scales[axis] == 1) continue;
    if (!x->shape()[axis].is_known() || (sizes && !sizes->is_constant()))
      return {resize_unknown_sizes(e, x, common, scales, sizes)};
    Sampler s = common;
    s.input = size_of(x, axis);
    require(s.input > 0 && (!sizes || sizes->type.elements() == rank_of(x)), "it cannot resize ",
            x->shape());
    s.output = sizes ? (*c.constant(3))[axis]
                     : static_cast<int64_t>(scales[axis] * static_cast<float>(s.input));
    require(0 <= s.output && s.output <= 1 << 24, "it cannot resize to ", s.output);
    s.scale = sizes ? static_cast<double>(s.output) / s.input : scales[axis];
    if (s.scale != 1) changes[axis] = s;
  }
  if (rank_of(x) == 4 && changes.size() == 2 && changes.begin()->first == 2) {
    for (const ResizeImage op : {ResizeImage{}, {true, false}, {false, true}}) {
      if (!agrees(op, changes[2]) || !agrees(op, changes[3])) continue;
      return {builtin(e, x, e.integers({changes[2].output, changes[3].output}), common.mode, op)};
    }
  }
  for (const auto& [axis, sampler] : changes) x = resample(e, x, axis, sampler);
  return {x};
}

constexpr Lowering kLowerings[] = {
    {"Resize", resize,
     "constant scales; no antialias, axes, crop or aspect policy. Of unknown sizes, only images, "
     "by circle's own modes"},
    {"Upsample", resize, "as Resize"},
};

}  // namespace

std::span<const Lowering> resize_lowerings() { return kLowerings; }

}  // namespace oned::onnx
