#include "core/ops/batch_matmul.h"

#include "core/ops/strided_offset.h"
#include "core/ops/weighted_sum.h"

namespace oned {

static void infer(const BatchMatMul& op, Inference& io) {
  const Shape &a = io.shape(0), &b = io.shape(1);
  require(a.rank() >= 2 && b.rank() >= 2, "shapes ", a, " and ", b, " are not both matrices");
  const int a_batch = a.rank() - 2, b_batch = b.rank() - 2;
  const int rows = a_batch + op.adjoint_lhs, columns = b_batch + !op.adjoint_rhs;
  require(!a[a_batch + !op.adjoint_lhs].conflicts_with(b[b_batch + op.adjoint_rhs]), "shapes ", a,
          " and ", b, " cannot be multiplied");
  infer_weighted_sum(io, {.channel_axis = columns},
                     broadcast(a.first(a_batch), b.first(b_batch)) + Shape{a[rows], b[columns]},
                     io.type(0) == DType::kInt8 ? TypeSet{DType::kInt32} : TypeSet{});
}

static StridedBox transposed_matrices(const Dims& dims) {
  StridedBox box{dims, dims.strides()};
  const int last = dims.size() - 1;
  std::swap(box.dims[last - 1], box.dims[last]);
  std::swap(box.strides[last - 1], box.strides[last]);
  return box;
}

static void eval(const BatchMatMul& op, Evaluation& io) {
  const Dims a = io.input(0).dims(), b = io.input(1).dims(), out = io.output().dims();
  const Dims batches = out.first(out.size() - 2);
  const int64_t rows = out[batches.size()], columns = out.back();
  const int64_t depth = a[a.size() - 1 - op.adjoint_lhs];
  const bool is_wide = io.input(0).dtype() == DType::kInt16;
  SumRules rules{
      .rescaling = is_wide ? Rescaling::kWideFixedPoint : Rescaling::kFixedPoint,
      .row_scheme = op.asymmetric_quantize_inputs ? RowScheme::kAsymmetric : RowScheme::kSymmetric,
      .row_length = depth};
  if (op.adjoint_lhs) rules.input_order = transposed_matrices(a);
  if (!op.adjoint_rhs) rules.weights_order = transposed_matrices(b);
  WeightedSum sum(io, rules);
  StridedOffset in_a = StridedOffset::broadcasting(a.first(a.size() - 2), batches);
  StridedOffset in_b = StridedOffset::broadcasting(b.first(b.size() - 2), batches);
  for (int64_t left = batches.product(); left > 0; --left) {
    const int64_t first_row = in_a.next() * rows, first_column = in_b.next() * columns;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        sum.add((first_row + row) * depth, (first_column + column) * depth, depth);
        sum.finish(column);
      }
    }
  }
}

constinit const OpDef BatchMatMul::def =
    define<BatchMatMul, infer, eval>({.name = "BATCH_MATMUL",
                                      .options = "BatchMatMulOptions",
                                      .inputs = 2,
                                      .types = kFloatOrQuantized});

static void infer(const BatchMatMulV2& op, Inference& io) { infer(op.as_builtin(), io); }
static void eval(const BatchMatMulV2& op, Evaluation& io) { eval(op.as_builtin(), io); }

constinit const OpDef BatchMatMulV2::def = define<BatchMatMulV2, infer, eval>(
    {.name = "BatchMatMulV2", .inputs = 2, .types = kFloat32Only, .custom = Custom::kMap});

}  // namespace oned
