#include "core/ops/rope.h"

#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {
namespace {

// Rows are short, so the width that every CPU has is enough.
using Four = float __attribute__((vector_size(16)));
constexpr int64_t kLanes = 4;

Four load(const float* from) {
  Four four;
  std::memcpy(&four, from, sizeof four);
  return four;
}

void rotate_row(RopeMode mode, int64_t length, const float* x, const float* sines,
                const float* cosines, float* out) {
  const int64_t half = length / 2;
  const auto rotate = [&](int64_t i, Four turned) {
    const Four result = load(x + i) * load(cosines + i) + turned * load(sines + i);
    std::memcpy(out + i, &result, sizeof result);
  };
  if (mode == RopeMode::kGptJ) {
    for (int64_t i = 0; i < length; i += kLanes)
      rotate(i, Four{-x[i + 1], x[i], -x[i + 3], x[i + 2]});
    return;
  }
  for (int64_t i = 0; i < half; i += kLanes) {
    rotate(i, -load(x + half + i));
    rotate(half + i, load(x + i));
  }
}

/// Where each row of `x` finds its row of a table that broadcasts to it.
std::vector<int64_t> row_offsets(const Dims& x, const Dims& table) {
  const Dims strides = table.strides();
  std::vector<int64_t> offsets(x.first(x.size() - 1).product());
  for (int64_t row = 0; row < std::ssize(offsets); ++row) {
    int64_t rest = row;
    for (int back = 2; back <= table.size(); ++back) {
      const int axis = table.size() - back;
      if (table[axis] > 1) offsets[row] += rest % x[x.size() - back] * strides[axis];
      rest /= x[x.size() - back];
    }
  }
  return offsets;
}

}  // namespace

std::optional<Claim> claim_rope(const Request& request) {
  const Node& node = request.node;
  const RopeMode mode = node.as<Rope>()->mode;
  const Dims dims = node.input(0)->shape().dims();
  const int64_t length = dims.back();
  const auto is_table = [&](const Value* table) {
    return table->dtype() == DType::kFloat32 && table->shape().rank() > 0 &&
           table->shape().back().is(length);
  };
  if (length % (mode == RopeMode::kGptJ ? kLanes : 2 * kLanes) != 0 ||
      !std::ranges::all_of(node.inputs(), is_table)) {
    return std::nullopt;
  }

  const auto body = [mode, length, sines = row_offsets(dims, node.input(1)->shape().dims()),
                     cosines = row_offsets(dims, node.input(2)->shape().dims())](const Operands& io,
                                                                                 Range rows) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      rotate_row(mode, length, io.input<float>() + row * length, io.input<float>(1) + sines[row],
                 io.input<float>(2) + cosines[row], io.output<float>() + row * length);
    }
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               over_ranges("rope_f32", {dims.product() / length, 3 * length}, body)};
}

}  // namespace oned::cpu
