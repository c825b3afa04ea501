#include "core/ops/reshaping.h"

#include <bitset>

#include "core/ops/copying.h"
#include "core/ops/operands.h"

namespace oned {

Shape reshaped(const Shape& input, const Dims& sizes) {
  const auto check = [&](bool fits) { require(fits, "cannot reshape ", input, " to ", sizes); };
  Shape output;
  Dim given = 1;
  int open_axis = -1;
  for (const int64_t size : sizes) {
    check(size >= 0 || (size == -1 && open_axis < 0));
    if (size == -1) open_axis = output.rank();
    output.push_back(size == -1 ? 1 : size);
    given = given * output.back();
  }
  if (open_axis < 0) {
    check(!input.elements().conflicts_with(given));
    return output;
  }
  // Kept apart, so that [batch, 4, 4] to [-1, 16] keeps its symbol.
  Dim known = 1, unknown = 1;
  for (const Dim& dim : input) {
    Dim& factor = dim.is_known() ? known : unknown;
    factor = factor * dim;
  }
  check(!given.is(0) || !input.elements().conflicts_with(0));
  const bool divides = !given.is(0) && known.value() % given.value() == 0;
  check(divides || given.is(0) || !unknown.is_known());
  if (given.is(0)) {
    output[open_axis] = 0;
  } else {
    output[open_axis] = divides ? unknown * (known.value() / given.value()) : Dim::unknown();
  }
  return output;
}

template <class Op>
static void copy_bytes(const Op&, Evaluation& io) {
  std::ranges::copy(io.input(0).span(), io.output().bytes());
}

static void set_reshaped(Inference& io, Shape shape) {
  io.set_output(0, io.type(0), std::move(shape));
}

static void infer(const Reshape& op, Inference& io) {
  if (!io.has_input(1) || io.shape(1).rank() != 1) {
    // Old converters wrote a scalar's shape as [0].
    const bool is_scalar = op.new_shape == std::vector<int64_t>{0} && io.shape(0).elements().is(1);
    const Dims sizes = is_scalar ? Dims() : Dims(op.new_shape.begin(), op.new_shape.end());
    return set_reshaped(io, reshaped(io.shape(0), sizes));
  }
  if (const std::optional<Dims> sizes = io.constant_dims(1)) {
    return set_reshaped(io, reshaped(io.shape(0), *sizes));
  }
  set_reshaped(io, listed_shape(io, 1));
}

constinit const OpDef Reshape::def =
    define<Reshape, infer, copy_bytes>({.name = "RESHAPE",
                                        .options = "ReshapeOptions",
                                        .inputs = {1, 2},
                                        .kind = OpKind::kReshapes,
                                        .types = kMovableTypes});

static void infer(const Squeeze& op, Inference& io) {
  const Shape& input = io.shape(0);
  if (op.squeeze_dims.empty() && !input.is_static()) return set_reshaped(io, Shape::unranked());
  std::bitset<kMaxRank> listed;
  for (const int64_t axis : op.squeeze_dims) listed.set(normalize_axis(axis, input.rank()));
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    require(!listed[axis] || !input[axis].conflicts_with(1), "axis ", axis, " of ", input,
            " is not of size 1");
    if (listed.none() ? !input[axis].is(1) : !listed[axis]) output.push_back(input[axis]);
  }
  set_reshaped(io, std::move(output));
}

constinit const OpDef Squeeze::def =
    define<Squeeze, infer, copy_bytes>({.name = "SQUEEZE",
                                        .options = "SqueezeOptions",
                                        .kind = OpKind::kReshapes,
                                        .types = kMovableTypes});

static void infer(const ExpandDims&, Inference& io) {
  const int rank = io.shape(0).rank() + 1;
  const std::optional<int64_t> axis = constant_integer(io, 1);
  set_reshaped(
      io, axis ? with_axis(io.shape(0), normalize_axis(*axis, rank), 1) : Shape::unknown(rank));
}

constinit const OpDef ExpandDims::def =
    define<ExpandDims, infer, copy_bytes>({.name = "EXPAND_DIMS",
                                           .options = "ExpandDimsOptions",
                                           .inputs = 2,
                                           .kind = OpKind::kReshapes,
                                           .types = kMovableTypes});

constexpr TypeSet kPlainNumbers =
    kIntegerTypes | kFloatTypes | TypeSet{DType::kComplex64, DType::kComplex128};

static void infer(const Bitcast&, Inference& io) {
  const DType type = io.declared(0).dtype;
  const bool is_plain = kPlainNumbers.contains(type) && kPlainNumbers.contains(io.type(0));
  io.supported_if(is_plain, type, " output is not supported");
  if (!is_plain) return io.set_output(0, type, Shape::unranked());
  const int64_t from = element_size(io.type(0)), to = element_size(type);
  Shape shape = io.shape(0);
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    require(shape.rank() > 0 && !shape.back().conflicts_with(to / from), "the last axis of ",
            io.input(0), " does not make one ", type);
    shape = shape.first(shape.rank() - 1);
  }
  io.set_output(0, type, std::move(shape));
}

constinit const OpDef Bitcast::def = define<Bitcast, infer, copy_bytes>(
    {.name = "BITCAST", .options = "BitcastOptions", .types = kPlainNumbers});

}  // namespace oned
