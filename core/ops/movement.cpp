#include "core/ops/movement.h"

#include <bitset>
#include <utility>

#include "core/ops/elements.h"
#include "core/ops/integer_math.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

Dims to_permutation(const TensorView& axes, int rank) {
  Dims permutation;
  std::bitset<kMaxRank> seen;
  for (const int64_t axis : to_dims(axes)) {
    permutation.push_back(normalize_axis(axis, rank));
    seen.set(permutation.back());
  }
  require(permutation.size() == rank && std::cmp_equal(seen.count(), rank), permutation,
          " is not a permutation of ", rank, " axes");
  return permutation;
}

static void supports_rescaling(Inference& io, int i) {
  if (!same_scale(io.input(i), io.declared(0))) supports_float_or_quantized(io, i);
}

static void infer(const Transpose&, Inference& io) {
  const Shape& input = io.shape(0);
  Shape output = Shape::unknown(input.rank());
  if (io.constant_dims(1)) {
    const Dims permutation = to_permutation(*io.constant(1), input.rank());
    for (int axis = 0; axis < input.rank(); ++axis) output[axis] = input[permutation[axis]];
  }
  io.set_output(0, io.type(0), std::move(output));
}

/// Importers fold a transpose of nearly every weight. So floats go in square blocks of the two axes
/// that are densest in the input and in the output.
static void read_words(const uint32_t* in, const StridedBox& box, uint32_t* out) {
  constexpr int64_t kBlock = 16;
  const int last = box.dims.size() - 1;
  const auto stride_of = [&](int axis) {
    return box.dims[axis] > 1 ? box.strides[axis] : INT64_MAX;
  };
  int densest = 0;
  for (int axis = 1; axis < last; ++axis)
    densest = stride_of(axis) < stride_of(densest) ? axis : densest;
  const Dims dense = box.dims.strides();
  const int64_t rows = box.dims[densest], columns = box.dims[last];
  const int64_t from_row = box.strides[densest], from_column = box.strides[last],
                to_row = dense[densest];
  Dims others = box.dims;
  others[densest] = others[last] = 1;
  StridedOffset sources(others, box.strides), targets(others, dense);
  for (int64_t count = others.product(); count > 0; --count) {
    const uint32_t* from = in + sources.next();
    uint32_t* to = out + targets.next();
    for (int64_t top = 0; top < rows; top += kBlock) {
      for (int64_t left = 0; left < columns; left += kBlock) {
        const int64_t bottom = std::min(top + kBlock, rows),
                      right = std::min(left + kBlock, columns);
        for (int64_t y = top; y < bottom; ++y) {
          for (int64_t x = left; x < right; ++x)
            to[y * to_row + x] = from[y * from_row + x * from_column];
        }
      }
    }
  }
}

static void eval(const Transpose&, Evaluation& io) {
  const TensorView input = io.input(0);
  const Dims dense = input.dims().strides();
  Dims strides;
  for (const int64_t axis : to_permutation(io.input(1), input.rank())) {
    strides.push_back(dense[axis]);
  }
  const StridedBox box{io.output().dims(), strides};
  if (input.element_size() != sizeof(uint32_t) || input.rank() < 2)
    return read_box({input, io.output()}, box);
  read_words(input.as<uint32_t>().data(), box, io.output().as<uint32_t>().data());
}

constinit const OpDef Transpose::def =
    define<Transpose, infer, eval>({.name = "TRANSPOSE",
                                    .options = "TransposeOptions",
                                    .inputs = 2,
                                    .kind = OpKind::kMovesData,
                                    .types = kMovableTypes});

static void infer(const Concatenation& op, Inference& io) {
  Shape output = io.shape(0);
  const int axis = normalize_axis(op.axis, output.rank());
  Dim length = 0;
  for (int i = 0; i < io.input_count(); ++i) {
    io.require_same_type(0, i);
    supports_rescaling(io, i);
    Shape part = io.shape(i, output.rank());
    length = length + part[axis];
    part[axis] = output[axis] = Dim::unknown();
    require(!part.conflicts_with(output), "shapes ", io.shape(0), " and ", io.shape(i),
            " differ off axis ", axis);
    output = unify(output, part);
  }
  output[axis] = length;
  if (op.activation != Activation::kNone) supports_float_or_quantized(io, 0);
  supports_activation(io, op.activation);
  io.set_output(0, io.type(0), std::move(output));
}

/// Lays the inputs one after another along an axis of the output.
static void copy_side_by_side(const Evaluation& io, int64_t axis) {
  const auto [outer, length, inner] = split_at(io.output().dims(), axis);
  int64_t start = 0;
  for (int i = 0; i < io.input_count(); ++i) {
    const int64_t run = io.input(i).elements() / outer;
    write_box(ElementCopier(io.input(i), io.output()), {{outer, run}, {length * inner, 1}, start});
    start += run;
  }
}

/// The output's scale is that of the activation's results, so it cannot hold the inputs.
static void activate_side_by_side(const Evaluation& io, const Concatenation& op) {
  const int64_t rows = split_at(io.output().dims(), op.axis).outer;
  for (int64_t row = 0, next = 0; row < rows; ++row) {
    for (int i = 0; i < io.input_count(); ++i) {
      const int64_t run = io.input(i).elements() / rows;
      for (int64_t at = row * run; at < (row + 1) * run; ++at) {
        set_real(io.output(), next++, activate(op.activation, real_at(io.input(i), at)));
      }
    }
  }
}

