#include "core/ops/detection.h"

#include "core/ops/copying.h"
#include "core/ops/decoding.h"
#include "core/ops/integer_math.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  Box upright() const {
    return {std::min(top, bottom), std::min(left, right), std::max(top, bottom),
            std::max(left, right)};
  }
  float area() const { return std::max(bottom - top, 0.0F) * std::max(right - left, 0.0F); }
};

/// Intersection over union.
float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float shared = Box{std::max(a.top, b.top), std::max(a.left, b.left),
                           std::min(a.bottom, b.bottom), std::min(a.right, b.right)}
                           .area();
  return shared / (a.area() + b.area() - shared);
}

struct Candidate {
  /// Never NaN, which passes no threshold.
  float score;
  int64_t box;
  int64_t label = 0;
  /// How many of the chosen boxes have had their effect on the score.
  int64_t compared = 0;
};

bool ranks_before(const Candidate& a, const Candidate& b) {
  if (a.score != b.score) return a.score > b.score;
  return a.label != b.label ? a.label < b.label : a.box < b.box;
}

bool ranks_after(const Candidate& a, const Candidate& b) { return ranks_before(b, a); }

struct Suppression {
  /// The overlap from which a chosen box removes another.
  float removing_overlap;
  /// The score that a box must pass.
  float floor;
  /// 0 for none.
  float sigma = 0;
};

/// Fills the front of `chosen` with the best that survive, and returns how many they are.
int64_t suppress(const Suppression& rule, std::span<const Box> boxes,
                 std::span<Candidate> candidates, std::span<Candidate> chosen) {
  const auto fails = [&](const Candidate& c) { return !(c.score > rule.floor); };
  auto end = std::remove_if(candidates.begin(), candidates.end(), fails);
  std::make_heap(candidates.begin(), end, ranks_after);
  int64_t count = 0;
  while (count < std::ssize(chosen) && end != candidates.begin()) {
    std::pop_heap(candidates.begin(), end--, ranks_after);
    Candidate& best = *end;
    const float before = best.score;
    bool survives = true;
    for (int64_t i = count - 1; i >= best.compared && survives; --i) {
      const float iou = overlap(boxes[best.box].upright(), boxes[chosen[i].box].upright());
      if (rule.sigma > 0) best.score *= std::exp(-0.5F / rule.sigma * iou * iou);
      survives = !(iou >= rule.removing_overlap) && !fails(best);
    }
    best.compared = count;
    if (survives && best.score == before) {
      chosen[count++] = best;
    } else if (survives) {
      std::push_heap(candidates.begin(), ++end, ranks_after);
    }
  }
  return count;
}

}  // namespace

template <class Op>
static void infer_suppression(const Op&, Inference& io) {
  require(!io.shape(0).conflicts_with({io.shape(1, 1)[0], 4}), "boxes ", io.shape(0),
          " do not fit scores ", io.shape(1));
  io.require_same_type(0, 1);
  for (int i = 3; i < io.input_count(); ++i) {
    io.require_same_type(0, i);
    require_one_element(io, i);
  }
  const Shape room = {size_in(io, 2)};
  io.set_output(0, DType::kInt32, room);
  if (io.output_count() == 3) io.set_output(1, io.type(1), room);
  io.set_output(io.output_count() - 1, DType::kInt32, {});
}

