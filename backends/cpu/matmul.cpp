#include "backends/common/matrices.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/denormals.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/packed_layer.h"
#include "backends/cpu/tiling.h"
#include "backends/cpu/transposition.h"
#include "core/ops/weighted_sum.h"

namespace oned::cpu {
namespace {

// Matrix products whose right side is known only when they run, and so is packed each time.

/// Lays the vectors of a matrix side by side, word by word.
struct Interleaver {
  int64_t vector_stride;
  int64_t depth_stride;
  int64_t depth;

  /// Word `w` of vector `v` goes to word `w * word_stride + v * step`. It is a pair of
  /// `part(element)`.
  template <class Part>
  void pairs(const int16_t* from, int64_t vectors, uint32_t* to, int64_t word_stride, int64_t step,
             Part part) const {
    const auto bits = [&](int16_t x) -> uint32_t { return static_cast<uint16_t>(part(x)); };
    const int64_t stride = vector_stride;
    for (int64_t k = 0; k < depth; k += 2, to += word_stride) {
      const int16_t* low = from + k * depth_stride;
      if (k + 1 == depth) {
        for (int64_t v = 0; v < vectors; ++v) to[v * step] = bits(low[v * stride]);
        break;
      }
      const int16_t* high = low + depth_stride;
      for (int64_t v = 0; v < vectors; ++v)
        to[v * step] = bits(low[v * stride]) | bits(high[v * stride]) << 16;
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
        size_(element_size(type_.dtype)),
        planes_(type_.dtype == DType::kInt16 ? 2 : 1),
        kernels_(is_float_    ? table.gemm_f32
                 : size_ == 1 ? table.gemm_i16
                              : table.gemm_wide),
        width_(kernels_.best_vectors * table.lanes),
        words_(is_float_ ? m_.depth : divide_up(m_.depth, 2)),
        columns_(Split::among(std::ssize(m_.pairs) >= threads ? 1 : threads, m_.columns,
                              m_.rows * m_.depth / 8, width_)),
        left_{m_.adjoint_lhs ? 1 : m_.depth, m_.adjoint_lhs ? m_.rows : 1, m_.depth},
        right_{m_.adjoint_rhs ? m_.depth : 1, m_.adjoint_rhs ? 1 : m_.columns, m_.depth},
        decodings_{decoding_of(node.input(0)->type), decoding_of(node.input(1)->type)},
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
    // The starts and a panel. Then for integers the left side's words, and both sides as int16.
    return (planes_ * words_ + 1) * width_ * 4 +
           (is_float_ ? 0 : (2 * m_.rows + m_.columns) * words_ * 4);
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    const int64_t product = tile / columns_.parts(), size = size_;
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
      std::byte* rest = panel + planes_ * words_ * width_ * 4;
      a = left_as_words(a, rest);
      b = as_int16(b, m_.depth * m_.columns, decodings_[1], rest + 2 * m_.rows * words_ * 4);
    }
    for (int64_t column = some.first; column < some.end; column += width_) {
      const int64_t count = std::min(width_, some.end - column),
                    vectors = divide_up<int64_t>(count, table_.lanes);
      const std::byte* first = b + column * right_.vector_stride * (is_float_ ? size : 2);
      if (is_float_) {
        pack_panel(reinterpret_cast<const float*>(first), m_.depth, right_.depth_stride, count,
                   right_.vector_stride, reinterpret_cast<float*>(panel), vectors * table_.lanes);
      } else {
        pack_integers(reinterpret_cast<const int16_t*>(first), count,
                      reinterpret_cast<uint32_t*>(panel), vectors * table_.lanes);
      }
      std::fill_n(start, width_, 0);
      if (bias != nullptr) std::copy_n(bias + column, count, start);
      const int64_t segments = std::ssize(segment_offsets_);
      kernels_.panels[vectors - 1].run({a,
                                        row_offsets_.data(),
                                        m_.rows,
                                        segment_offsets_.data(),
                                        segments,
                                        words_ / segments,
                                        panel,
                                        start,
                                        scale_.data(),
                                        offset_.data(),
                                        {},
                                        out + column * size,
                                        m_.columns,
                                        count,
                                        clamp_,
                                        planes_});
    }
  }

 private:
  /// Too few to repay packing.
  static constexpr int64_t kFewRows = 4;

  const std::byte* as_int16(const std::byte* matrix, int64_t count, Decoding decoding,
                            std::byte* scratch) const {
    if (size_ == 2) return matrix;
    table_.widen_bytes(matrix, scratch, count, decoding);
    return scratch;
  }

  const std::byte* left_as_words(const std::byte* matrix, std::byte* scratch) const {
    matrix = as_int16(matrix, m_.rows * m_.depth, decodings_[0], scratch + m_.rows * words_ * 4);
    if (!m_.adjoint_lhs && m_.depth % 2 == 0) return matrix;
    left_.pairs(reinterpret_cast<const int16_t*>(matrix), m_.rows,
                reinterpret_cast<uint32_t*>(scratch), 1, words_, std::identity());
    return scratch;
  }

  void pack_integers(const int16_t* first, int64_t count, uint32_t* panel, int64_t width) const {
    if (count < width) std::fill_n(panel, planes_ * words_ * width, 0);
    if (planes_ == 1) return right_.pairs(first, count, panel, width, 1, std::identity());
    right_.pairs(first, count, panel, width, 1, [](int16_t x) { return plane_part(x, 0, 2); });
    right_.pairs(first, count, panel + words_ * width, width, 1,
                 [](int16_t x) { return plane_part(x, 1, 2); });
  }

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
  int64_t size_;
  int planes_;
  const GemmKernels& kernels_;
  /// A panel's columns, and a column's words.
  int64_t width_;
  int64_t words_;
  Split columns_;
  Interleaver left_;
  Interleaver right_;
  Decoding decodings_[2];
  std::vector<float> scale_;
  std::vector<float> offset_;
  Clamp clamp_;
  std::vector<ptrdiff_t> row_offsets_;
  std::vector<ptrdiff_t> segment_offsets_;
};

}  // namespace

std::optional<Claim> claim_matmul(const Request& request) {
  constexpr int64_t kMaxByteDepth = INT32_MAX / (255 * 255);
  const Node& node = request.node;
  const DType type = node.output()->dtype();
  const auto fits = [&](const Value* input) {
    return !input || (input->dtype() == type && is_float_or_quantized(input->type) &&
                      (type != DType::kInt16 || affine_of(input->type).zero_point == 0));
  };
  std::optional<Matrices> matrices = matrices_of(node);
  if (!matrices || !std::ranges::all_of(node.inputs(), fits) || matrices->depth == 0)
    return std::nullopt;
  const std::optional<Activation> clamp = request.clamp_with(matrices->activation);
  if (!clamp || (element_size(type) == 1 && matrices->depth > kMaxByteDepth)) return std::nullopt;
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
