#include "core/ops/fully_connected.h"

#include "core/ops/reshaping.h"

namespace oned {

/// Rows and columns of the blocks in which the weights are stored.
static Dims block_of(const FullyConnected& op) {
  if (op.weights_format == FullyConnected::kShuffled4x16) return {4, 16};
  if (op.weights_format == FullyConnected::kShuffled16x1) return {16, 1};
  return {1, 1};
}

static void check_format(const FullyConnected& op, Inference& io) {
  const bool has_workspace = op.weights_format == FullyConnected::kShuffled4x16;
  require(has_workspace || io.output_count() == 1, "it has 2 outputs, but takes 1");
  if (io.output_count() == 2) io.set_output(1, io.declared(1).dtype, io.shape(0));
  if (op.weights_format == FullyConnected::kRowMajor) return;
  const Dims block = block_of(op);
  io.supported_if(block[0] > 1, "weights_format ", op.weights_format, " is not supported");
  io.supports_types(1, {has_workspace ? DType::kUInt8 : DType::kFloat32});
  const Shape& w = io.shape(1);
  require(w[0].value_or(0) % block[0] == 0 && w[1].value_or(0) % block[1] == 0, "weights ", w,
          " are not made of blocks of ", block);
}

static void infer(const FullyConnected& op, Inference& io) {
  const Shape &x = io.shape(0), &w = io.shape(1, 2);
  require(!w[1].is(0), "the weights have no columns");
  check_format(op, io);
  Shape rows;
  if (op.keep_num_dims) {
    require(x.rank() > 0 && !x.back().conflicts_with(w[1]), "input ", x, " does not fit weights ",
            w);
    rows = x.first(x.rank() - 1);
  } else {
    rows = {w[1].is_known() ? reshaped(x, {-1, w[1].value()})[0] : Dim::unknown()};
  }
  infer_weighted_sum(io, {op.activation, FullyConnected::kChannelAxis}, rows + Shape{w[0]},
                     io.type(0) == DType::kUInt8 ? TypeSet{DType::kInt16} : TypeSet{});
}

static Rescaling rescaling_of(const Evaluation& io) {
  if (io.input(1).dtype() == DType::kInt16) return Rescaling::kWideFixedPoint;
  return io.output_count() == 2 ? Rescaling::kFixedPoint : Rescaling::kReal;
}

static void eval(const FullyConnected& op, Evaluation& io) {
  const int64_t units = io.input(1).dims()[0], depth = io.input(1).dims()[1];
  const int64_t rows = io.input(0).elements() / depth;
  SumRules rules{
      .activation = op.activation,
      .rescaling = rescaling_of(io),
      .row_scheme = op.asymmetric_quantize_inputs ? RowScheme::kAsymmetric : RowScheme::kSymmetric,
      .row_length = depth,
      .has_signed_bytes = op.weights_format == FullyConnected::kShuffled4x16};
  if (op.weights_format != FullyConnected::kRowMajor) {
    const Dims block = block_of(op);
    rules.weights_order = {{units / block[0], block[0], depth / block[1], block[1]},
                           {block[0] * depth, block[1], block.product(), 1}};
  }
  if (io.output_count() == 2) clear_bytes(io.output(1));
  WeightedSum sum(io, rules);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t unit = 0; unit < units; ++unit) {
      sum.add(row * depth, unit * depth, depth);
      sum.finish(unit);
    }
  }
}

constinit const OpDef FullyConnected::def =
    define<FullyConnected, infer, eval>({.name = "FULLY_CONNECTED",
                                         .options = "FullyConnectedOptions",
                                         .inputs = {2, 3},
                                         .outputs = {1, 2},
                                         .types = kFloatOrQuantized});

}  // namespace oned
