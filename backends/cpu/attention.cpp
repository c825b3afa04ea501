// Attention for a few queries at a time. The scores never exist whole, and so stay in the cache.

#include "backends/cpu/attention.h"

#include <cmath>

#include "backends/cpu/denormals.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/packed_layer.h"
#include "backends/cpu/transposition.h"

namespace oned::cpu {
namespace {

/// Queries at a time. They fill whole tiles of 6 and of 8 rows.
constexpr int64_t kBlockRows = 24;

/// Multiplies blocks of rows by a matrix [depth, columns] that is packed for each run.
class Product {
 public:
  Product(const KernelTable& table, int64_t depth, int64_t columns, int64_t left_stride)
      : table_(table),
        depth_(depth),
        packed_floats_(depth * round_up(columns, table.lanes)),
        panels_(lay_out_panels({kBlockRows, columns}, table.gemm_f32, table.lanes, depth)),
        zeros_(kMaxPanelVectors * table.lanes) {
    for (int64_t row = 0; row < kBlockRows; ++row) row_offsets_.push_back(row * left_stride * 4);
  }

  int64_t packed_floats() const { return packed_floats_; }

  void pack(const Operands& io, const MatrixView& view, int64_t matrix, float* packed) const {
    const float* first = io.input<float>(view.input) + view.starts[matrix];
    for (const Panel& panel : panels_) {
      pack_panel(first + panel.first_column * view.column_stride, depth_, view.row_stride,
                 panel.columns, view.column_stride, packed + panel.weights_offset / 4,
                 panel.vectors * table_.lanes);
    }
  }

  void operator()(const float* left, int64_t rows, const float* packed, float* out,
                  int64_t out_stride) const {
    const ptrdiff_t one_segment = 0;
    for (const Panel& panel : panels_) {
      table_.gemm_f32.panels[panel.vectors - 1].run(
          {.a = reinterpret_cast<const std::byte*>(left),
           .row_offsets = row_offsets_.data(),
           .rows = rows,
           .segment_offsets = &one_segment,
           .segments = 1,
           .segment_words = depth_,
           .weights = reinterpret_cast<const std::byte*>(packed) + panel.weights_offset,
           .start = zeros_.data(),
           .scale = zeros_.data(),
           .out = reinterpret_cast<std::byte*>(out + panel.first_column),
           .out_stride = out_stride,
           .columns = panel.columns,
           .clamp = kNoClamp});
    }
  }

 private:
  const KernelTable& table_;
  int64_t depth_;
  int64_t packed_floats_;
  std::vector<Panel> panels_;
  std::vector<ptrdiff_t> row_offsets_;
  std::vector<float> zeros_;
};

/// A tile is some queries of one matrix.
class AttentionKernel : public Kernel {
 public:
  AttentionKernel(Attention attention, const KernelTable& table, int threads)
      : it_(std::move(attention)),
        table_(table),
        matrices_(std::ssize(it_.result.starts)),
        shares_(it_.rows, matrices_ < 4 * threads && matrices_ % threads != 0 ? threads : 1),
        scoring_(table, it_.depth, it_.length, it_.queries.row_stride),
        mixing_(table, it_.length, it_.width, it_.length) {}

  std::string name() const override { return kernel_name("attention", {}, table_); }
  int64_t tiles() const override { return matrices_ * shares_.parts(); }
  size_t scratch_bytes() const override {
    return (scoring_.packed_floats() + mixing_.packed_floats() + kBlockRows * it_.length) * 4;
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    const int64_t matrix = tile / shares_.parts();
    auto* keys = reinterpret_cast<float*>(scratch);
    float* values = keys + scoring_.packed_floats();
    float* scores = values + mixing_.packed_floats();
    scoring_.pack(io, it_.keys, matrix, keys);
    mixing_.pack(io, it_.values, matrix, values);
    const Range share = shares_[tile % shares_.parts()];
    for (int64_t row = share.first; row < share.end; row += kBlockRows) {
      const int64_t count = std::min(kBlockRows, share.end - row);
      scoring_(io.input<float>(it_.queries.input) + it_.queries.at(matrix, row), count, keys,
               scores, it_.length);
      weigh(io, matrix, {row, row + count}, scores);
      mixing_(scores, count, values, io.output<float>() + it_.result.at(matrix, row),
              it_.result.row_stride);
    }
  }

 private:
  /// From scores to shares.
  void weigh(const Operands& io, int64_t matrix, Range rows, float* scores) const {
    auto* bytes = reinterpret_cast<std::byte*>(scores);
    for (const auto& [op, operand] : it_.steps) {
      table_.floats.binary({.op = op,
                            .a = {bytes, it_.length},
                            .b = {io.inputs[operand.input] + operand.at(matrix, rows.first) * 4,
                                  operand.row_stride, operand.column_stride == 0},
                            .out = bytes,
                            .rows = rows.size(),
                            .columns = it_.length,
                            .clamp = kNoClamp,
                            .out_stride = it_.length});
    }
    table_.softmax(scores, scores, rows.size(), it_.length, it_.beta);
    // A row with a NaN has nothing else.
    for (int64_t at = 0; it_.filler >= 0 && at < rows.size() * it_.length; at += it_.length) {
      if (std::isnan(scores[at]))
        std::fill_n(scores + at, it_.length, *io.input<float>(it_.filler));
    }
  }

  Attention it_;
  const KernelTable& table_;
  int64_t matrices_;
  Split shares_;
  Product scoring_;
  Product mixing_;
};

}  // namespace

std::optional<Claim> claim_attention(const Request& request) {
  // Fewer do not repay packing.
  constexpr int64_t kLeastRows = 5;
  std::optional<Attention> attention = attention_ending_in(request);
  if (!attention || attention->rows < kLeastRows) return std::nullopt;
  Claim claim = std::exchange(attention->claim, {});
  claim.prepare = [it = std::move(*attention), &table = request.table](const Preparation& given) {
    return Variants{std::make_shared<AttentionKernel>(it, table, given.threads)};
  };
  return claim;
}

}  // namespace oned::cpu
