#pragma once

#include "core/ir/graph.h"
#include "core/pipeline/class_scores.h"
#include "core/pipeline/report.h"

namespace oned {

/// What `infer --top` prints.
class TopClasses {
 public:
  TopClasses(const Graph& graph, std::vector<std::string> labels, int64_t most)
      : graph_(graph), labels_(std::move(labels)), most_(most) {}

  /// Takes the next sample's outputs. Fails if none holds scores, or the labels fit none.
  void add(std::span<const TensorView> outputs);

  Json json() const;
  std::string text() const;

 private:
  struct Ranking {
    int64_t sample;
    size_t output;
    size_t row;
    bool is_labelled;
    std::vector<ClassScore> classes;
  };

  const Graph& graph_;
  std::vector<std::string> labels_;
  int64_t most_;
  int64_t samples_ = 0;
  std::vector<Ranking> rankings_;
};

/// Says so if `labels` are not one for each class of an output of these types. Else empty.
std::string labels_misfit(std::span<const std::string> labels, std::span<const TensorType> outputs);

}  // namespace oned
