#include <array>
#include <cmath>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"

namespace oned::cpu {
namespace {

/// A byte lies at most 255 steps below its row's largest, so the powers come from a table.
class ByteSoftmax {
 public:
  ByteSoftmax(const TensorType& input, const TensorType& output, float beta)
      : length_(input.shape.back().value()),
        flip_(decoding_of(input).flip),
        output_(affine_of(output)),
        clamp_(clamp_of(Activation::kNone, output)) {
    for (size_t below = 0; below < powers_.size(); ++below) {
      powers_[below] = std::exp(-double{beta} * affine_of(input).scale * below);
    }
  }

  void operator()(const Operands& io, Range rows) const {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const std::span in(io.input<uint8_t>() + row * length_, length_);
      int largest = 0;
      for (const uint8_t x : in) largest = std::max(largest, x ^ flip_);
      double sum = 0;
      for (const uint8_t x : in) sum += powers_[largest - (x ^ flip_)];
      const double scale = 1 / (sum * output_.scale), room = clamp_.max - output_.zero_point;
      std::ranges::transform(in, io.output<uint8_t>() + row * length_, [&](uint8_t x) {
        const double steps = std::min(powers_[largest - (x ^ flip_)] * scale, room);
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
        return static_cast<int>(steps + 0.5) + output_.zero_point;
      });
    }
  }

 private:
  int64_t length_;
  int flip_;
  Affine output_;
  Clamp clamp_;
  std::array<double, 256> powers_;
};

}  // namespace

std::optional<Claim> claim_softmax(const Request& request) {
  const Node& node = request.node;
  const auto* op = node.as<Softmax>();
  if (!std::isfinite(op->beta) || op->beta <= 0) return std::nullopt;
  const TensorType &input = node.input(0)->type, &output = node.output()->type;
  if (!is_float_or_byte(input) || !is_float_or_byte(output)) return std::nullopt;
  const int64_t length = input.shape.back().value();
  const Work work{input.elements() / length, 4 * length};
  const std::string name = kernel_name("softmax", input, request.table);
  if (is_quantized_byte(input)) {
    return Claim{{&node},
                 {node.input(0)},
                 {0},
                 over_ranges(name, work, ByteSoftmax(input, output, op->beta))};
  }
  const auto body = [length, beta = op->beta, softmax = request.table.softmax](const Operands& io,
                                                                               Range rows) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      softmax(io.input<float>() + row * length, io.output<float>() + row * length, length, beta);
    }
  };
  return Claim{{&node}, {node.input(0)}, {0}, over_ranges(name, work, body)};
}

std::optional<Claim> claim_log_softmax(const Request& request) {
  const TensorType& input = request.node.input(0)->type;
  const int64_t length = input.shape.back().value();
  const auto body = [length, log_softmax = request.table.log_softmax](const Operands& io,
                                                                      Range rows) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      log_softmax(io.input<float>() + row * length, io.output<float>() + row * length, length);
    }
  };
  return Claim{{&request.node},
               {request.node.input(0)},
               {0},
               over_ranges(kernel_name("log_softmax", input, request.table),
                           {input.elements() / length, 4 * length}, body)};
}

}  // namespace oned::cpu
