// Elementwise operators that follow no layer, in one pass over their tensor.

#include <cstring>

#include "backends/cpu/elements.h"
#include "backends/cpu/epilogue.h"
#include "core/ops/activation.h"

namespace oned::cpu {
namespace {

constexpr int kMaxSteps = 8;
/// What all the steps work on before the next are read.
constexpr int64_t kPatchElements = 4 << 10;

/// A run of steps that ends in the request's node, in their order.
std::vector<ElementStep> steps_to(const Request& request, int room) {
  const Node& node = request.node;
  if (node.outputs().size() != 1 || room == 0) return {};
  const auto before = [&](const Value& value, Activation trailing, size_t readers) {
    const Node* source = request.fusable_producer(value, readers);
    return source ? steps_to({{*source, request.fusion, trailing}, request.table}, room - 1)
                  : std::vector<ElementStep>();
  };
  if (const std::optional<Activation> clamp = as_activation(node.op)) {
    if (request.trailing != Activation::kNone || node.output()->dtype() != DType::kFloat32)
      return {};
    std::vector<ElementStep> steps = before(*node.input(0), *clamp, 1);
    if (!steps.empty()) steps.back().nodes.push_back(&node);
    return steps;
  }
  const std::vector<ElementStep> choices = element_steps(request);
  for (const ElementStep& step : choices) {
    std::vector<ElementStep> steps = before(*step.input, Activation::kNone, step.nodes.size());
    if (steps.empty() && &step != &choices.back()) continue;
    steps.push_back(step);
    return steps;
  }
  return {};
}

}  // namespace

std::optional<Claim> claim_element_chain(const Request& request) {
  const std::vector<ElementStep> steps = steps_to(request, kMaxSteps);
  // One operator and its clamp have a kernel that needs no copy.
  if (steps.empty() || (steps.size() == 1 && (steps[0].operand || steps[0].nodes.size() == 1)))
    return std::nullopt;
  const TensorType& type = request.node.output()->type;
  const int64_t channels = type.shape.rank() > 0 ? type.shape.back().value() : 1;
  if (channels > 2 * kPatchElements) return std::nullopt;

  Claim claim{{}, {steps[0].input}, {0}};
  Epilogue epilogue;
  for (const ElementStep& step : steps) {
    claim.nodes.insert(claim.nodes.end(), step.nodes.begin(), step.nodes.end());
    epilogue.add(step, step.operand ? static_cast<int>(claim.inputs.size()) : -1);
    if (step.operand) claim.inputs.push_back(step.operand);
  }
  const auto body = [epilogue, channels, bytes = channels * element_size(type.dtype),
                     most = divide_up(kPatchElements, channels)](const Operands& io, Range pixels) {
    for (int64_t first = pixels.first; first < pixels.end; first += most) {
      const Range some = {first, std::min(first + most, pixels.end)};
      std::byte* patch = io.outputs[0] + first * bytes;
      if (io.outputs[0] != io.inputs[0])
        std::memcpy(patch, io.inputs[0] + first * bytes, some.size() * bytes);
      epilogue(io, {patch, channels, some, {0, channels}});
    }
  };
  claim.prepare = over_ranges(kernel_name("chain", type, request.table),
                              {type.elements() / channels, channels * std::ssize(steps)}, body);
  return claim;
}

}  // namespace oned::cpu
