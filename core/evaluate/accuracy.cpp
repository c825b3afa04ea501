#include "core/evaluate/accuracy.h"

#include <algorithm>
#include <cmath>

#include "core/ops/elements.h"

namespace oned {
namespace {

class AccuracyScorer : public Scorer {
 public:
  explicit AccuracyScorer(std::shared_ptr<const ClassLabels> labels) : labels_(std::move(labels)) {}

  void add(int64_t sample, std::span<const TensorView> outputs) override {
    const TensorView& scores = outputs[labels_->output];
    const int64_t rows = labels_->per_sample, classes = scores.elements() / rows;
    // A convolution may have left its classes as [1, classes, 1, 1].
    require(classes > 1 && classes * rows == scores.elements() &&
                std::ranges::count(scores.dims(), classes) > 0 &&
                (rows == 1 || scores.dims().back() == classes),
            "an output of shape ", scores.dims(), " does not hold the classes' scores for ", rows,
            rows == 1 ? " label" : " labels");
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t label = labels_->classes[sample * rows + row], first = labels_->class_offset;
      require(first <= label && label < first + classes, "its label is ", label,
              ", but the model's classes are ", first, " to ", first + classes - 1);
      const auto score = [&](int64_t i) { return real_at(scores, row * classes + i); };
      const int64_t right = label - first;
      int64_t ahead = std::isnan(score(right)) ? INT64_MAX - classes : 0;
      for (int64_t i = 0; i < classes; ++i) {
        ahead += score(i) > score(right) || (score(i) == score(right) && i < right);
      }
      ranks_.push_back(ahead);
    }
  }

  std::vector<Metric> metrics() const override {
    const auto top = [&](int64_t k) {
      const auto hits = std::ranges::count_if(ranks_, [&](int64_t rank) { return rank < k; });
      return Metric{concat("top", k),
                    static_cast<double>(hits) / static_cast<double>(ranks_.size())};
    };
    if (labels_->top_k == 1) return {top(1)};
    return {top(labels_->top_k), top(1)};
  }

  std::unique_ptr<Scorer> fresh() const override {
    return std::make_unique<AccuracyScorer>(labels_);
  }

 private:
  std::shared_ptr<const ClassLabels> labels_;
  /// For each row, how many classes came before its label.
  std::vector<int64_t> ranks_;
};

}  // namespace

std::unique_ptr<Scorer> make_accuracy_scorer(ClassLabels labels) {
  return std::make_unique<AccuracyScorer>(std::make_shared<const ClassLabels>(std::move(labels)));
}

}  // namespace oned
