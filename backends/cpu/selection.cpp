#include "core/ops/selection.h"

#include <cmath>
#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/comparison.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

/// Where an operand's elements lie for each row of the output.
struct Rows {
  Rows(const Value& operand, const Dims& out)
      : dims(out), strides(broadcast_strides(operand.shape().dims(), out.size())) {}

  int64_t first(int64_t row) const {
    int64_t offset = 0;
    for (int axis = dims.size() - 2; axis >= 0; row /= dims[axis--])
      offset += row % dims[axis] * strides[axis];
    return offset;
  }

  Dims dims;
  Dims strides;
};

std::optional<Claim> claim_nan_guard(const Request& request) {
  const Node& node = request.node;
  const Node* test = nan_test_of(request);
  if (test == nullptr) return std::nullopt;
  const Value* x = node.input(2);
  const auto body = [](const Operands& io, Range range) {
    using Floats = float __attribute__((vector_size(16)));
    const float *in = io.input<float>(0), filler = *io.input<float>(1);
    auto* out = io.output<float>();
    int64_t i = range.first;
    for (; i + 4 <= range.end; i += 4) {
      Floats some;
      std::memcpy(&some, in + i, sizeof some);
      // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
      some = some == some ? some : filler - Floats{};
      std::memcpy(out + i, &some, sizeof some);
    }
    for (; i < range.end; ++i) out[i] = std::isnan(in[i]) ? filler : in[i];
  };
  return Claim{{test, &node},
               {x, node.input(1)},
               {0},
               over_ranges(kernel_name("nan_guard", x->type, request.table),
                           {.count = x->type.elements(), .unit = Buffer::kAlignment}, body)};
}

}  // namespace

const Node* nan_test_of(const Request& request) {
  const Node& node = request.node;
  const Node* test = node.as<SelectV2>() ? request.fusable_producer(*node.input(0)) : nullptr;
  const bool is_guard = test && test->as<NotEqual>() && test->input(0) == node.input(2) &&
                        test->input(1) == node.input(2) && node.input(1)->type.elements() == 1;
  return is_guard ? test : nullptr;
}

std::optional<Claim> claim_select(const Request& request) {
  if (std::optional<Claim> guard = claim_nan_guard(request)) return guard;
  const Node& node = request.node;
  const TensorType& type = node.output()->type;
  const Dims dims = type.shape.rank() > 0 ? type.shape.dims() : Dims{1};
  const auto body = [width = dims.back(), tests = Rows(*node.input(0), dims),
                     yes = Rows(*node.input(1), dims),
                     no = Rows(*node.input(2), dims)](const Operands& io, Range rows) {
    const int64_t test_step = tests.strides.back(),
                  steps[] = {no.strides.back(), yes.strides.back()};
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const uint8_t* test = io.input<uint8_t>(0) + tests.first(row);
      // Indexing, where a branch would be mispredicted.
      const float* sources[] = {io.input<float>(2) + no.first(row),
                                io.input<float>(1) + yes.first(row)};
      float* out = io.output<float>() + row * width;
      for (int64_t i = 0; i < width; ++i) {
        const size_t which = test[i * test_step] != 0 ? 1 : 0;
        out[i] = sources[which][i * steps[which]];
      }
    }
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               over_ranges(kernel_name("select", type, request.table),
                           {type.elements() / dims.back(), 2 * dims.back()}, body)};
}

}  // namespace oned::cpu
