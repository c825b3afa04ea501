#include <algorithm>
#include <cctype>
#include <functional>

#include "core/import/common/formulas.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

/// A tensor with a letter for each axis. Those of an ellipsis are numbers, counted from its end.
struct Labelled {
  Term x;
  std::string labels;
};

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

template <class Predicate>
std::string only(std::string labels, const Predicate& is_kept) {
  std::erase_if(labels, std::not_fn(is_kept));
  return labels;
}

std::string spelled_out(std::string term, int64_t unnamed) {
  const size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) term.erase(ellipsis, 3);
  require(std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "its equation has a character that is not a label");
  for (char axis = 1; ellipsis != std::string::npos && axis <= unnamed; ++axis)
    term.insert(ellipsis, 1, axis);
  return term;
}

/// With these axes in this order. The others are summed.
Term arranged(const Labelled& operand, const std::string& labels) {
  Dims summed, order;
  for (int axis = 0; axis < std::ssize(operand.labels); ++axis) {
    if (!has(labels, operand.labels[axis])) summed.push_back(axis);
  }
  const std::string left = only(operand.labels, [&](char label) { return has(labels, label); });
  for (const char label : labels) order.push_back(static_cast<int64_t>(left.find(label)));
  return (summed.empty() ? operand.x : operand.x.reduce("SUM", summed, false)).transpose(order);
}

/// Takes the diagonal of axes with one label.
Labelled without_repeats(Labelled operand) {
  auto& [x, labels] = operand;
  for (int axis = static_cast<int>(labels.size()) - 1; axis > 0; --axis) {
    const int first = static_cast<int>(labels.find(labels[axis]));
    if (first == axis) continue;
    x = x.where(positions(x, first) == positions(x, axis), 0).reduce("SUM", {axis}, false);
    labels.erase(axis, 1);
  }
  return operand;
}

/// One matrix product. The result has the labels that are `needed`.
Labelled contracted(const Labelled& a, const Labelled& b, const std::string& needed) {
  std::string labels;
  for (const char label : needed) {
    if (has(a.labels + b.labels, label) && !has(labels, label)) labels += label;
  }
  const auto numbers = [](const std::string& letters) {
    return Dims(letters.begin(), letters.end());
  };
  return {a.x.like(layers::contract(a.x.emitter(), {a.x, numbers(a.labels)},
                                    {b.x, numbers(b.labels)}, numbers(labels))),
          labels};
}

Values einsum(Call& c, Emitter& /*e*/) {
  std::string equation = c.text("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::istringstream terms(equation.substr(0, arrow) + ',');
  std::vector<Labelled> operands;
  int64_t most_unnamed = 0;
  std::string all;
  for (std::string term; std::getline(terms, term, ',');) {
    const Term x = c[operands.size()];
    const int64_t unnamed = rank_of(x) - std::ssize(spelled_out(term, 0));
    const std::string labels = spelled_out(term, unnamed);
    require(std::ssize(labels) == rank_of(x), "term '", term, "' does not fit ", x->shape());
    most_unnamed = std::max(most_unnamed, unnamed);
    all += labels;
    operands.push_back(without_repeats({x, labels}));
  }
  require(operands.size() == c.inputs().size(), "its equation does not have ", c.inputs().size(),
          " terms");
  std::string lone = only(
      all, [&](char label) { return label > kMaxRank && std::ranges::count(all, label) == 1; });
  std::ranges::sort(lone);
  const std::string result = spelled_out(
      arrow == std::string::npos ? "..." + lone : equation.substr(arrow + 2), most_unnamed);
  for (const char label : result)
    require(has(all, label) && std::ranges::count(result, label) == 1,
            "its result repeats a label, or has a new one");

  Labelled y = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = result;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    y = contracted(y, operands[i], needed);
  }
  return {arranged(y, result)};
}

constexpr Lowering kLowerings[] = {
    {"Einsum", einsum, "a summed axis does not broadcast"},
};

}  // namespace

std::span<const Lowering> einsum_lowerings() { return kLowerings; }

}  // namespace oned::onnx
