#include "core/pipeline/top_classes.h"

#include <nlohmann/json.hpp>

#include "core/pipeline/entry_point.h"

namespace oned {

std::string labels_misfit(std::span<const std::string> labels,
                          std::span<const TensorType> outputs) {
  std::vector<int64_t> counts;
  for (const TensorType& output : outputs) {
    if (const std::optional<int64_t> count = class_count(output)) counts.push_back(*count);
  }
  const int64_t given = std::ssize(labels);
  if (given == 0 || counts.empty() || std::ranges::count(counts, given) > 0) return "";
  return concat("there are ", given, " labels, but the model scores ", join(counts, " and "),
                " classes",
                counts[0] == given + 1 ? "; a first line for the background may be missing" : "");
}

void TopClasses::add(std::span<const TensorView> outputs) {
  std::vector<TensorType> scored;
  for (size_t output = 0; output < outputs.size(); ++output) {
    const std::optional<int64_t> count = class_count(outputs[output].type());
    if (!count) continue;
    scored.push_back(outputs[output].type());
    for (size_t row = 0; auto& classes : best_classes(outputs[output], *count, most_)) {
      rankings_.push_back(
          {samples_, output, row++, *count == std::ssize(labels_), std::move(classes)});
    }
  }
  require(!scored.empty(), "--top needs an output with a score for each class, such as ",
          "[1, classes]; the model has ", describe(graph_.outputs()));
  const std::string misfit = labels_misfit(labels_, scored);
  require(misfit.empty(), misfit);
  ++samples_;
}

Json TopClasses::json() const {
  Json list = Json::array();
  for (const Ranking& ranking : rankings_) {
    Json classes = Json::array();
    for (const auto& [index, score] : ranking.classes) {
      classes.push_back({{"class", index},
                         {"label", ranking.is_labelled ? Json(labels_[index]) : Json()},
                         {"score", score}});
    }
    list.push_back({{"sample", ranking.sample},
                    {"output", graph_.outputs()[ranking.output]->name},
                    {"row", ranking.row},
                    {"classes", std::move(classes)}});
  }
  return list;
}

std::string TopClasses::text() const {
  const bool has_rows = std::ranges::any_of(rankings_, [](const auto& it) { return it.row > 0; });
  std::string text;
  for (const Ranking& ranking : rankings_) {
    if (!text.empty()) text += '\n';
    if (rankings_.size() > 1) {
      text += table_text({{concat(samples_ > 1 ? concat("sample ", ranking.sample, ", ") : "",
                                  "output '", graph_.outputs()[ranking.output]->name, "'",
                                  has_rows ? concat(", row ", ranking.row) : "")}},
                         "l");
    }
    std::vector<std::vector<std::string>> rows = {
        {"class", "score", ranking.is_labelled ? "label" : ""}};
    for (const auto& [index, score] : ranking.classes) {
      rows.push_back(
          {concat(index), with_decimals(score, 4), ranking.is_labelled ? labels_[index] : ""});
    }
    text += table_text(rows, "rrl");
  }
  return text;
}

}  // namespace oned
