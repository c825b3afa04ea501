#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backends/cpu/claims.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// Some channels of some consecutive pixels of a tensor, wherever they lie for now.
struct Patch {
  std::byte* first;
  /// Between pixels, in elements.
  int64_t stride;
  Range pixels;
  Range channels;
};

/// An elementwise operator that rewrites a patch where it lies.
struct ElementStep {
  /// One, or two for x * logistic(x).
  std::vector<const Node*> nodes;
  /// What the patch holds before.
  const Value* input;
  /// Null, or a scalar, a value for each channel, or a tensor like the input.
  const Value* operand;
  std::function<void(const Patch&, const std::byte* operand)> apply;
};

/// The steps that the request's node can be: one for each input that could be the patch.
std::vector<ElementStep> binary_steps(const Request& request);
std::optional<ElementStep> unary_step(const Request& request);
inline std::vector<ElementStep> element_steps(const Request& request) {
  const std::optional<ElementStep> unary = unary_step(request);
  return unary ? std::vector{*unary} : binary_steps(request);
}

/// The operators after a kernel's own, which it applies to its results while they are in the cache.
/// They give the same bits as they would alone.
class Epilogue {
 public:
  /// `operand` is the step's place among the claim's inputs, if it has one.
  void add(const ElementStep& step, int operand) { steps_.emplace_back(step.apply, operand); }
  bool empty() const { return steps_.empty(); }

  void operator()(const Operands& io, const Patch& patch) const {
    for (const auto& [apply, operand] : steps_)
      apply(patch, operand < 0 ? nullptr : io.inputs[operand]);
  }

 private:
  std::vector<std::pair<decltype(ElementStep::apply), int>> steps_;
};

}  // namespace oned::cpu
