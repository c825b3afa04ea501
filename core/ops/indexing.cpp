#include "core/ops/indexing.h"

#include "core/ops/copying.h"
#include "core/ops/ggml_blocks.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

static int shared_axes(const Gather& op, int index_rank) {
  return op.batch_dims < 0 ? op.batch_dims + index_rank : op.batch_dims;
}

static void infer(const Gather& op, Inference& io) {
  require_integers(io, 1);
  const Shape &data = io.shape(0), &indices = io.shape(1);
  const int axis = normalize_axis(op.axis, data.rank()), shared = shared_axes(op, indices.rank());
  require(0 <= shared && shared <= std::min(axis, indices.rank()), "batch_dims ", op.batch_dims,
          " does not fit axis ", axis, " and indices ", indices);
  const Shape leading =
      unify(data.first(shared), indices.first(shared)) + data.first(axis).from(shared);
  io.set_output(0, kGgmlTypes.contains(io.type(0)) ? DType::kFloat32 : io.type(0),
                leading + indices.from(shared) + data.from(axis + 1));
}

static void eval(const Gather& op, Evaluation& io) {
  const TensorView data = io.input(0), indices = io.input(1);
  const MutableTensorView output = io.output();
  const auto [outer, length, inner] = split_at(data.dims(), op.axis);
  const int64_t batches = data.dims().first(shared_axes(op, indices.rank())).product();
  const int64_t picks = indices.elements() / batches;
  const ElementCopier copy(data, output);
  for (int64_t row = 0; row < outer; ++row) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t index = index_at(indices, row / (outer / batches) * picks + pick, length);
      const int64_t source = (row * length + index) * inner, target = (row * picks + pick) * inner;
      if (kGgmlTypes.contains(data.dtype())) {
        decode_ggml(data, source, output.as<float>().subspan(target, inner));
      } else {
        copy(source, target, inner);
      }
    }
  }
}

constinit const OpDef Gather::def =
    define<Gather, infer, eval>({.name = "GATHER",
                                 .options = "GatherOptions",
                                 .inputs = 2,
                                 .kind = OpKind::kMovesData,
                                 .types = kMovableTypes | kGgmlTypes});

/// The shape of the slices that the rows of input `i` pick from a tensor of shape `whole`.
static Shape picked_shape(const Inference& io, int i, const Shape& whole) {
  require_integers(io, i);
  const Shape& indices = io.shape(i);
  require(indices.rank() >= 1, "the indices cannot be a scalar");
  if (!indices.back().is_known() || !whole.has_rank()) return Shape::unranked();
  require(indices.back().value() <= whole.rank(), "indices ", indices, " do not fit ", whole);
  return indices.first(indices.rank() - 1) + whole.from(indices.back().value());
}

/// Calls `visit(offset in the whole, offset in the slices, count)` for each row of indices.
template <class Visit>
static void for_each_slice(const TensorView& indices, const Dims& whole, const Visit& visit) {
  const Dims dims = indices.dims(), indexed = whole.first(dims.back());
  const int64_t run = whole.from(indexed.size()).product();
  for (int64_t row = 0, rows = dims.first(dims.size() - 1).product(); row < rows; ++row) {
    visit(position_at(indices, row * indexed.size(), indexed) * run, row * run, run);
  }
}

static void infer(const GatherNd&, Inference& io) {
  io.set_output(0, io.type(0), picked_shape(io, 1, io.shape(0)));
}

static void eval(const GatherNd&, Evaluation& io) {
  for_each_slice(io.input(1), io.input(0).dims(), ElementCopier(io.input(0), io.output()));
}

constinit const OpDef GatherNd::def = define<GatherNd, infer, eval>({.name = "GATHER_ND",
                                                                     .options = "GatherNdOptions",
                                                                     .inputs = 2,
                                                                     .kind = OpKind::kMovesData,
                                                                     .types = kMovableTypes});

static void infer(const ScatterNd&, Inference& io) {
  io.supported_if(!needs_rescaling(io.input(1), io.declared(0)), "the output has another scale");
  Shape output = listed_shape(io, 2);
  require(!picked_shape(io, 0, output).conflicts_with(io.shape(1)), "updates ", io.shape(1),
          " do not fit indices ", io.shape(0), " into ", output);
  io.set_output(0, io.type(1), std::move(output));
}

template <class T>
static T accumulated(T sum, T update) {
  if constexpr (std::is_same_v<T, bool>) {
    return sum || update;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(update));  // Wraps.
  } else {
    return sum + update;
  }
}

static void eval(const ScatterNd&, Evaluation& io) {
  clear_bytes(io.output());
  visit_type<float, int8_t, uint8_t, int32_t, int64_t, bool>(io.output().dtype(), [&]<class T>(T) {
    const std::span<const T> updates = io.input(1).as<T>();
    const std::span<T> out = io.output().as<T>();
    for_each_slice(io.input(0), io.output().dims(), [&](int64_t to, int64_t from, int64_t count) {
      for (int64_t i = 0; i < count; ++i) out[to + i] = accumulated(out[to + i], updates[from + i]);
    });
  });
}

constinit const OpDef ScatterNd::def = define<ScatterNd, infer, eval>(
    {.name = "SCATTER_ND",
     .options = "ScatterNdOptions",
     .inputs = 3,
     .types = kIndexTypes | TypeSet{DType::kFloat32, DType::kInt8, DType::kUInt8, DType::kBool},
     .typed_input = 1});

static void infer(const SparseToDense&, Inference& io) {
  require_integers(io, 0);
  io.require_same_type(2, 3);
  require_one_element(io, 3);
  const Shape &indices = io.shape(0), &values = io.shape(2);
  Shape output = listed_shape(io, 1);
  require(
      indices.rank() <= 2 && !io.shape(1)[0].conflicts_with(indices.rank() == 2 ? indices[1] : 1),
      "indices ", indices, " do not fit ", output);
  require(values.rank() == 0 || !values.conflicts_with({indices.rank() == 0 ? 1 : indices[0]}),
          "values ", values, " do not fit indices ", indices);
  io.set_output(0, io.type(2), std::move(output));
}

static void eval(const SparseToDense&, Evaluation& io) {
  const TensorView indices = io.input(0), values = io.input(2);
  const Dims dims = io.output().dims();
  fill_with(io.output(), io.input(3));
  const ElementCopier copy(values, io.output());
  for (int64_t row = 0, rows = indices.rank() == 0 ? 1 : indices.dims()[0]; row < rows; ++row) {
    copy(values.rank() == 0 ? 0 : row, position_at(indices, row * dims.size(), dims));
  }
}

constinit const OpDef SparseToDense::def = define<SparseToDense, infer, eval>(
    {.name = "SPARSE_TO_DENSE", .options = "SparseToDenseOptions", .inputs = 4, .typed_input = 2});

}  // namespace oned
