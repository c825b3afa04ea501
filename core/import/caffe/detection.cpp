#include "core/import/caffe/call.h"

namespace oned::caffe {
namespace {

// SSD's priors and its last step. A box is (left, top, right, bottom), in shares of the image.

constexpr int64_t kMaxPriors = 1 << 22;
constexpr int64_t kMaxClasses = 4096;

/// The width and height of each prior of one cell, in pixels.
std::vector<std::array<float, 2>> prior_sizes(const Message& p) {
  const std::vector<float> least = p.reals("min_size"), most = p.reals("max_size"),
                           given = p.reals("aspect_ratio");
  require(!least.empty() && (most.empty() || most.size() == least.size()),
          "it needs a min_size, and a max_size for each or for none");
  require(least.size() + given.size() <= 1024, "it has more than 1024 sizes and ratios");
  std::vector<float> ratios = {1};
  for (const float ratio : given) {
    if (std::ranges::any_of(ratios, [&](float known) { return std::abs(ratio - known) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (p.flag("flip")) ratios.push_back(1 / ratio);
  }
  std::vector<std::array<float, 2>> sizes;
  for (size_t i = 0; i < least.size(); ++i) {
    sizes.push_back({least[i], least[i]});
    if (!most.empty())
      sizes.push_back({std::sqrt(least[i] * most[i]), std::sqrt(least[i] * most[i])});
    for (const float ratio : std::span(ratios).subspan(1))
      sizes.push_back({least[i] * std::sqrt(ratio), least[i] / std::sqrt(ratio)});
  }
  return sizes;
}

/// [1, 2, 4 * priors]: the boxes, then their variances.
Values prior_box(Call& c) {
  const Message p = c["prior_box_param"];
  std::array<int64_t, 2> cells;
  std::array<float, 2> image, steps;
  for (const int i : {0, 1}) {
    const std::string side = i == 0 ? "_w" : "_h";
    cells[i] = size_of(c.in(), 3 - i);
    const int64_t pixels = p.integer(p.has("img" + side) ? "img" + side : "img_size");
    image[i] = static_cast<float>(pixels > 0 ? pixels : size_of(c.in(1), 3 - i));
    const float step = p.real(p.has("step" + side) ? "step" + side : "step");
    steps[i] = step > 0 ? step : image[i] / static_cast<float>(cells[i]);
  }
  const auto sizes = prior_sizes(p);
  require(cells[0] * cells[1] <= kMaxPriors / std::ssize(sizes),
          "it has more priors than the limit of ", kMaxPriors);
  std::vector<float> variances = p.reals("variance");
  if (variances.empty()) variances = {0.1F};
  require(variances.size() == 1 || variances.size() == 4, "it needs 1 or 4 variances");

  const float offset = p.real("offset");
  const bool clips = p.flag("clip");
  std::vector<float> numbers;
  for (int64_t cell = 0; cell < cells[0] * cells[1]; ++cell) {
    const int64_t place[] = {cell % cells[0], cell / cells[0]};
    for (const auto& size : sizes) {
      for (const int edge : {0, 1, 2, 3}) {
        const int i = edge % 2;
        const float at = ((static_cast<float>(place[i]) + offset) * steps[i] +
                          (edge < 2 ? -size[i] : size[i]) / 2) /
                         image[i];
        numbers.push_back(clips ? std::clamp(at, 0.0F, 1.0F) : at);
      }
    }
  }
  const auto length = std::ssize(numbers);
  for (int64_t i = 0; i < length; ++i) numbers.push_back(variances[i % variances.size()]);
  return {c.e.constant(Tensor::of({1, 2, length}, numbers))};
}

/// `offsets` is [images, priors, sets, 4], and so is the result.
Value* decode(Emitter& e, const Message& p, Value* offsets, Value* priors) {
  const auto row = [&](int64_t index) {
    return e.reshape(e.slice(e.slice(priors, 0, 0, 1), 1, index, index + 1), {-1, 1, 4});
  };
  Value* boxes = row(0);
  if (!p.flag("variance_encoded_in_target")) offsets = e.emit("MUL", {offsets, row(1)});
  const std::string code = p.text("code_type");
  if (code == "CORNER") return e.emit("ADD", {offsets, boxes});
  Value *start = e.slice(boxes, 2, 0, 2), *size = e.emit("SUB", {e.slice(boxes, 2, 2), start});
  if (code == "CORNER_SIZE") return scale_and_shift(e, offsets, e.join({size, size}, 2), boxes);
  Value* half = with(e, "MUL", size, 0.5);
  Value* middle = e.emit("ADD", {start, half});
  middle = scale_and_shift(e, e.slice(offsets, 3, 0, 2), size, middle);
  half = e.emit("MUL", {e.emit("EXP", {e.slice(offsets, 3, 2)}), half});
  return e.join({e.emit("SUB", {middle, half}), e.emit("ADD", {middle, half})}, 3);
}

/// A negative limit is none.
int64_t at_most(int64_t count, int64_t limit) { return limit < 0 ? count : std::min(count, limit); }

/// Rows of (score, box) for one class of one image, best first. Those past the last box that is
/// left have a score of minus infinity.
Value* suppress(Emitter& e, const Message& p, Value* boxes, Value* scores) {
  const int64_t candidates = at_most(size_of(scores, 0), p["nms_param"].integer("top_k"));
  const int64_t rows = at_most(candidates, p.integer("keep_top_k"));
  const Values best = largest(e, scores, candidates);
  boxes = e.emit("GATHER", {boxes, best[1]});
  const Values inputs = {boxes, best[0], e.scalar(rows, DType::kInt32),
                         e.number(p["nms_param"].real("nms_threshold"), scores),
                         e.number(p.real("confidence_threshold"), scores)};
  const Values kept =
      e.emit_many("NON_MAX_SUPPRESSION_V4", inputs, {}, {{DType::kInt32, {rows}}, {DType::kInt32}});
  Value* places = e.emit("RANGE", {e.number(0, kept[1]), inputs[2], e.number(1, kept[1])});
  scores =
      masked(e, e.emit("LESS", {places, kept[1]}), e.emit("GATHER", {best[0], kept[0]}), -INFINITY);
  return e.join({e.unsqueeze(scores, 1), e.emit("GATHER", {boxes, kept[0]})}, 1);
}

Value* scores_in(Emitter& e, Value* table) { return e.squeeze(e.slice(table, 1, 2, 3), 1); }

/// The `count` rows with the largest keys, in falling order. Equal ones keep theirs.
Value* best_rows(Emitter& e, Value* table, Value* keys, int64_t count) {
  return e.emit("GATHER", {table, largest(e, keys, count)[1]});
}

/// [1, 1, images * keep_top_k, 7], with rows of (image, class, score, box) and then of zeros.
Values detection_output(Call& c) {
  Emitter& e = c.e;
  const Message p = c["detection_output_param"];
  require(c.inputs.size() == 3, "it takes 3 bottoms");
  require(p["nms_param"].real("eta") == 1, "an eta below 1 is not supported");
  const int64_t images = size_of(c.in(), 0), priors = size_of(c.in(2), 2) / 4,
                classes = p.integer("num_classes");
  require(0 < images && 0 < classes && classes <= kMaxClasses / images,
          "its images times its classes must be from 1 to ", kMaxClasses);
  const bool shares = p.flag("share_location");
  Value* boxes =
      decode(e, p, e.reshape(c.in(), {images, priors, shares ? 1 : classes, 4}), c.in(2));
  Value* scores = e.transpose(e.reshape(c.in(1), {images, priors, classes}), {0, 2, 1});

  Values tables;
  for (int64_t image = 0; image < images; ++image) {
    Value *own_boxes = e.slice(boxes, 0, image, image + 1),
          *own_scores = e.slice(scores, 0, image, image + 1);
    Values parts;
    for (int64_t label = 0; label < classes; ++label) {
      if (label == p.integer("background_label_id")) continue;
      Value* located =
          e.reshape(shares ? own_boxes : e.slice(own_boxes, 2, label, label + 1), {priors, 4});
      Value* rows =
          suppress(e, p, located, e.reshape(e.slice(own_scores, 1, label, label + 1), {priors}));
      parts.push_back(pad(e, rows, {0, 1}, {0, 0}, static_cast<double>(label)));
    }
    require(!parts.empty(), "it has no class but the background");
    Value* table = pad(e, e.join(parts), {0, 1}, {0, 0}, static_cast<double>(image));
    const int64_t count = at_most(size_of(table, 0), p.integer("keep_top_k"));
    tables.push_back(best_rows(e, table, scores_in(e, table), count));
  }
  Value* table = e.join(tables);
  const int64_t rows = size_of(table, 0);
  const auto are_found = [&] { return with(e, "GREATER", scores_in(e, table), -INFINITY); };
  if (images > 1) table = best_rows(e, table, e.cast(are_found(), DType::kInt32), rows);
  table = masked(e, e.unsqueeze(are_found(), 1), table);
  const int64_t lacking = std::max<int64_t>(images * p.integer("keep_top_k") - rows, 0);
  return {e.reshape(pad(e, table, {0, 0}, {lacking, 0}), {1, 1, -1, 7})};
}

constexpr Lowering kLowerings[] = {
    {"DetectionOutput", detection_output, "SSD's; a known batch size, and an eta of 1"},
    {"PriorBox", prior_box, "SSD's; known sizes"},
};

}  // namespace

std::span<const Lowering> detection_layers() { return kLowerings; }

}  // namespace oned::caffe