template <class Op>
static void eval_suppression(const Op&, Evaluation& io) {
  const auto scalar = [&](int i) { return io.has_input(i) ? io.input(i).as<float>()[0] : 0; };
  const Suppression rule{scalar(3), scalar(4), scalar(5)};
  require(rule.sigma >= 0, "sigma cannot be ", rule.sigma);
  const std::span<const float> scores = io.input(1).as<float>();
  const std::span<Candidate> candidates = io.scratch<Candidate>(std::ssize(scores));
  for (int64_t i = 0; i < std::ssize(scores); ++i) candidates[i] = {scores[i], i};
  const std::span<Candidate> chosen =
      io.scratch<Candidate>(std::min(io.output(0).elements(), std::ssize(scores)));
  const int64_t count = suppress(rule, io.input(0).as<Box>(), candidates, chosen);
  for (int i = 0; i < io.output_count(); ++i) clear_bytes(io.output(i));
  for (int64_t i = 0; i < count; ++i) {
    set_number(io.output(0), i, chosen[i].box);
    if (io.output_count() == 3) set_number(io.output(1), i, chosen[i].score);
  }
  set_number(io.output(io.output_count() - 1), 0, count);
}

constinit const OpDef NonMaxSuppressionV4::def =
    define<NonMaxSuppressionV4, infer_suppression, eval_suppression>(
        {.name = "NON_MAX_SUPPRESSION_V4",
         .options = "NonMaxSuppressionV4Options",
         .inputs = 5,
         .outputs = 2,
         .types = kFloat32Only});

constinit const OpDef NonMaxSuppressionV5::def =
    define<NonMaxSuppressionV5, infer_suppression, eval_suppression>(
        {.name = "NON_MAX_SUPPRESSION_V5",
         .options = "NonMaxSuppressionV5Options",
         .inputs = 6,
         .outputs = 3,
         .types = kFloat32Only});

static void infer(const DetectionPostProcess& op, Inference& io) {
  const Shape &offsets = io.shape(0, 3), &scores = io.shape(1, 3);
  const Dim boxes = unify(offsets[1], scores[1]);
  require(offsets[2].value_or(4) >= 4 && !io.shape(2).conflicts_with({boxes, 4}), "offsets ",
          offsets, " do not fit anchors ", io.shape(2));
  const int64_t backgrounds = scores[2].value_or(op.num_classes) - op.num_classes;
  require(op.num_classes > 0 && (backgrounds == 0 || backgrounds == 1), "num_classes is ",
          op.num_classes, ", but the scores have shape ", scores);
  require(op.max_detections >= 0 && op.max_classes_per_detection > 0 &&
              (op.detections_per_class > 0 || !op.use_regular_nms),
          "it allows no detections");
  require(0 < op.nms_iou_threshold && op.nms_iou_threshold <= 1, "nms_iou_threshold cannot be ",
          op.nms_iou_threshold);
  io.supported_if(!offsets[0].conflicts_with(1) && !scores[0].conflicts_with(1),
                  "it takes one image at a time");
  for (int i = 0; i < 3; ++i) {
    io.supports_types(i, kFloatOrQuantized);
    if (is_narrow_integer(io.type(i))) needs_per_tensor_quantization(io, io.input(i));
  }
  const Shape room = {1, int64_t{op.max_detections} * op.max_classes_per_detection};
  io.set_output(0, DType::kFloat32, room + Shape{4});
  io.set_output(1, DType::kFloat32, room);
  io.set_output(2, DType::kFloat32, room);
  io.set_output(3, DType::kFloat32, {1});
}

namespace {

class Detector {
 public:
  Detector(const DetectionPostProcess& op, const Evaluation& io)
      : op_(op),
        io_(io),
        // Here an overlap must pass its threshold, and a score need only reach its own.
        rule_{std::nextafter(op.nms_iou_threshold, HUGE_VALF),
              std::nextafter(op.nms_score_threshold, -HUGE_VALF)},
        boxes_(io.scratch<Box>(io.input(0).dims()[1])),
        candidates_(io.scratch<Candidate>(std::ssize(boxes_))),
        scores_(real_values(io, io.input(1))),
        columns_(io.input(1).dims()[2]) {
    const std::span<const float> offsets = real_values(io, io.input(0));
    const std::span<const float> anchors = real_values(io, io.input(2));
    for (int64_t i = 0, width = io.input(0).dims()[2]; i < std::ssize(boxes_); ++i) {
      boxes_[i] = decode(&offsets[i * width], &anchors[i * 4]);
    }
  }

