#include "backends/cpu/dense_rows.h"

#include "backends/cpu/elements.h"

namespace oned::cpu {

/// A tensor of so many bytes is likely still in the second cache.
constexpr int64_t kStaysCached = 256 << 10;

DenseRows::DenseRows(FusedLayer fused, std::shared_ptr<const PackedLayer> packed, int64_t most_rows)
    : fused_(std::move(fused)),
      packed_(std::move(packed)),
      band_(layer(), *packed_, most_rows),
      decoding_(decoding_of(layer().input->type)),
      clamp_(clamp_of(layer().activation, layer().output->type)),
      output_zero_(static_cast<float>(affine_of(layer().output->type).zero_point)),
      gated_bytes_(fused_.gate < 0 ? 0
                                   : round_up(most_rows * layer().window.columns.output *
                                                  layer().in_channels * sizeof(float),
                                              Buffer::kAlignment)) {}

const std::byte* DenseRows::input_for(const Operands& io, int64_t image, Range rows) const {
  const Window& window = layer().window;
  const int64_t row = image * window.rows.input + band_.input_rows(rows).first;
  return io.inputs[0] + row * window.columns.input * layer().in_channels * packed_->stored_size;
}

void DenseRows::run(const Operands& io, const Job& job, std::byte* scratch) const {
  const auto& [rows, columns] = layer().window;
  const int64_t first = (job.image * rows.output + job.rows.first) * columns.output;
  const Range pixels = {first, first + job.rows.size() * columns.output};
  const std::byte* input = job.input;
  if (fused_.gate >= 0) {
    const int64_t depth = layer().in_channels;
    packed_->table.floats.binary({.op = BinaryOp::kMul,
                                  .a = {input, depth},
                                  .b = {io.inputs[fused_.gate]},
                                  .out = scratch,
                                  .rows = pixels.size(),
                                  .columns = depth,
                                  .clamp = kNoClamp,
                                  .out_stride = depth});
    input = scratch;
  }
  const Range channels = packed_->channels_of(job.panels);
  Target target{job.output, job.output_stride, clamp_};
  if (job.decodes) target.decoded_zero = &output_zero_;
  const auto lies_in = [](const std::byte* at, const std::byte* first, const Value& tensor) {
    return static_cast<uint64_t>(at - first) < static_cast<uint64_t>(tensor.type.bytes());
  };
  target.is_cold = lies_in(job.output, io.outputs[0], *layer().output) &&
                   layer().output->type.bytes() > kStaysCached;
  if (fused_.residual >= 0) {
    const int64_t width = fused_.residual_channels;
    target.residual = {io.input<float>(fused_.residual) + first * width + channels.first, width,
                       width - channels.first};
  }
  Rows staged = band_.stage(input, job.rows, decoding_, scratch + gated_bytes_);
  if (job.rows.first > 0 && job.rows.end < rows.output &&
      std::ssize(*packed_->weights) <= 2 * kStaysCached &&
      layer().input->type.bytes() > kStaysCached &&
      lies_in(job.input, io.inputs[0], *layer().input)) {
    const int64_t row_bytes = columns.input * layer().in_channels * packed_->stored_size;
    const Range read = band_.input_rows(job.rows);
    const int64_t more = std::min(job.rows.size() * rows.stride, rows.input - read.end);
    staged.upcoming = {job.input + read.size() * row_bytes, static_cast<size_t>(more * row_bytes)};
  }
  packed_->multiply(staged, job.panels, target);
  fused_.epilogue(io, {job.output, job.output_stride, pixels, channels});
}

}  // namespace oned::cpu
