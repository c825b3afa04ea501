#include <cstring>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/fully_connected.h"
#include "core/ops/strided_offset.h"

namespace oned::cpu {
namespace {

// Matrix products whose right side is known only when they run, and so is packed each time.

struct Matrices {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool adjoint_lhs;
  bool adjoint_rhs;
  Activation activation;
  /// For each product, the numbers of its left and its right matrix.
  std::vector<std::pair<int64_t, int64_t>> pairs;
};

/// Lays the vectors of a matrix side by side, word by word. Bytes become int16 less their zero.
struct Interleaver {
  int64_t vector_stride;
  int64_t depth_stride;
  int64_t depth;
  Decoding decoding;

  /// Word `w` of vector `v` goes to word `w * word_stride + v`, or with bytes `+ v * step`.
  void floats(const float* from, int64_t vectors, float* to, int64_t word_stride) const {
    for (int64_t k = 0; k < depth; ++k, from += depth_stride, to += word_stride) {
      if (vector_stride == 1) {
        std::memcpy(to, from, vectors * sizeof(float));
      } else {
        for (int64_t v = 0; v < vectors; ++v) to[v] = from[v * vector_stride];
      }
      std::fill(to + vectors, to + word_stride, 0);
    }
  }
  void bytes(const uint8_t* from, int64_t vectors, int16_t* to, int64_t word_stride,
             int64_t step) const {
    const auto zero = static_cast<int16_t>(decoding.zero);
    for (int64_t v = 0; v < vectors; ++v) {
      for (int64_t k = 0; k < round_up(depth, 2); ++k) {
        to[(k / 2 * word_stride + v * step) * 2 + k % 2] =
            k < depth ? (from[v * vector_stride + k * depth_stride] ^ decoding.flip) - zero : 0;
      }
    }
  }
};

/// A tile is some panels of one product.
class MatmulKernel : public Kernel {
 public:
  MatmulKernel(const Node& node, Matrices matrices, const KernelTable& table, int threads)
      : m_(std::move(matrices)),
        table_(table),
        type_(node.output()->type),
        is_float_(type_.dtype == DType::kFloat32),
        kernels_(is_float_ ? table.gemm_f32 : table.gemm_i16),
        width_(kernels_.best_vectors * table.lanes),
        words_(is_float_ ? m_.depth : divide_up(m_.depth, 2)),
        columns_(Split::among(std::ssize(m_.pairs) >= threads ? 1 : threads, m_.columns,
                              m_.rows * m_.depth / 8, width_)),
        left_{m_.adjoint_lhs ? 1 : m_.depth, m_.adjoint_lhs ? m_.rows : 1, m_.depth,
              decoding_of(node.input(0)->type)},
        right_{m_.adjoint_rhs ? m_.depth : 1, m_.adjoint_rhs ? 1 : m_.columns, m_.depth,
               decoding_of(node.input(1)->type)},
        scale_(width_, is_float_ ? 1
                                 : finite_scale(sum_to_output_scale(
                                       node.input(0)->type, node.input(1)->type, type_, 0))),
        offset_(width_, static_cast<float>(affine_of(type_).zero_point)),
        clamp_(clamp_of(m_.activation, type_)) {
    // Adjoint floats are read in place, as segments of one word.
    const bool is_scattered = is_float_ && m_.adjoint_lhs;
    for (int64_t row = 0; row < m_.rows; ++row)
      row_offsets_.push_back(row * (is_scattered ? 1 : words_) * 4);
    for (int64_t k = 0; k < (is_scattered ? m_.depth : 1); ++k)
      segment_offsets_.push_back(k * m_.rows * 4);
  }

  std::string name() const override { return kernel_name("matmul", type_, table_); }
  int64_t tiles() const override { return std::ssize(m_.pairs) * columns_.parts(); }
  size_t scratch_bytes() const override {
    return ((words_ + 1) * width_ + (is_float_ ? 0 : m_.rows * words_)) * 4;
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const int64_t product = tile / columns_.parts(), size = is_float_ ? sizeof(float) : 1;
    const std::byte* a = io.inputs[0] + m_.pairs[product].first * m_.rows * m_.depth * size;
    const std::byte* b = io.inputs[1] + m_.pairs[product].second * m_.depth * m_.columns * size;
    std::byte* out = io.outputs[0] + product * m_.rows * m_.columns * size;
    const float* bias = io.inputs.size() > 2 ? io.input<float>(2) : nullptr;
    const Range some = columns_[tile % columns_.parts()];
    if (is_float_ && m_.adjoint_rhs && !m_.adjoint_lhs && m_.rows <= kFewRows) {
      return run_unpacked(reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b),
                          bias, some, reinterpret_cast<float*>(out));
    }

