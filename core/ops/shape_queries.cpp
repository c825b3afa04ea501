#include "core/ops/shape_queries.h"

#include "core/ops/copying.h"
#include "core/ops/operands.h"

namespace oned {

static void infer(const ShapeOf& op, Inference& io) {
  const DType type = kIndexTypes.contains(op.out_type) ? op.out_type : index_type(io, 0);
  io.set_output(0, type, {io.shape(0).rank()});
}

static void eval(const ShapeOf&, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  for (int axis = 0; axis < dims.size(); ++axis) set_number(io.output(), axis, dims[axis]);
}

constinit const OpDef ShapeOf::def = define<ShapeOf, infer, eval>({.name = "SHAPE",
                                                                   .options = "ShapeOptions",
                                                                   .kind = OpKind::kReadsShapes,
                                                                   .types = kMovableTypes});

static void infer(const RankOf&, Inference& io) { io.set_output(0, DType::kInt32, {}); }

static void eval(const RankOf&, Evaluation& io) { set_number(io.output(), 0, io.input(0).rank()); }

constinit const OpDef RankOf::def = define<RankOf, infer, eval>({.name = "RANK",
                                                                 .options = "RankOptions",
                                                                 .kind = OpKind::kReadsShapes,
                                                                 .types = kMovableTypes});

static void infer(const ZerosLike&, Inference& io) { io.set_output(0, io.type(0), io.shape(0)); }

static void eval(const ZerosLike&, Evaluation& io) { fill_with_zero(io.output()); }

constinit const OpDef ZerosLike::def = define<ZerosLike, infer, eval>(
    {.name = "ZEROS_LIKE", .options = "ZerosLikeOptions", .kind = OpKind::kReadsShapes});

static void infer(const BroadcastArgs&, Inference& io) {
  io.require_same_type(0, 1);
  const Dim &a = io.shape(0, 1)[0], &b = io.shape(1, 1)[0];
  const bool is_known = a.is_known() && b.is_known();
  io.set_output(0, io.type(0), {is_known ? std::max(a.value(), b.value()) : Dim::unknown()});
}

static void eval(const BroadcastArgs&, Evaluation& io) {
  const Dims a = to_dims(io.input(0)), b = to_dims(io.input(1));
  const int rank = std::max(a.size(), b.size());
  for (int from_end = 1; from_end <= rank; ++from_end) {
    const int64_t x = from_end <= a.size() ? a[a.size() - from_end] : 1;
    const int64_t y = from_end <= b.size() ? b[b.size() - from_end] : 1;
    require(x == y || x == 1 || y == 1, "shapes ", a, " and ", b, " do not broadcast");
    visit_type<int32_t, int64_t>(io.output().dtype(), [&]<class T>(T) {
      io.output().as<T>()[rank - from_end] = static_cast<T>(x == 1 ? y : x);
    });
  }
}

constinit const OpDef BroadcastArgs::def = define<BroadcastArgs, infer, eval>(
    {.name = "BROADCAST_ARGS", .inputs = 2, .types = kIndexTypes});

}  // namespace oned
