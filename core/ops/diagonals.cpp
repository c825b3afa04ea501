#include "core/ops/diagonals.h"

#include "core/ops/copying.h"
#include "core/ops/operands.h"

namespace oned {

static const Shape& matrices(const Inference& io) {
  require(io.shape(0).rank() >= 2, "input 0 has shape ", io.shape(0), ", but must hold matrices");
  return io.shape(0);
}

static void write_diagonals(const TensorView& diagonals, const MutableTensorView& output) {
  const Dims dims = output.dims(), matrix = dims.from(dims.size() - 2);
  write_box({diagonals, output}, {{dims.first(dims.size() - 2).product(), diagonals.dims().back()},
                                  {matrix.product(), matrix[1] + 1}});
}

static void infer(const MatrixDiag&, Inference& io) {
  const Shape& input = io.shape(0);
  require(input.rank() >= 1, "the input cannot be a scalar");
  io.set_output(0, io.type(0), input + Shape{input.back()});
}

static void eval(const MatrixDiag&, Evaluation& io) {
  clear_bytes(io.output());  // As in TFLite, whatever the zero point.
  write_diagonals(io.input(0), io.output());
}

constinit const OpDef MatrixDiag::def = define<MatrixDiag, infer, eval>(
    {.name = "MATRIX_DIAG", .options = "MatrixDiagOptions", .kind = OpKind::kMovesData});

static void infer(const MatrixSetDiag&, Inference& io) {
  io.require_same_type(0, 1);
  const Shape &input = matrices(io), matrix = input.from(input.rank() - 2);
  const Dim length =
      matrix.is_static() ? std::min(matrix[0].value(), matrix[1].value()) : Dim::unknown();
  require(!io.shape(1).conflicts_with(input.first(input.rank() - 2) + Shape{length}), "diagonals ",
          io.shape(1), " do not fit ", input);
  io.set_output(0, io.type(0), input);
}

static void eval(const MatrixSetDiag&, Evaluation& io) {
  ElementCopier(io.input(0), io.output())(0, 0, io.output().elements());
  write_diagonals(io.input(1), io.output());
}

constinit const OpDef MatrixSetDiag::def = define<MatrixSetDiag, infer, eval>(
    {.name = "MATRIX_SET_DIAG", .options = "MatrixSetDiagOptions", .inputs = 2});

static void infer(const MatrixBandPart&, Inference& io) {
  for (const int i : {1, 2}) {
    require_integers(io, i);
    require_one_element(io, i);
  }
  io.set_output(0, io.type(0), matrices(io));
}

static void eval(const MatrixBandPart&, Evaluation& io) {
  const Dims dims = io.output().dims();
  const int64_t rows = dims[dims.size() - 2], columns = dims.back();
  const auto width = [&](int i, int64_t all) {
    const int64_t listed = integer_at(io.input(i), 0);
    return listed < 0 ? all : std::min(listed, all);
  };
  const int64_t lower = width(1, rows), upper = width(2, columns);
  fill_with_zero(io.output());
  const ElementCopier copy(io.input(0), io.output());
  for (int64_t line = 0, lines = dims.product() / columns; line < lines; ++line) {
    const int64_t first = std::max<int64_t>(line % rows - lower, 0);
    const int64_t end = std::min(line % rows + upper + 1, columns);
    if (first < end) copy(line * columns + first, line * columns + first, end - first);
  }
}

constinit const OpDef MatrixBandPart::def = define<MatrixBandPart, infer, eval>(
    {.name = "MatrixBandPart", .inputs = 3, .kind = OpKind::kMovesData, .custom = Custom::kMap});

}  // namespace oned