    auto* start = reinterpret_cast<float*>(scratch);
    std::byte* panel = scratch + width_ * 4;
    if (!is_float_) {
      std::byte* widened = panel + words_ * width_ * 4;
      left_.bytes(reinterpret_cast<const uint8_t*>(a), m_.rows, reinterpret_cast<int16_t*>(widened),
                  1, words_);
      a = widened;
    }
    for (int64_t column = some.first; column < some.end; column += width_) {
      const int64_t count = std::min(width_, some.end - column),
                    vectors = divide_up<int64_t>(count, table_.lanes);
      const std::byte* first = b + column * right_.vector_stride * size;
      if (is_float_) {
        right_.floats(reinterpret_cast<const float*>(first), count, reinterpret_cast<float*>(panel),
                      vectors * table_.lanes);
      } else {
        right_.bytes(reinterpret_cast<const uint8_t*>(first), count,
                     reinterpret_cast<int16_t*>(panel), vectors * table_.lanes, 1);
      }
      std::fill_n(start, width_, 0);
      if (bias != nullptr) std::copy_n(bias + column, count, start);
      const int64_t segments = std::ssize(segment_offsets_);
      kernels_.panels[vectors - 1].run({a, row_offsets_.data(), m_.rows, segment_offsets_.data(),
                                        segments, words_ / segments, panel, start, scale_.data(),
                                        offset_.data(), nullptr, out + column * size, m_.columns,
                                        count, clamp_});
    }
  }

 private:
  /// Too few to repay packing.
  static constexpr int64_t kFewRows = 4;

  void run_unpacked(const float* a, const float* b, const float* bias, Range some,
                    float* out) const {
    for (int64_t row = 0; row < m_.rows; ++row) {
      float* sums = out + row * m_.columns;
      table_.dot_rows(a + row * m_.depth, b + some.first * m_.depth, m_.depth, some.size(),
                      sums + some.first);
      for (int64_t i = some.first; i < some.end; ++i) {
        sums[i] = std::clamp(sums[i] + (bias != nullptr ? bias[i] : 0), clamp_.min, clamp_.max);
      }
    }
  }

  Matrices m_;
  const KernelTable& table_;
  const TensorType& type_;
  bool is_float_;
  const GemmKernels& kernels_;
  /// A panel's columns, and a column's words.
  int64_t width_;
  int64_t words_;
  Split columns_;
  Interleaver left_;
  Interleaver right_;
  std::vector<float> scale_;
  std::vector<float> offset_;
  Clamp clamp_;
  std::vector<ptrdiff_t> row_offsets_;
  std::vector<ptrdiff_t> segment_offsets_;
};

std::optional<Matrices> matrices_of(const Node& node) {
  const Dims a = node.input(0)->shape().dims(), b = node.input(1)->shape().dims();
  if (const auto* op = node.as<FullyConnected>()) {
    if (op->weights_format != FullyConnected::kRowMajor) return std::nullopt;
    return Matrices{a.product() / b[1], b[1], b[0], false, true, op->activation, {{0, 0}}};
  }
  const BatchMatMul op =
      node.as<BatchMatMul>() ? *node.as<BatchMatMul>() : node.as<BatchMatMulV2>()->as_builtin();
  const Dims out = node.output()->shape().dims(), batches = out.first(out.size() - 2);
  Matrices m{out[batches.size()], a[a.size() - 1 - op.adjoint_lhs],
             out.back(),          op.adjoint_lhs,
             op.adjoint_rhs,      Activation::kNone};
  StridedOffset left = StridedOffset::broadcasting(a.first(a.size() - 2), batches);
  StridedOffset right = StridedOffset::broadcasting(b.first(b.size() - 2), batches);
  m.pairs.resize(batches.product());
  for (auto& pair : m.pairs) pair = {left.next(), right.next()};
  return m;
}

}  // namespace

std::optional<Claim> claim_matmul(const Request& request) {
  constexpr int64_t kMaxByteDepth = INT32_MAX / (255 * 255);
  const Node& node = request.node;
  const DType type = node.output()->dtype();
  const auto fits = [&](const Value* input) {
    return !input || (input->dtype() == type && is_float_or_byte(input->type));
  };
  std::optional<Matrices> matrices = matrices_of(node);
  if (!matrices || !std::ranges::all_of(node.inputs(), fits) || matrices->depth == 0)
    return std::nullopt;
  const std::optional<Activation> clamp = request.clamp_with(matrices->activation);
  if (!clamp || (type != DType::kFloat32 && matrices->depth > kMaxByteDepth)) return std::nullopt;
  matrices->activation = *clamp;
  return Claim{
      {&node},
      {node.inputs().begin(), node.inputs().end()},
      {},
      [&node, matrices = *matrices, &table = request.table](const Preparation& preparation) {
        return Variants{std::make_shared<MatmulKernel>(node, matrices, table, preparation.threads)};
      }};
}

}  // namespace oned::cpu
