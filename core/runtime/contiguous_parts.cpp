#include "core/runtime/contiguous_parts.h"

#include "core/ops/movement.h"
#include "core/ops/slicing.h"

namespace oned {
namespace {

/// Whether no axis over 1 lies ahead of the one along which the part is cut out.
bool is_one_run(const Dims& whole, const Dims& part) {
  const auto differs = std::ranges::mismatch(whole, part).in1;
  return differs == whole.end() || Dims(whole.begin(), differs).product() == 1;
}

std::optional<ContiguousParts> parts_of(const Node& node) {
  if (const auto* concatenation = node.as<Concatenation>()) {
    if (concatenation->activation != Activation::kNone) return std::nullopt;
    return ContiguousParts{node.output(), node.inputs(), true};
  }
  if (node.as<Pack>()) return ContiguousParts{node.output(), node.inputs(), true};
  if (node.as<Split>()) return ContiguousParts{node.input(Split::kInput), node.outputs(), false};
  if (node.as<SplitV>() || node.as<Unpack>()) {
    return ContiguousParts{node.input(0), node.outputs(), false};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ContiguousParts> contiguous_parts(const Node& node) {
  const std::optional<ContiguousParts> tensors = parts_of(node);
  if (!tensors || node.has_effects() || element_size(tensors->whole->dtype()) == 0) {
    return std::nullopt;
  }
  const TensorType& whole = tensors->whole->type;
  const Dims dims = whole.shape.dims();
  for (const Value* part : tensors->parts) {
    Dims part_dims = dims;
    if (const auto* pack = node.as<Pack>()) {
      part_dims[normalize_axis(pack->axis, dims.size())] = 1;
    } else if (const auto* unpack = node.as<Unpack>()) {
      part_dims[normalize_axis(unpack->axis, dims.size())] = 1;
    } else {
      part_dims = part->shape().dims();
    }
    if (!is_one_run(dims, part_dims) || !same_scale(whole, part->type)) return std::nullopt;
  }
  return tensors;
}

}  // namespace oned
