#include <cmath>

#include "backends/cpu/elements.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"
#include "core/ops/interpolated.h"

namespace oned::cpu {
namespace {

/// LiteRT's tables lie more than a step from the true shares, so this follows them.
Claim claim_tabulated(const Request& request, TabulatedSoftmax softmax, float beta) {
  const TensorType& input = request.node.input(0)->type;
  const auto prepare = [&input, softmax, beta, name = kernel_name("softmax", input, request.table)](
                           const Preparation& preparation) {
    const std::string key = concat(std::hexfloat, "softmax ", affine_of(input).scale, ' ', beta);
    const auto table = preparation.weights.get({}, key, [&] {
      Buffer powers((UINT16_MAX + 1) * sizeof(int16_t));
      for (int32_t steps = 0; steps <= UINT16_MAX; ++steps)
        powers.as<int16_t>()[steps] = softmax.power(steps);
      return powers;
    });
    const int64_t length = input.shape.back().value();
    const auto body = [table, length](const Operands& io, Range rows) {
      for (int64_t row = rows.first; row < rows.end; ++row) {
        const std::span in(io.input<int16_t>() + row * length, length);
        const std::span out(io.output<int16_t>() + row * length, length);
        const int16_t* powers = table->as<int16_t>().data();
        const int32_t largest = std::ranges::max(in);
        for (int64_t i = 0; i < length; ++i) out[i] = powers[largest - in[i]];
        TabulatedSoftmax::normalize(out);
      }
    };
    return over_ranges(name, {input.elements() / length, 8 * length}, body)(preparation);
  };
  return {{&request.node}, {request.node.input(0)}, {0}, prepare};
}

}  // namespace

std::optional<Claim> claim_softmax(const Request& request) {
  const Node& node = request.node;
  TensorType input = node.input(0)->type;
  const float beta = node.as<Softmax>()->beta, factor = beta * affine_of(input).scale;
  if (!std::isfinite(factor) || factor <= 0) return std::nullopt;
  if (const auto tabulated = TabulatedSoftmax::of(input, node.output()->type, beta)) {
    return claim_tabulated(request, *tabulated, beta);
  }
  // The scale joins beta, so that the differences of integers stay exact.
  input.quantization = {};
  const int64_t length = input.shape.back().value();
  return claim_rows(
      request, "softmax", input, length,
      [length, factor, softmax = row_kernels(request).softmax](
          const float* in, float* out, int64_t rows) { softmax(in, out, rows, length, factor); });
}

std::optional<Claim> claim_log_softmax(const Request& request) {
  const TensorType& input = request.node.input(0)->type;
  const int64_t length = input.shape.back().value();
  return claim_rows(request, "log_softmax", input, length,
                    [length, log_softmax = row_kernels(request).log_softmax](
                        const float* in, float* out, int64_t rows) {
                      for (int64_t at = 0; at < rows * length; at += length)
                        log_softmax(in + at, out + at, length);
                    });
}

}  // namespace oned::cpu
