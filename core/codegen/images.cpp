// Pools, resizing and detection.

#include "core/codegen/expressions.h"
#include "core/codegen/lowerings.h"
#include "core/ops/detection.h"
#include "core/ops/pooling.h"
#include "core/ops/resize.h"

namespace oned::codegen {
namespace {

/// See nn_pool_floats for `norm`.
template <class Op, int kNorm>
void write_pool(StepWriter& w) {
  const Op& op = *w.node().as<Op>();
  const std::string x = w.input(0, kFloatOrBytes), y = w.output();
  const Dims dims = w.input_type().shape.dims();
  const auto [rows, columns] = op.window(dims);
  const std::string window = w.parameters(
      "nn_window", {concat(dims[0], ", ", dims[3]), axis_fields(rows), axis_fields(columns)});
  const std::string rule = concat(kNorm, ", ", bounds(op.activation, w.output_type()));
  if (is_float(w.input_type().dtype)) return w.call("nn_pool_floats", {window, rule, x, y});
  require(std::min(rows.taps, dims[1]) * std::min(columns.taps, dims[2]) < INT32_MAX / 256,
          "its sums could overflow 32 bits");
  w.call("nn_pool_bytes", {window, rule, w.grid(w.input_type()), w.grid(w.output_type()), x, y});
}

/// Writes each element of an image. `value` is given its row, its column, and a function that reads
/// its image and channel in the input, at the sum of two offsets.
using Reader = std::function<std::string(const std::string&, const std::string&)>;
void write_image(StepWriter& w,
                 const std::function<std::string(const std::string&, const std::string&,
                                                 const Reader&)>& value) {
  const std::string x = w.input(), y = w.output();
  const Dims from = w.input_type().shape.dims(), to = w.output_type().shape.dims();
  w.loop(to[0], [&](const std::string& image) {
    w.loop(to[1], [&](const std::string& row) {
      w.loop(to[2], [&](const std::string& column) {
        w.loop(to[3], [&](const std::string& channel) {
          const Reader read = [&](const std::string& down, const std::string& right) {
            return element(x, concat(image, " * ", from.strides()[0], " + ", down, " + ", right,
                                     " + ", channel));
          };
          w.assign(concat('*', y, "++"), value(row, column, read));
        });
      });
    });
  });
}

void write_nearest(StepWriter& w) {
  const Dims from = w.input_type().shape.dims(), to = w.output_type().shape.dims();
  const auto offsets = [&](int axis) {
    std::vector<int32_t> table(to[axis]);
    for (int64_t i = 0; i < to[axis]; ++i) {
      table[i] = w.node().as<ResizeNearestNeighbor>()->source(i, from[axis], to[axis]) *
                 from.strides()[axis];
    }
    return w.table(table);
  };
  write_image(w, [&](const std::string& row, const std::string& column, const Reader& read) {
    const std::string down = element(offsets(1), row), right = element(offsets(2), column);
    return moved(w, read(down, right), w.input_type(), w.output_type());
  });
}

struct Neighbours {
  std::string lower;
  std::string upper;
  std::string weight;
};

Neighbours neighbours(StepWriter& w, int axis, const std::string& index) {
  const Dims from = w.input_type().shape.dims(), to = w.output_type().shape.dims();
  std::vector<int32_t> lower, upper;
  std::vector<float> weights;
  for (int64_t i = 0; i < to[axis]; ++i) {
    const auto source =
        w.node().as<ResizeBilinear>()->source(i, from[axis], to[axis], w.input_type().dtype);
    lower.push_back(source.lower * from.strides()[axis]);
    upper.push_back(source.upper * from.strides()[axis]);
    weights.push_back(source.weight);
  }
  return {element(w.table(lower), index), element(w.table(upper), index),
          element(w.table(weights), index)};
}

void write_bilinear(StepWriter& w) {
  const TensorType &from = w.input_type(), &to = w.output_type();
  write_image(w, [&](const std::string& row, const std::string& column, const Reader& read) {
    const Neighbours y = neighbours(w, 1, row), x = neighbours(w, 2, column);
    const std::string value =
        call(from.dtype == DType::kInt8 ? "nn_blend_exactly" : "nn_blend",
             {read(y.lower, x.lower), read(y.upper, x.lower), read(y.lower, x.upper),
              read(y.upper, x.upper), y.weight, x.weight});
    if (is_float(from.dtype)) return std::string(value);
    if (needs_rescaling(from, to)) return rescaled(value, from, to);
    return uncentred(call("nn_round", {value}), {to.dtype});
  });
}

void write_detection(StepWriter& w) {
  const DetectionPostProcess& op = *w.node().as<DetectionPostProcess>();
  const std::string offsets = w.input(0), scores = w.input(1), anchors = w.input(2);
  const Dims dims = w.input_type(0).shape.dims();
  const std::string detector = w.parameters(
      "nn_detector", {join(Dims{dims[1], dims[2], w.input_type(1).shape[2].value(), op.num_classes,
                                op.max_detections, op.max_classes_per_detection,
                                std::min(op.detections_per_class, op.max_detections)}),
                      literal(op.nms_score_threshold), literal(op.nms_iou_threshold),
                      concat('{', literal(op.y_scale), ", ", literal(op.x_scale), ", ",
                             literal(op.h_scale), ", ", literal(op.w_scale), '}'),
                      w.grid(w.input_type(0)), w.grid(w.input_type(1)), w.grid(w.input_type(2))});
  const std::vector<std::string> found = {w.output(0), w.output(1), w.output(2), w.output(3)};
  w.assign("const struct nn_detections found", concat('{', join(found), '}'));
  for (int i = 0; i < 3; ++i) {
    w.call("memset", {found[i], "0", std::to_string(w.output_type(i).bytes())});
  }
  const std::string corners = w.scratch(DType::kFloat32, 4 * dims[1]);
  w.call("nn_decode_boxes", {detector, offsets, anchors, corners});
  w.call(op.use_regular_nms ? "nn_detect_by_class" : "nn_detect_by_best_score",
         {detector, corners, scores, w.scratch(DType::kFloat32, dims[1]), "&found"});
}

constexpr Lowering kLowerings[] = {
    {"MAX_POOL_2D", write_pool<MaxPool2D, 0>}, {"AVERAGE_POOL_2D", write_pool<AveragePool2D, 1>},
    {"L2_POOL_2D", write_pool<L2Pool2D, 2>},   {"RESIZE_NEAREST_NEIGHBOR", write_nearest},
    {"RESIZE_BILINEAR", write_bilinear},       {"TFLite_Detection_PostProcess", write_detection},
};

}  // namespace

std::span<const Lowering> image_lowerings() { return kLowerings; }

}  // namespace oned::codegen