static void eval(const Concatenation& op, Evaluation& io) {
  if (!is_clamp(op.activation)) return activate_side_by_side(io, op);
  const MutableTensorView output = io.output();
  copy_side_by_side(io, op.axis);
  if (op.activation == Activation::kNone) return;
  if (output.dtype() == DType::kFloat32) {
    for (float& x : output.as<float>()) x = activate(op.activation, x);
    return;
  }
  const IntegerRange range = clamp_range(op.activation, output.type());
  visit_narrow_integer(output.dtype(), [&]<class T>(T) {
    for (T& x : output.as<T>()) x = std::clamp<T>(x, range.min, range.max);
  });
}

constinit const OpDef Concatenation::def =
    define<Concatenation, infer, eval>({.name = "CONCATENATION",
                                        .options = "ConcatenationOptions",
                                        .inputs = {1, Arity::kMany},
                                        .types = kMovableTypes});

static void infer(const Pack& op, Inference& io) {
  require(op.values_count == io.input_count(), "values_count is ", op.values_count, ", but it has ",
          io.input_count(), " inputs");
  Shape part = io.shape(0);
  for (int i = 0; i < io.input_count(); ++i) {
    io.require_same_type(0, i);
    supports_rescaling(io, i);
    part = unify(part, io.shape(i));
  }
  const int axis = normalize_axis(op.axis, part.rank() + 1);
  io.set_output(0, io.type(0), with_axis(part, axis, op.values_count));
}

static void eval(const Pack& op, Evaluation& io) { copy_side_by_side(io, op.axis); }

constinit const OpDef Pack::def = define<Pack, infer, eval>({.name = "PACK",
                                                             .options = "PackOptions",
                                                             .inputs = {1, Arity::kMany},
                                                             .types = kMovableTypes});

static void set_padded(Inference& io) {
  const Shape& input = io.shape(0);
  require_integers(io, 1, {input.rank(), 2});
  Shape output = Shape::unknown(input.rank());
  if (const std::optional<TensorView> paddings = io.constant(1)) {
    for (int axis = 0; axis < input.rank(); ++axis) {
      const int64_t before = integer_at(*paddings, 2 * axis);
      const int64_t after = integer_at(*paddings, 2 * axis + 1);
      require(before >= 0 && after >= 0, "the padding of axis ", axis, " is negative");
      output[axis] = input[axis] + before + after;
    }
  }
  io.set_output(0, io.type(0), std::move(output));
}

template <class Op>
static void infer_padding(const Op&, Inference& io) {
  supports_rescaling(io, 0);
  if (io.has_input(2)) {
    io.require_same_type(0, 2);
    require_one_element(io, 2);
    supports_rescaling(io, 2);
  }
  set_padded(io);
}

template <class Op>
static void pad(const Op&, Evaluation& io) {
  const MutableTensorView output = io.output();
  io.has_input(2) ? fill_with(output, io.input(2)) : fill_with_zero(output);
  StridedBox inside{io.input(0).dims(), output.dims().strides()};
  for (int axis = 0; axis < inside.dims.size(); ++axis) {
    inside.start += integer_at(io.input(1), 2 * axis) * inside.strides[axis];
  }
  write_box(ElementCopier(io.input(0), output), inside);
}

constinit const OpDef Pad::def = define<Pad, infer_padding, pad>(
    {.name = "PAD", .options = "PadOptions", .inputs = 2, .kind = OpKind::kMovesData});

constinit const OpDef PadV2::def = define<PadV2, infer_padding, pad>(
    {.name = "PADV2", .options = "PadV2Options", .inputs = {2, 3}, .kind = OpKind::kMovesData});

std::span<const std::string_view> enumerator_names(MirrorMode) {
  static constexpr std::string_view kNames[] = {"REFLECT", "SYMMETRIC"};
  return kNames;
}

static void infer(const MirrorPad& op, Inference& io) {
  set_padded(io);
  const std::optional<TensorView> paddings = io.constant(1);
  for (int i = 0; paddings && i < paddings->elements(); ++i) {
    const int64_t padding = integer_at(*paddings, i);
    const Dim& length = io.shape(0)[i / 2];
    require(padding == 0 || !length.is_known() ||
                padding <= length.value() - (op.mode == MirrorMode::kReflect),
            "an axis of ", length, " is too short to mirror ", padding, " elements");
  }
}

static void eval(const MirrorPad& op, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const TensorView paddings = io.input(1);
  const int64_t repeats = op.mode == MirrorMode::kSymmetric;
  copy_remapped(io, [&](int axis, int64_t index) {
    const int64_t position = index - integer_at(paddings, 2 * axis), last = dims[axis] - 1;
    if (position < 0) return -position - repeats;
    return position > last ? 2 * last - position + repeats : position;
  });
}

constinit const OpDef MirrorPad::def = define<MirrorPad, infer, eval>(
    {.name = "MIRROR_PAD", .options = "MirrorPadOptions", .inputs = 2, .kind = OpKind::kMovesData});

}  // namespace oned