  int64_t detect_by_class() {
    const int64_t most = op_.max_detections;
    const int64_t per_class = std::min<int64_t>(op_.detections_per_class, most);
    const std::span<Candidate> best = io_.scratch<Candidate>(most + per_class);
    int64_t count = 0;
    for (int64_t label = 0; label < op_.num_classes; ++label) {
      for (int64_t box = 0; box < std::ssize(boxes_); ++box) candidates_[box] = scored(box, label);
      count += suppress(rule_, boxes_, candidates_, best.subspan(count, per_class));
      std::sort(best.begin(), best.begin() + count, ranks_before);
      count = std::min(count, most);
    }
    for (int64_t i = 0; i < count; ++i) write(i, best[i]);
    return count;
  }

  int64_t detect_by_best_score() {
    for (int64_t box = 0; box < std::ssize(boxes_); ++box) {
      candidates_[box] = {-HUGE_VALF, box};
      for (int64_t label = 0; label < op_.num_classes; ++label) {
        candidates_[box].score = std::max(candidates_[box].score, scored(box, label).score);
      }
    }
    const std::span<Candidate> chosen = io_.scratch<Candidate>(op_.max_detections);
    const std::span<Candidate> classes = io_.scratch<Candidate>(op_.num_classes);
    const int64_t count = suppress(rule_, boxes_, candidates_, chosen);
    for (int64_t i = 0; i < count; ++i) {
      for (int label = 0; label < op_.num_classes; ++label)
        classes[label] = scored(chosen[i].box, label);
      std::sort(classes.begin(), classes.end(), ranks_before);
      for (int rank = 0; rank < std::min(op_.max_classes_per_detection, op_.num_classes); ++rank) {
        write(i * op_.max_classes_per_detection + rank, classes[rank]);
      }
    }
    return count;
  }

 private:
  /// Both are (centre's y, centre's x, height, width).
  Box decode(const float* offset, const float* anchor) const {
    const auto y = static_cast<float>(double{offset[0]} / op_.y_scale * anchor[2] + anchor[0]);
    const auto x = static_cast<float>(double{offset[1]} / op_.x_scale * anchor[3] + anchor[1]);
    const auto dy = static_cast<float>(std::exp(double{offset[2]} / op_.h_scale) * anchor[2] / 2);
    const auto dx = static_cast<float>(std::exp(double{offset[3]} / op_.w_scale) * anchor[3] / 2);
    return {y - dy, x - dx, y + dy, x + dx};
  }

  Candidate scored(int64_t box, int64_t label) const {
    const float score = scores_[(box + 1) * columns_ - op_.num_classes + label];
    return {std::isnan(score) ? -HUGE_VALF : score, box, label};
  }

  void write(int64_t place, const Candidate& detection) const {
    io_.output(0).as<Box>()[place] = boxes_[detection.box];
    set_number(io_.output(1), place, detection.label);
    set_number(io_.output(2), place, detection.score);
  }

  const DetectionPostProcess& op_;
  const Evaluation& io_;
  Suppression rule_;
  std::span<Box> boxes_;
  std::span<Candidate> candidates_;
  std::span<const float> scores_;
  int64_t columns_;
};

}  // namespace

static void eval(const DetectionPostProcess& op, Evaluation& io) {
  for (int i = 0; i < 3; ++i) clear_bytes(io.output(i));
  Detector detector(op, io);
  set_number(io.output(3), 0,
             op.use_regular_nms ? detector.detect_by_class() : detector.detect_by_best_score());
}

constinit const OpDef DetectionPostProcess::def =
    define<DetectionPostProcess, infer, eval>({.name = "TFLite_Detection_PostProcess",
                                               .inputs = 3,
                                               .outputs = 4,
                                               .types = kFloatOrQuantized,
                                               .custom = Custom::kMap});

}  // namespace oned
