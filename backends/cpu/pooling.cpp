#include "core/ops/pooling.h"

#include "backends/common/reduced_axes.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/reduction.h"

namespace oned::cpu {
namespace {

/// Sums of bytes stay exact in a float up to this many, whatever their order.
constexpr int64_t kMaxByteTerms = (1 << 24) / 255;

WindowArgs reduction(Reducer reducer, const TensorType& in, const TensorType& out,
                     Activation activation) {
  const ConvertArgs to_output = conversion(in, out, activation);
  return {.reducer = reducer,
          .decoding = to_output.decoding,
          .scale = to_output.scale,
          .offset = to_output.offset,
          .clamp = to_output.clamp};
}

/// Computes output rows of a pool.
class PoolRows {
 public:
  PoolRows(const Request& request, const Pool2D& op, Reducer reducer) {
    const TensorType& input = request.node.input(0)->type;
    window_ = op.window(input.shape.dims());
    reduce_ = kernels_for(request.table, input).reduce_window;
    size_ = element_size(input.dtype);
    args_ = reduction(reducer, input, request.node.output()->type, op.activation);
    args_.channels = args_.column_stride = args_.out_step = input.shape[3].value();
    args_.row_stride = window_.columns.input * args_.channels;
    args_.in_step = window_.columns.stride * args_.channels;
  }

  void operator()(const Operands& io, Range range) const {
    const WindowAxis &rows = window_.rows, &columns = window_.columns;
    // The outputs before this one have windows that end inside the image.
    const int64_t room = columns.input + columns.pad_before - columns.taps;
    const int64_t inner_end = room < 0 ? 0 : std::min(room / columns.stride + 1, columns.output);
    WindowArgs args = args_;
    for (int64_t row = range.first; row < range.end; ++row) {
      const int64_t y = row % rows.output;
      const int64_t top = row / rows.output * rows.input + rows.position(y, rows.first_tap(y));
      args.rows = rows.end_tap(y) - rows.first_tap(y);
      for (int64_t x = 0; x < columns.output; x += args.count) {
        const int64_t tap = columns.first_tap(x);
        args.columns = columns.end_tap(x) - tap;
        args.count = args.columns == columns.taps ? inner_end - x : 1;
        args.in = io.inputs[0] +
                  (top * args.row_stride + columns.position(x, tap) * args.channels) * size_;
        args.out = io.outputs[0] + (row * columns.output + x) * args.channels * size_;
        if (args.reducer == Reducer::kSum) {
          args.scale = args_.scale / static_cast<float>(args.rows * args.columns);
        }
        reduce_(args);
      }
    }
  }

 private:
  Window window_;
  void (*reduce_)(const WindowArgs&);
  int64_t size_;
  WindowArgs args_;
};

/// The divisor nearest below the square root, since sums of partial sums lose the least.
int64_t balanced_rows(int64_t terms) {
  int64_t rows = 1;
  for (int64_t divisor = 2; divisor * divisor <= terms; ++divisor) {
    if (terms % divisor == 0) rows = divisor;
  }
  return rows;
}

}  // namespace

std::optional<Claim> claim_pool(const Request& request) {
  const Node& node = request.node;
  const Pool2D* op = node.as<AveragePool2D>();
  const Reducer reducer = op != nullptr ? Reducer::kSum : Reducer::kMax;
  if (op == nullptr) op = node.as<MaxPool2D>();
  if (!is_clamp(op->activation)) return std::nullopt;
  const TensorType& input = node.input(0)->type;
  if (!is_float_or_quantized(input)) return std::nullopt;
  const Dims in = input.shape.dims(), out = node.output()->shape().dims();
  const int64_t taps =
      std::min<int64_t>(op->filter_height, in[1]) * std::min<int64_t>(op->filter_width, in[2]);
  return Claim{
      {&node},
      {node.input(0)},
      {},
      over_ranges(kernel_name("pool", input, request.table),
                  {out[0] * out[1], out[2] * out[3] * taps}, PoolRows(request, *op, reducer))};
}

std::optional<Claim> claim_reduction(const Request& request) {
  const Node& node = request.node;
  if (!node.input(1)->is_constant() || !is_float_or_quantized(node.output()->type))
    return std::nullopt;
  const TensorType& input = node.input(0)->type;
  const std::optional<Dims> parts = around_reduced_axes(node);
  if (!parts || !is_float_or_quantized(input) || input.elements() == 0) return std::nullopt;
  const int64_t terms = (*parts)[1], inner = (*parts)[2];
  if (inner == 1 && is_quantized_byte(input) && terms > kMaxByteTerms) return std::nullopt;

  const Reducer reducer = node.as<ReduceMax>()   ? Reducer::kMax
                          : node.as<ReduceMin>() ? Reducer::kMin
                                                 : Reducer::kSum;
  WindowArgs fixed = reduction(reducer, input, node.output()->type, Activation::kNone);
  if (node.as<Mean>()) fixed.scale /= static_cast<float>(terms);
  fixed.rows = inner == 1 ? 1 : balanced_rows(terms);
  fixed.columns = terms / fixed.rows;
  fixed.row_stride = fixed.columns * inner;
  fixed.column_stride = fixed.out_step = inner;
  fixed.in_step = terms * inner;
  const auto body = [fixed, inner, &kernels = kernels_for(request.table, input),
                     size = element_size(input.dtype)](const Operands& io, Range range) {
    WindowArgs args = fixed;
    for (int64_t at = range.first; at < range.end; at += args.count * args.channels) {
      args.channels = std::min(inner - at % inner, range.end - at);
      args.count = args.channels < inner ? 1 : (range.end - at) / inner;
      args.in = io.inputs[0] + (at / inner * args.in_step + at % inner) * size;
      args.out = io.outputs[0] + at * size;
      (inner == 1 ? kernels.reduce_run : kernels.reduce_window)(args);
    }
  };
  const Work work{(*parts)[0] * inner, terms, inner == 1 ? 1 : request.table.lanes};
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("reduce", input, request.table), work, body)};
}

}  // namespace oned::cpu
