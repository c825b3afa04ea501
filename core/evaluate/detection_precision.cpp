#include "core/evaluate/detection_precision.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <map>

#include "core/ops/elements.h"

namespace oned {
namespace {

using Object = LabelledImage::Object;

constexpr int kThresholds = 10;
constexpr int kRecallSteps = 100;
/// For each image and category.
constexpr int kMostDetections = 100;

struct SizeClass {
  double least;
  double most;
  bool holds(double area) const { return least <= area && area <= most; }
};
enum Size { kAll, kSmall, kMedium, kLarge };
constexpr std::array<SizeClass, 4> kSizes = {
    {{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};

/// The overlap that a match needs, from 0.5 to 0.95.
double threshold(int index) {
  return index == kThresholds - 1 ? 0.95 : index * ((0.95 - 0.5) / (kThresholds - 1)) + 0.5;
}

struct Detection {
  float score;
  /// Its place among the model's, which orders equal scores.
  int64_t place;
  PixelBox box;
};

/// What became of a detection, by threshold.
struct Outcome {
  float score;
  int64_t image_id;
  /// Its place by score, among those of its image and category.
  int rank;
  std::bitset<kThresholds> is_match;
  std::bitset<kThresholds> is_ignored;
};

/// All that is known of one category in one class of size.
struct Tally {
  int64_t objects = 0;
  std::vector<Outcome> outcomes;
};

double overlap(const PixelBox& found, const Object& object) {
  const PixelBox& box = object.box;
  const double width =
      std::min(found.x + found.width, box.x + box.width) - std::max(found.x, box.x);
  const double height =
      std::min(found.y + found.height, box.y + box.height) - std::max(found.y, box.y);
  if (!(width > 0 && height > 0)) return 0;
  const double shared = width * height, own = found.width * found.height;
  return shared / (object.is_crowd ? own : own + box.width * box.height - shared);
}

/// Gives each detection, best first, the free object that it overlaps most. It takes one that does
/// not count only if there is no other.
void match(const std::vector<Detection>& detections, const std::vector<Object>& all, SizeClass size,
           int64_t image_id, Tally& tally) {
  const auto counts = [&](const Object& object) {
    return !object.is_crowd && size.holds(object.area);
  };
  std::vector<Object> objects;
  std::ranges::copy_if(all, std::back_inserter(objects), counts);
  const size_t counted = objects.size();
  std::ranges::remove_copy_if(all, std::back_inserter(objects), counts);
  tally.objects += static_cast<int64_t>(counted);
  std::vector<std::bitset<kThresholds>> is_taken(objects.size());
  std::vector<double> overlaps(objects.size());
  for (int rank = 0; const auto& [score, place, box] : detections) {
    Outcome outcome{score, image_id, rank++};
    for (size_t i = 0; i < objects.size(); ++i) overlaps[i] = overlap(box, objects[i]);
    for (int level = 0; level < kThresholds; ++level) {
      std::optional<size_t> best;
      for (size_t i = 0; i < objects.size() && !(best && i == counted); ++i) {
        const bool is_free = !is_taken[i][level] || objects[i].is_crowd;
        if (is_free && overlaps[i] >= (best ? overlaps[*best] : threshold(level))) best = i;
      }
      if (best) is_taken[*best][level] = true;
      outcome.is_match[level] = best.has_value();
      outcome.is_ignored[level] = best ? *best >= counted : !size.holds(box.width * box.height);
    }
    tally.outcomes.push_back(outcome);
  }
}

/// For each object that was found, in the order of the scores, the precision at that point.
std::vector<double> precisions(const Tally& tally, int level, int most_detections) {
  std::vector<double> all;
  double seen = 0;
  for (const Outcome& outcome : tally.outcomes) {
    if (outcome.rank >= most_detections || outcome.is_ignored[level]) continue;
    ++seen;
    if (outcome.is_match[level]) all.push_back(static_cast<double>(all.size() + 1) / seen);
  }
  return all;
}

/// The mean, over even steps of recall, of the best precision at that recall or a higher one.
double average_precision(const Tally& tally, int level) {
  std::vector<double> best = precisions(tally, level, kMostDetections);
  for (size_t i = best.size(); i > 1; --i) best[i - 2] = std::max(best[i - 2], best[i - 1]);
  const auto recall = [&](size_t i) {
    return static_cast<double>(i + 1) / static_cast<double>(tally.objects);
  };
  double sum = 0;
  size_t reached = 0;
  for (int step = 0; step <= kRecallSteps; ++step) {
    while (reached < best.size() && recall(reached) < step * (1.0 / kRecallSteps)) ++reached;
    if (reached < best.size()) sum += best[reached];
  }
  return sum / (kRecallSteps + 1);
}

class DetectionScorer : public Scorer {
 public:
  explicit DetectionScorer(std::shared_ptr<const DetectionLabels> labels)
      : labels_(std::move(labels)) {}

  void add(int64_t sample, std::span<const TensorView> outputs) override {
    const LabelledImage& image = labels_->images[sample];
    std::map<int64_t, std::vector<Detection>> found = detections(outputs, image);
    std::map<int64_t, std::vector<Object>> objects;
    for (const Object& object : image.objects) {
      objects[object.category].push_back(object);
      found.try_emplace(object.category);
    }
    for (auto& [category, some] : found) {
      std::ranges::sort(some, {},
                        [](const Detection& it) { return std::pair(-it.score, it.place); });
      some.resize(std::min<size_t>(some.size(), kMostDetections));
      for (size_t size = 0; size < kSizes.size(); ++size) {
        match(some, objects[category], kSizes[size], image.id, tallies_[size][category]);
      }
    }
  }

  std::vector<Metric> metrics() const override {
    Tallies sorted = tallies_;
    for (auto& by_category : sorted) {
      std::erase_if(by_category, [](const auto& entry) { return entry.second.objects == 0; });
      for (auto& [category, tally] : by_category) {
        std::ranges::sort(tally.outcomes, {}, [](const Outcome& it) {
          return std::tuple(-it.score, it.image_id, it.rank);
        });
      }
    }
    const auto mean = [&](Size size, int first, int levels, const auto& measure) {
      double sum = 0;
      for (const auto& [category, tally] : sorted[size]) {
        for (int level = first; level < first + levels; ++level) sum += measure(tally, level);
      }
      return sum / static_cast<double>(sorted[size].size() * levels);
    };
    const auto precision = [&](Size size, int first = 0, int levels = kThresholds) {
      return mean(size, first, levels, average_precision);
    };
    const auto recall = [&](Size size, int most = kMostDetections) {
      return mean(size, 0, kThresholds, [&](const Tally& tally, int level) {
        return static_cast<double>(precisions(tally, level, most).size()) /
               static_cast<double>(tally.objects);
      });
    };
    return {{"mAP", precision(kAll)},          {"AP50", precision(kAll, 0, 1)},
            {"AP75", precision(kAll, 5, 1)},   {"AP_small", precision(kSmall)},
            {"AP_medium", precision(kMedium)}, {"AP_large", precision(kLarge)},
            {"AR1", recall(kAll, 1)},          {"AR10", recall(kAll, 10)},
            {"AR100", recall(kAll)},           {"AR_small", recall(kSmall)},
            {"AR_medium", recall(kMedium)},    {"AR_large", recall(kLarge)}};
  }

  std::unique_ptr<Scorer> fresh() const override {
    return std::make_unique<DetectionScorer>(labels_);
  }

 private:
  /// By size, and then by category.
  using Tallies = std::array<std::map<int64_t, Tally>, kSizes.size()>;

  PixelBox box_at(const TensorView& boxes, int64_t index, const LabelledImage& image) const {
    const auto coordinate = [&](int place) -> double {
      const bool is_swapped = labels_->box_format == BoxFormat::kYxyx;
      return real_at(boxes, 4 * index + (is_swapped ? place ^ 1 : place)) *
             (place % 2 == 0 ? image.x_scale : image.y_scale);
    };
    const double x = coordinate(0), y = coordinate(1);
    if (labels_->box_format == BoxFormat::kXywh) return {x, y, coordinate(2), coordinate(3)};
    return {x, y, coordinate(2) - x, coordinate(3) - y};
  }

  /// By category.
  std::map<int64_t, std::vector<Detection>> detections(std::span<const TensorView> outputs,
                                                       const LabelledImage& image) const {
    const TensorView &boxes = outputs[labels_->boxes], &classes = outputs[labels_->classes],
                     &scores = outputs[labels_->scores];
    int64_t count = scores.elements();
    require(boxes.elements() == 4 * count && boxes.rank() > 0 && boxes.dims().back() == 4 &&
                classes.elements() == count,
            "boxes ", boxes.dims(), ", classes ", classes.dims(), " and scores ", scores.dims(),
            " are no list of detections; name the outputs with --scored_outputs");
    if (labels_->count) {
      const TensorView& given = outputs[*labels_->count];
      require(given.elements() == 1, "the count of detections has shape ", given.dims());
      const float valid = real_at(given, 0);
      require(0 <= valid && valid <= static_cast<float>(count), "the count of detections is ",
              valid, ", but there are ", count, " boxes");
      count = std::llround(valid);
    }
    std::map<int64_t, std::vector<Detection>> found;
    for (int64_t i = 0; i < count; ++i) {
      const float kind = real_at(classes, i), score = real_at(scores, i);
      require(
          std::abs(kind) < 0x1p31 && (classes.type().is_quantized() || kind == std::round(kind)),
          "detection ", i, " has the class ", kind, "; name the outputs with --scored_outputs");
      require(!std::isnan(score), "the score of detection ", i, " is NaN");
      found[std::llround(kind) + labels_->class_offset].push_back(
          {score, i, box_at(boxes, i, image)});
    }
    return found;
  }

  std::shared_ptr<const DetectionLabels> labels_;
  Tallies tallies_;
};

}  // namespace

std::unique_ptr<Scorer> make_detection_scorer(DetectionLabels labels) {
  return std::make_unique<DetectionScorer>(
      std::make_shared<const DetectionLabels>(std::move(labels)));
}

}  // namespace oned
