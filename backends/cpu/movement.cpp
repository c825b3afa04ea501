#include "core/ops/movement.h"

#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

/// Copies runs of elements, through a conversion if they change their scale or are clamped.
class Copier {
 public:
  static std::optional<Copier> between(const TensorType& from, const TensorType& to,
                                       Activation activation, const KernelTable& table) {
    Copier copier;
    copier.size_ = element_size(to.dtype);
    if (copier.size_ == 0) return std::nullopt;
    if (same_scale(from, to) && activation == Activation::kNone) return copier;
    if (!is_float_or_quantized(from) || !is_clamp(activation)) return std::nullopt;
    copier.convert_.emplace(table, from, to, activation);
    return copier;
  }

  void operator()(const std::byte* from, std::byte* to, int64_t bytes) const {
    if (convert_) return (*convert_)(from, to, bytes / size_);
    std::copy_n(from, bytes, to);
  }

  /// Consecutive runs, to places that lie `stride` apart.
  void spread(const std::byte* from, int64_t bytes, int64_t runs, std::byte* to,
              int64_t stride) const {
    const auto each = [&](const auto& copy) {
      for (int64_t run = 0; run < runs; ++run) copy(from + run * bytes, to + run * stride);
    };
    // A call would take longer than a coordinate or two.
    if (!convert_ && bytes == 4) return each([](auto* in, auto* out) { std::memcpy(out, in, 4); });
    if (!convert_ && bytes == 8) return each([](auto* in, auto* out) { std::memcpy(out, in, 8); });
    each([&](const std::byte* in, std::byte* out) { (*this)(in, out, bytes); });
  }

 private:
  int64_t size_ = 0;
  std::optional<Converter> convert_;
};

/// Writes slices of a padded tensor, each from its start to its end.
class Padder {
 public:
  Padder(const Node& node, Copier copier) : copier_(copier) {
    const Dims in = node.input(0)->shape().dims(), out = node.output()->shape().dims();
    int64_t in_bytes = element_size(node.output()->dtype()), out_bytes = in_bytes;
    zero_ = affine_of(node.output()->type).zero_point;
    for (int axis = in.size() - 1; axis >= 0; --axis) {
      // Axes without padding that lie innermost are one run of bytes.
      if (out[axis] != 1 && (!axes_.empty() || in[axis] != out[axis])) {
        const int64_t before = integer_at(node.input(1)->view(), 2 * axis);
        axes_.insert(axes_.begin(), {before, in[axis], out[axis], in_bytes, out_bytes});
      }
      in_bytes *= in[axis];
      out_bytes *= out[axis];
    }
    if (axes_.empty()) axes_.push_back({0, 1, 1, in_bytes, out_bytes});
  }

  Work work() const { return {axes_[0].out_size, axes_[0].out_stride / 4}; }
  void operator()(const Operands& io, Range range) const {
    write(0, range, io.inputs[0], io.outputs[0]);
  }

 private:
  struct Axis {
    int64_t before;
    int64_t in_size;
    int64_t out_size;
    int64_t in_stride;
    int64_t out_stride;
  };

  void write(size_t index, Range range, const std::byte* in, std::byte* out) const {
    const Axis& axis = axes_[index];
    const int64_t first = std::clamp(axis.before, range.first, range.end);
    const int64_t end = std::clamp(axis.before + axis.in_size, range.first, range.end);
    const auto fill = [&](int64_t from, int64_t to) {
      if (from < to)
        std::memset(out + from * axis.out_stride, zero_, (to - from) * axis.out_stride);
    };
    fill(range.first, first);
    const bool is_innermost = index + 1 == axes_.size();
    for (int64_t i = first; i < end; i = is_innermost ? end : i + 1) {
      const std::byte* source = in + (i - axis.before) * axis.in_stride;
      if (is_innermost) {
        copier_(source, out + i * axis.out_stride, (end - first) * axis.in_stride);
      } else {
        write(index + 1, {0, axes_[index + 1].out_size}, source, out + i * axis.out_stride);
      }
    }
    fill(end, range.end);
  }

  Copier copier_;
  int zero_;
  std::vector<Axis> axes_;
};

}  // namespace

std::optional<Claim> claim_pad(const Request& request) {
  const Node& node = request.node;
  if (!node.input(1)->is_constant()) return std::nullopt;
  const TensorType &input = node.input(0)->type, &output = node.output()->type;
  const auto copier = Copier::between(input, output, Activation::kNone, request.table);
  const bool fills_with_one_byte = is_quantized_byte(output) || affine_of(output).zero_point == 0;
  if (!copier || !fills_with_one_byte || input.elements() == 0) return std::nullopt;
  const Padder padder(node, *copier);
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("pad", output, request.table), padder.work(), padder)};
}

std::optional<Claim> claim_concatenation(const Request& request) {
  const Node& node = request.node;
  const auto* op = node.as<Concatenation>();
  const Activation activation = op ? op->activation : Activation::kNone;
  const TensorType& output = node.output()->type;
  const int64_t rows = split_at(output.shape.dims(), op ? op->axis : node.as<Pack>()->axis).outer;
  std::vector<std::pair<Copier, int64_t>> parts;  // With their bytes per row.
  for (const Value* input : node.inputs()) {
    const auto copier = Copier::between(input->type, output, activation, request.table);
    if (!copier) return std::nullopt;
    parts.emplace_back(*copier, input->type.bytes() / rows);
  }
  const int64_t row_bytes = output.bytes() / rows;
  const auto body = [parts, row_bytes](const Operands& io, Range range) {
    const int64_t most = divide_up<int64_t>(8 << 10, row_bytes);
    for (int64_t row = range.first; row < range.end; row += most) {
      std::byte* out = io.outputs[0] + row * row_bytes;
      for (size_t i = 0; i < parts.size(); ++i) {
        const auto& [copy, bytes] = parts[i];
        copy.spread(io.inputs[i] + row * bytes, bytes, std::min(most, range.end - row), out,
                    row_bytes);
        out += bytes;
      }
    }
  };
  return Claim{
      {&node},
      {node.inputs().begin(), node.inputs().end()},
      {},
      over_ranges(kernel_name("concatenate", output, request.table), {rows, row_bytes / 4}, body)};
}

}  // namespace oned::cpu
