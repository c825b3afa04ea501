#include "core/ops/resize.h"

#include <cmath>

#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

// One set of formulas serves known and unknown sizes: for known ones they fold into tables.

struct Method {
  enum Mode { kNearest, kLinear, kCubic };
  enum Coordinates {
    kHalfPixel,
    kAsymmetric,
    kAlignCorners,
    kSymmetric,
    kPytorch,
    kTensorFlow,
    kCrop
  };
  enum Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil };

  explicit Method(Call& c)
      : mode(c.text("mode", "") == "bilinear" ? kLinear
                                              : c.choice("mode", {"nearest", "linear", "cubic"})),
        coordinates(c.opset < 11 ? kAsymmetric
                                 : c.choice("coordinate_transformation_mode",
                                            {"half_pixel", "asymmetric", "align_corners",
                                             "half_pixel_symmetric", "pytorch_half_pixel",
                                             "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding(
            c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        is_old(c.opset < 11),
        cubic_a(c.real("cubic_coeff_a", -0.75F)),
        outside(c.real("extrapolation_value", 0)),
        excludes_outside(c.integer("exclude_outside", 0) != 0),
        antialiases(c.integer("antialias", 0) != 0) {}

  int mode;
  int coordinates;
  int rounding;
  /// Then the nearest lies below when growing, and above when shrinking.
  bool is_old;
  float cubic_a;
  float outside;
  bool excludes_outside;
  bool antialiases;
};

/// What happens to one axis. The sizes are int32 scalars.
struct Change {
  int axis;
  Term input;
  Term output;
  Term scale;
  /// The output's size before it is cut to a whole number.
  Term exact;
  /// The ends of the crop, as shares of the input.
  std::optional<std::pair<Term, Term>> crop;

  /// Where each output lies in the input.
  Term places(const Method& m) const {
    const Term out = output.range().as(DType::kFloat32), size = input.as(DType::kFloat32),
               last = size - 1;
    const Term centred = (out + 0.5) / scale - 0.5, is_long = output > 1,
               steps = (output - 1).as(DType::kFloat32);
    if (crop) {
      const auto [from, to] = *crop;
      return (from * last + out * (to - from) * last / steps)
          .where(is_long, (from + to) * 0.5 * last);
    }
    if (m.coordinates == Method::kAlignCorners) return (out * last / steps).where(is_long, 0);
    if (m.coordinates == Method::kSymmetric)
      return size / 2 * (-output.as(DType::kFloat32) / exact + 1) + centred;
    if (m.coordinates == Method::kPytorch) return centred.where(is_long, 0);
    if (m.coordinates == Method::kTensorFlow) return (out + 0.5) / scale;
    return m.coordinates == Method::kAsymmetric ? out / scale : centred;
  }

  Term inside(Term index) const { return index.as(DType::kInt32).at_least(0).at_most(input - 1); }

  Term nearest(const Method& m) const {
    const Term x = places(m);
    if (m.is_old) return inside(x.then("CEIL").where(scale < 1, x.then("FLOOR")));
    if (m.rounding >= Method::kFloor)
      return inside(x.then(m.rounding == Method::kFloor ? "FLOOR" : "CEIL"));
    return inside(m.rounding == Method::kPreferCeil ? (x + 0.5).then("FLOOR")
                                                    : (x - 0.5).then("CEIL"));
  }
};

Term weight_at(Term d, const Method& m) {
  if (m.mode == Method::kLinear) return (-d + 1).at_least(0);
  const float a = m.cubic_a;
  const Term near = (d * (a + 2) - (a + 3)) * d * d + 1,
             far = ((d * a - 5 * a) * d + 8 * a) * d - 4 * a;
  return near.where(d <= 1, far.where(d < 2, 0));
}

Term interpolated(Term x, const Change& change, const Method& m) {
  // Against aliasing, the filter widens as much as the image shrinks.
  const Term squeeze = m.antialiases ? change.scale.at_most(1) : change.scale.like(1);
  const Term reach = (squeeze.like(m.mode == Method::kCubic ? 2 : 1) / squeeze).then("CEIL");
  const Term places = change.places(m).unsqueeze(1),
             sources = places.then("FLOOR") + ((reach * 2).range() - reach + 1);
  Term weights = weight_at((sources - places).then("ABS") * squeeze, m);
  if (m.excludes_outside)
    weights = weights.where(change.inside(sources) == sources.as(DType::kInt32), 0);
  weights = (weights / weights.reduce("SUM", {1})).as(x->dtype());
  const int taps = change.axis + 1;
  return (x.gather(change.inside(sources), change.axis) * along(weights, taps, rank_of(x) + 1))
      .reduce("SUM", {taps}, false);
}

Term resampled(Term x, const Change& change, const Method& m) {
  const Term y = m.mode == Method::kNearest ? x.gather(change.nearest(m), change.axis)
                                            : interpolated(x, change, m);
  if (!change.crop) return y;
  const Term places = along(change.places(m), change.axis, rank_of(x));
  return y.where((places >= 0) & (places <= (change.input - 1).as(DType::kFloat32)), m.outside);
}

/// Whether circle's operator takes each output from the same place. For unknown sizes that must
/// follow from the modes, and from a scale that is `is_exact`.
bool agrees(const ResizeImage& op, const Change& change, const Method& m, bool is_exact) {
  const bool is_nearest = m.mode == Method::kNearest;
  const Term ours = is_nearest ? change.nearest(m) : change.places(m);
  if (!ours->is_constant() || !change.input->is_constant()) {
    const bool grows = change.scale->is_constant() && number_at(change.scale->view(), 0) > 1;
    if (is_nearest)
      return is_exact && !op.align_corners && !op.half_pixel_centers &&
             m.coordinates == Method::kAsymmetric &&
             (m.is_old ? grows : m.rounding == Method::kFloor);
    const int own = m.coordinates == Method::kPytorch && grows ? Method::kHalfPixel : m.coordinates;
    return is_exact && own == (op.align_corners        ? Method::kAlignCorners
                               : op.half_pixel_centers ? Method::kHalfPixel
                                                       : Method::kAsymmetric);
  }
  const int64_t input = integer_at(change.input->view(), 0), output = ours->type.elements();
  for (int64_t out = 0; out < output && input > 0; ++out) {
    const double place =
        std::clamp<double>(number_at(ours->view(), out), 0, static_cast<double>(input - 1));
    const auto source = ResizeBilinear{op}.source(out, input, output, DType::kFloat32);
    const double theirs =
        is_nearest ? static_cast<double>(ResizeNearestNeighbor{op}.source(out, input, output))
                   : static_cast<double>(source.lower) + source.weight;
    if (std::abs(theirs - place) > 1e-6 * (1 + place)) return false;
  }
  return output > 0 && input > 0;
}

bool is_whole(const Value* number) {
  return number->is_constant() &&
         number_at(number->view(), 0) == std::floor(number_at(number->view(), 0));
}

/// Null unless circle's operator does the same.
Value* by_builtin(Term x, const std::vector<Change>& changes, const Method& m,
                  bool has_exact_sizes) {
  if (rank_of(x) != 4 || changes.empty() || changes[0].axis < 2 || m.mode == Method::kCubic ||
      m.antialiases || m.coordinates == Method::kCrop ||
      (m.mode == Method::kLinear && x->dtype() != DType::kFloat32)) {
    return nullptr;
  }
  for (const ResizeImage op : {ResizeImage{}, {true, false}, {false, true}}) {
    const auto is_same = [&](const Change& change) {
      return agrees(op, change, m, has_exact_sizes || is_whole(change.scale));
    };
    if (!std::ranges::all_of(changes, is_same)) continue;
    Values sizes = {x.size(2), x.size(3)};
    for (const Change& change : changes) sizes[change.axis - 2] = change.output;
    return x.transpose({0, 2, 3, 1})
        .with(m.mode == Method::kNearest ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR",
              x.emitter().stack(sizes),
              {{"align_corners", int64_t{op.align_corners}},
               {"half_pixel_centers", int64_t{op.half_pixel_centers}}})
        .transpose({0, 3, 1, 2});
  }
  return nullptr;
}

/// Whether two scalars are known to be equal.
bool are_same(Term a, Term b) {
  const auto left = a.emitter().elements_of(a), right = a.emitter().elements_of(b);
  if (!left || !right) return false;
  return (*left)[0].number ? (*left)[0].number == (*right)[0].number
                           : (*left)[0].size.same_as((*right)[0].size);
}

Change scaled(Term x, int axis, Term scale) {
  const Term input = x.size(axis), exact = input.as(DType::kFloat32) * scale;
  if (!is_whole(scale)) return {axis, input, exact.as(DType::kInt32), scale, exact};
  const double factor = number_at(scale->view(), 0);
  return {axis, input, factor == 1 ? input : input * factor, scale, exact};
}

std::vector<Change> sized(Call& c, Term x, const Dims& axes) {
  std::vector<Change> changes;
  Values scales;
  for (int i = 0; i < axes.size(); ++i) {
    const Term input = x.size(static_cast<int>(axes[i])), output = c[3].as(DType::kInt32).at(i),
               exact = output.as(DType::kFloat32);
    changes.push_back(
        {static_cast<int>(axes[i]), input, output, exact / input.as(DType::kFloat32), exact});
    scales.push_back(changes.back().scale);
  }
  const int policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == 0) return changes;
  const Term scale = x.like(x.emitter().stack(scales))
                         .reduce(policy == 1 ? "REDUCE_MIN" : "REDUCE_MAX", {0}, false);
  for (Change& change : changes) {
    change = scaled(x, change.axis, scale);
    change.output = (change.exact + 0.5).as(DType::kInt32);
  }
  return changes;
}

Values resize(Call& c, Emitter& e) {
  const Method m(c);
  const bool has_sizes = c.optional(3) != nullptr;
  const SourceAttribute* listed = c.attribute("scales");
  const Term given =
      listed != nullptr
          ? c[0].like(e.constant(Tensor::of({std::ssize(listed->reals)}, listed->reals)))
          : c[has_sizes  ? 3
              : m.is_old ? 1
                         : 2];
  Term x = c.attribute("axes") != nullptr || !given->shape().is_static()
               ? c[0]
               : Term(e, e.with_rank(c[0], normalize_axis(size_of(given, 0), kMaxRank + 1)));
  Dims axes;
  for (const int64_t axis : c.integers("axes").value_or(axes_between(0, rank_of(x))))
    axes.push_back(normalize_axis(axis, rank_of(x)));

  std::vector<Change> changes = has_sizes ? sized(c, x, axes) : std::vector<Change>();
  if (!has_sizes) c.pass_over("keep_aspect_ratio_policy");
  for (int i = 0; i < axes.size(); ++i) {
    if (!has_sizes) changes.push_back(scaled(x, static_cast<int>(axes[i]), given.at(i)));
    if (m.coordinates == Method::kCrop)
      changes[i].crop = {c[1].as(DType::kFloat32).at(i),
                         c[1].as(DType::kFloat32).at(axes.size() + i)};
  }
  const bool is_stretched = has_sizes && c.text("keep_aspect_ratio_policy", "stretch") == "stretch";
  std::erase_if(changes, [&](const Change& change) {
    const bool keeps_scale = change.scale->is_constant() && number_at(change.scale->view(), 0) == 1;
    return !change.crop && (keeps_scale || (is_stretched && are_same(change.input, change.output)));
  });
  std::ranges::sort(changes, {}, &Change::axis);
  if (Value* whole = by_builtin(x, changes, m, is_stretched)) return {whole};
  require(is_float(x->dtype()) || m.mode == Method::kNearest, x->dtype(),
          " is only supported in mode nearest");
  for (const Change& change : changes) x = resampled(x, change, m);
  return {x};
}

constexpr Lowering kLowerings[] = {
    {"Resize", resize, "integers only in mode `nearest`"},
    {"Upsample", resize, "as Resize"},
};

}  // namespace

std::span<const Lowering> resize_lowerings() { return kLowerings; }

}  // namespace oned::onnx
