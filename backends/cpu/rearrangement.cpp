#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "backends/cpu/transposition.h"
#include "core/ops/copying.h"
#include "core/ops/movement.h"
#include "core/ops/slicing.h"
#include "core/ops/source_box.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

/// Copies a box of a tensor to a dense one, a slice of its outermost axis at a time.
class BoxReader {
 public:
  BoxReader(const StridedBox& box, int64_t element_size)
      : start_(box.start * element_size), run_(element_size) {
    int64_t to_stride = element_size;
    for (int axis = box.dims.size() - 1; axis >= 0; to_stride *= box.dims[axis--]) {
      const Axis next = {box.dims[axis], box.strides[axis] * element_size, to_stride};
      if (next.size == 1) continue;
      if (axes_.empty() && next.from == run_) {
        run_ *= next.size;
      } else if (!axes_.empty() && next.from == axes_.front().from * axes_.front().size) {
        axes_.front().size *= next.size;
      } else {
        axes_.insert(axes_.begin(), next);
      }
    }
    // The last two axes are copied in blocks, so they should be the nearest of each side.
    if (axes_.size() > 2) {
      const auto nearest = std::ranges::min_element(axes_.begin(), axes_.end() - 1, {},
                                                    [](Axis axis) { return std::abs(axis.from); });
      std::rotate(nearest, nearest + 1, axes_.end() - 1);
    }
    while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, 0, 0});
  }

  Work work(int64_t bytes) const {
    return {axes_[0].size, bytes / axes_[0].size / 4, axes_.size() == 2 ? kBlock : 1};
  }

  void operator()(const Operands& io, Range range) const {
    copy(0, range, io.inputs[0] + start_, io.outputs[0]);
  }

 private:
  static constexpr int64_t kBlock = 16;

  /// Strides are in bytes.
  struct Axis {
    int64_t size;
    int64_t from;
    int64_t to;
  };

  void copy(size_t index, Range range, const std::byte* from, std::byte* to) const {
    if (index + 2 < axes_.size()) {
      for (int64_t i = range.first; i < range.end; ++i) {
        copy(index + 1, {0, axes_[index + 1].size}, from + i * axes_[index].from,
             to + i * axes_[index].to);
      }
      return;
    }
    if (const Axis rows = axes_[index], columns = axes_.back(); run_ == 4 && rows.from == 4) {
      return transpose_words(from + range.first * 4, columns.from, to + range.first * rows.to,
                             rows.to, range.size(), columns.size);
    }
    switch (run_) {
      case 1:
        return copy_blocks<1>(range, from, to);
      case 2:
        return copy_blocks<2>(range, from, to);
      case 4:
        return copy_blocks<4>(range, from, to);
      case 8:
        return copy_blocks<8>(range, from, to);
      default:
        return copy_blocks<0>(range, from, to);
    }
  }

  template <size_t kKnownRun>
  void copy_blocks(Range range, const std::byte* from, std::byte* to) const {
    const Axis rows = axes_[axes_.size() - 2], columns = axes_.back();
    const size_t run = kKnownRun > 0 ? kKnownRun : run_;
    for (int64_t top = range.first; top < range.end; top += kBlock) {
      for (int64_t left = 0; left < columns.size; left += kBlock) {
        const int64_t bottom = std::min(top + kBlock, range.end),
                      right = std::min(left + kBlock, columns.size);
        for (int64_t y = top; y < bottom; ++y) {
          for (int64_t x = left; x < right; ++x) {
            std::memcpy(to + y * rows.to + x * run, from + y * rows.from + x * columns.from, run);
          }
        }
      }
    }
  }

  int64_t start_;
  /// Bytes that lie together on both sides.
  int64_t run_;
  std::vector<Axis> axes_;
};

}  // namespace

std::optional<Claim> claim_rearrangement(const Request& request) {
  const Node& node = request.node;
  if (!std::ranges::all_of(node.inputs().subspan(1), &Value::is_constant)) return std::nullopt;
  const TensorType& output = node.output()->type;
  const BoxReader reader(source_box(node), element_size(output.dtype));
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("rearrange", output, request.table),
                           reader.work(output.bytes()), reader)};
}

std::optional<Claim> claim_split(const Request& request) {
  const Node& node = request.node;
  const Value* whole = node.input(node.as<oned::Split>() ? oned::Split::kInput : 0);
  if (element_size(whole->dtype()) == 0) return std::nullopt;
  const Dims dims = whole->shape().dims();
  int64_t axis = 0;
  if (const auto* unpack = node.as<Unpack>()) {
    axis = unpack->axis;
  } else {
    const Value* given = node.input(node.as<SplitV>() ? SplitV::kAxis : oned::Split::kAxis);
    if (!given->is_constant()) return std::nullopt;
    axis = integer_at(given->view(), 0);
  }
  const int64_t rows = split_at(dims, axis).outer, row_bytes = whole->type.bytes() / rows;
  std::vector<int64_t> widths;
  for (const Value* part : node.outputs()) widths.push_back(part->type.bytes() / rows);

  const auto body = [widths, row_bytes](const Operands& io, Range range) {
    const std::byte* from = io.inputs[0] + range.first * row_bytes;
    for (int64_t row = range.first; row < range.end; ++row) {
      for (size_t i = 0; i < widths.size(); from += widths[i++])
        std::copy_n(from, widths[i], io.outputs[i] + row * widths[i]);
    }
  };
  return Claim{
      {&node},
      {whole},
      {},
      over_ranges(kernel_name("split", whole->type, request.table), {rows, row_bytes / 4}, body)};
}

}  // namespace oned::cpu
