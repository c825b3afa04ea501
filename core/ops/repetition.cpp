#include "core/ops/repetition.h"

#include "core/ops/copying.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

/// Input 1, which has a number for each axis of input 0.
static Shape factors_per_axis(const Inference& io) {
  const int rank = io.shape(0).rank();
  require_integers(io, 1, {rank});
  return unify(listed_shape(io, 1), Shape::unknown(rank));
}

static void infer(const Tile&, Inference& io) {
  Shape output = factors_per_axis(io);
  for (int axis = 0; axis < output.rank(); ++axis) output[axis] = io.shape(0)[axis] * output[axis];
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Tile&, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  copy_remapped(io, [&](int axis, int64_t index) { return index % dims[axis]; });
}

constinit const OpDef Tile::def = define<Tile, infer, eval>(
    {.name = "TILE", .options = "TileOptions", .inputs = 2, .kind = OpKind::kMovesData});

template <class Op>
static void infer_broadcast(const Op&, Inference& io) {
  Shape output = listed_shape(io, 1);
  if (output.has_rank()) {
    const Shape both = broadcast(io.shape(0), output);
    require(!both.conflicts_with(output), io.shape(0), " does not broadcast to ", output);
    output = unify(output, both);
  }
  io.set_output(0, io.type(0), std::move(output));
}

template <class Op>
static void copy_broadcast(const Op&, Evaluation& io) {
  const Dims to = io.output().dims();
  read_box({io.input(0), io.output()}, {to, broadcast_strides(io.input(0).dims(), to.size())});
}

constinit const OpDef BroadcastTo::def =
    define<BroadcastTo, infer_broadcast, copy_broadcast>({.name = "BROADCAST_TO",
                                                          .options = "BroadcastToOptions",
                                                          .inputs = 2,
                                                          .kind = OpKind::kMovesData});

constinit const OpDef CustomBroadcastTo::def =
    define<CustomBroadcastTo, infer_broadcast, copy_broadcast>(
        {.name = "BroadcastTo", .inputs = 2, .kind = OpKind::kMovesData, .custom = Custom::kMap});

static void infer(const Dilate&, Inference& io) {
  io.require_same_type(0, 2);
  require_one_element(io, 2);
  const Shape dilations = factors_per_axis(io);
  Shape output = io.shape(0);
  for (int axis = 0; axis < output.rank(); ++axis) {
    require(!dilations[axis].is(0), "a dilation cannot be 0");
    Dim& size = output[axis];
    if (dilations[axis].is(1) || size.is(0)) continue;
    size = size.is_known() ? dilations[axis] * (size.value() - 1) + 1 : Dim::unknown();
  }
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Dilate&, Evaluation& io) {
  fill_with(io.output(), io.input(2));
  StridedBox spread{io.input(0).dims(), io.output().dims().strides()};
  for (int axis = 0; axis < spread.dims.size(); ++axis) {
    if (spread.dims[axis] > 1) spread.strides[axis] *= integer_at(io.input(1), axis);
  }
  write_box({io.input(0), io.output()}, spread);
}

constinit const OpDef Dilate::def = define<Dilate, infer, eval>(
    {.name = "DILATE", .options = "DilateOptions", .inputs = 3, .kind = OpKind::kMovesData});

}  // namespace oned
