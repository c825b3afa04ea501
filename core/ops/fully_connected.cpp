#include "core/ops/fully_connected.h"

#include "core/ops/reshaping.h"

namespace oned {

static void infer(const FullyConnected& op, Inference& io) {
  const Shape &x = io.shape(0), &w = io.shape(1, 2);
  require(!w[1].is(0), "the weights have no columns");
  io.supported_if(op.weights_format == 0, "weights_format ", op.weights_format,
                  " is not supported");
  Shape rows;
  if (op.keep_num_dims) {
    require(x.rank() > 0 && !x.back().conflicts_with(w[1]), "input ", x, " does not fit weights ",
            w);
    rows = x.first(x.rank() - 1);
  } else {
    rows = {w[1].is_known() ? reshaped(x, {-1, w[1].value()})[0] : Dim::unknown()};
  }
  infer_weighted_sum(io, op.activation, FullyConnected::kChannelAxis, rows + Shape{w[0]});
}

static void eval(const FullyConnected& op, Evaluation& io) {
  const int64_t units = io.input(1).dims()[0], depth = io.input(1).dims()[1];
  const int64_t rows = io.input(0).elements() / depth;
  with_weighted_sum(io, op.activation, [&](auto sum) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t unit = 0; unit < units; ++unit) {
        sum.start(unit);
        sum.add(row * depth, unit * depth, depth);
        sum.finish();
      }
    }
  });
}

constinit const OpDef FullyConnected::def =
    define<FullyConnected, infer, eval>({.name = "FULLY_CONNECTED",
                                         .options = "FullyConnectedOptions",
                                         .inputs = {2, 3},
                                         .types = kFloatOrQuantized});

}  // namespace oned
