#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/indexing.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

/// An item is one slice of the output.
struct Gatherer {
  const Node& node;
  int64_t length;
  int64_t picks;
  size_t slice_bytes;

  template <class Index, size_t kKnownBytes>
  void copy(const Operands& io, Range range) const {
    const size_t bytes = kKnownBytes > 0 ? kKnownBytes : slice_bytes;
    const Index* indices = io.input<Index>(1);
    const std::byte* table = io.inputs[0] + range.first / picks * length * bytes;
    for (int64_t item = range.first, pick = item % picks; item < range.end; ++item) {
      const int64_t index = indices[pick];
      require(0 <= index && index < length, node, ": index ", index, " is outside [0, ", length,
              ")");
      std::memcpy(io.outputs[0] + item * bytes, table + index * bytes, bytes);
      if (++pick < picks) continue;
      pick = 0;
      table += length * bytes;
    }
  }

  template <class Index>
  void copy_by(const Operands& io, Range range) const {
    if (slice_bytes == sizeof(float)) return copy<Index, sizeof(float)>(io, range);
    slice_bytes == 1 ? copy<Index, 1>(io, range) : copy<Index, 0>(io, range);
  }

  void operator()(const Operands& io, Range range) const {
    node.input(1)->dtype() == DType::kInt32 ? copy_by<int32_t>(io, range)
                                            : copy_by<int64_t>(io, range);
  }
};

}  // namespace

std::optional<Claim> claim_gather(const Request& request) {
  const Node& node = request.node;
  const TensorType &table = node.input(0)->type, &indices = node.input(1)->type;
  if (node.as<Gather>()->batch_dims != 0 || !kIndexTypes.contains(indices.dtype))
    return std::nullopt;
  const auto [outer, length, inner] = split_at(table.shape.dims(), node.as<Gather>()->axis);
  const Gatherer gatherer{node, length, indices.elements(),
                          static_cast<size_t>(inner * element_size(table.dtype))};
  return Claim{{&node},
               {node.input(0), node.input(1)},
               {},
               over_ranges(kernel_name("gather", table, request.table),
                           {outer * gatherer.picks, inner}, gatherer)};
}

}  // namespace oned::cpu
