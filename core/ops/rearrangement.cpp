#include "core/ops/rearrangement.h"

#include "core/ops/copying.h"
#include "core/ops/operands.h"

namespace oned {

static void infer(const Reverse&, Inference& io) {
  for (const int64_t axis : io.constant_dims(1).value_or(Dims())) {
    normalize_axis(axis, io.shape(0).rank());
  }
  io.set_output(0, io.type(0), io.shape(0));
}

static void eval(const Reverse&, Evaluation& io) {
  StridedBox box{io.input(0).dims(), io.input(0).dims().strides()};
  for (const int64_t listed : to_dims(io.input(1))) {
    const int axis = normalize_axis(listed, box.dims.size());
    require(box.strides[axis] > 0, "axis ", axis, " is listed twice");
    box.start += (box.dims[axis] - 1) * box.strides[axis];
    box.strides[axis] *= -1;
  }
  read_box({io.input(0), io.output()}, box);
}

constinit const OpDef Reverse::def = define<Reverse, infer, eval>(
    {.name = "REVERSE_V2", .options = "ReverseV2Options", .inputs = 2, .kind = OpKind::kMovesData});

static void infer(const ReverseSequence& op, Inference& io) {
  const Shape& input = io.shape(0);
  const int batch = normalize_axis(op.batch_dim, input.rank());
  require(normalize_axis(op.seq_dim, input.rank()) != batch, "seq_dim and batch_dim are the same");
  require_integers(io, 1, {input[batch]});
  io.set_output(0, io.type(0), input);
}

static void eval(const ReverseSequence& op, Evaluation& io) {
  const TensorView lengths = io.input(1);
  const Dims dims = io.input(0).dims(), strides = dims.strides();
  const int batch = normalize_axis(op.batch_dim, dims.size());
  const int sequence = normalize_axis(op.seq_dim, dims.size());
  const ElementCopier copy(io.input(0), io.output());
  for (int64_t i = 0, count = dims.product(); i < count; ++i) {
    const int64_t length = index_at(lengths, i / strides[batch] % dims[batch], dims[sequence] + 1);
    const int64_t step = i / strides[sequence] % dims[sequence];
    copy(step < length ? i + (length - 1 - 2 * step) * strides[sequence] : i, i);
  }
}

constinit const OpDef ReverseSequence::def =
    define<ReverseSequence, infer, eval>({.name = "REVERSE_SEQUENCE",
                                          .options = "ReverseSequenceOptions",
                                          .inputs = 2,
                                          .kind = OpKind::kMovesData});

static int64_t checked_block(int64_t size) {
  require(size >= 1, "a block's size cannot be ", size);
  return size;
}

/// An image's elements, block by block.
static StridedBox in_blocks(const Dims& image, int64_t block) {
  const int64_t row = image[2] * image[3], run = block * image[3];
  return {{image[0] * image[1] / block, image[2] / block, block, run}, {block * row, run, row, 1}};
}

static void infer(const SpaceToDepth& op, Inference& io) {
  const Shape& x = io.shape(0, 4);
  const int64_t block = checked_block(op.block_size);
  io.set_output(
      0, io.type(0),
      {x[0], divide_exactly(x[1], block), divide_exactly(x[2], block), x[3] * (block * block)});
}

static void eval(const SpaceToDepth& op, Evaluation& io) {
  read_box({io.input(0), io.output()}, in_blocks(io.input(0).dims(), op.block_size));
}

constinit const OpDef SpaceToDepth::def = define<SpaceToDepth, infer, eval>(
    {.name = "SPACE_TO_DEPTH", .options = "SpaceToDepthOptions", .kind = OpKind::kMovesData});

static void infer(const DepthToSpace& op, Inference& io) {
  const Shape& x = io.shape(0, 4);
  const int64_t block = checked_block(op.block_size);
  io.set_output(0, io.type(0),
                {x[0], x[1] * block, x[2] * block, divide_exactly(x[3], block * block)});
}

static void eval(const DepthToSpace& op, Evaluation& io) {
  write_box({io.input(0), io.output()}, in_blocks(io.output().dims(), op.block_size));
}

constinit const OpDef DepthToSpace::def = define<DepthToSpace, infer, eval>(
    {.name = "DEPTH_TO_SPACE", .options = "DepthToSpaceOptions", .kind = OpKind::kMovesData});

/// Sets the output to the input's shape, with `resize(size, block, margins)` for the axes that have
/// a block, and `rebatch(size, positions per block)` for the batch.
template <class Resize, class Rebatch>
static void infer_blocks(Inference& io, const Resize& resize, const Rebatch& rebatch) {
  Shape output = io.shape(0);
  const Shape block = listed_shape(io, 1);
  require_integers(io, 2, {io.shape(1)[0], 2});
  require(block.rank() < output.rank(), "block ", block, " does not fit ", output);
  const std::optional<TensorView> margins = io.constant(2);
  if (!block.is_static() || !margins) {
    const int changed = block.has_rank() ? block.rank() + 1 : output.rank();
    return io.set_output(0, io.type(0), Shape::unknown(changed) + output.from(changed));
  }
  for (int i = 0; i < block.rank(); ++i) {
    const int64_t before = integer_at(*margins, 2 * i), after = integer_at(*margins, 2 * i + 1);
    require(before >= 0 && after >= 0, "the margin of axis ", i + 1, " is negative");
    output[i + 1] = resize(output[i + 1], checked_block(block[i].value()), Dim(before) + after);
  }
  output[0] = rebatch(output[0], block.elements().value());
  io.set_output(0, io.type(0), std::move(output));
}

/// Calls `visit(offset in the batched, offset in the spatial, count)` for each run that both have.
template <class Visit>
static void match_blocks(const Evaluation& io, const Dims& batched, const Dims& spatial,
                         const Visit& visit) {
  const Dims block = to_dims(io.input(1)), strides = spatial.strides();
  const TensorView margins = io.input(2);
  const int64_t run = strides[block.size()], runs_per_image = batched.strides()[0] / run;
  for (int64_t i = 0; i < batched[0] * runs_per_image; ++i) {
    const int64_t image = i / runs_per_image;
    int64_t offset = image % spatial[0] * strides[0], within = image / spatial[0], rest = i;
    bool is_inside = true;
    for (int axis = block.size(); axis >= 1 && is_inside; --axis) {
      const int64_t size = block[axis - 1], before = integer_at(margins, 2 * (axis - 1));
      const int64_t index = rest % batched[axis] * size + within % size - before;
      is_inside = 0 <= index && index < spatial[axis];
      if (is_inside) offset += index * strides[axis];
      rest /= batched[axis];
      within /= size;
    }
    if (is_inside) visit(i * run, offset, run);
  }
}

static void infer(const SpaceToBatch&, Inference& io) {
  const auto resize = [](const Dim& size, int64_t block, const Dim& padding) {
    return divide_exactly(size + padding, block);
  };
  infer_blocks(io, resize, [](const Dim& size, int64_t positions) { return size * positions; });
}

static void eval(const SpaceToBatch&, Evaluation& io) {
  fill_with_zero(io.output());
  const ElementCopier copy(io.input(0), io.output());
  match_blocks(io, io.output().dims(), io.input(0).dims(),
               [&](int64_t target, int64_t source, int64_t count) { copy(source, target, count); });
}

constinit const OpDef SpaceToBatch::def =
    define<SpaceToBatch, infer, eval>({.name = "SPACE_TO_BATCH_ND",
                                       .options = "SpaceToBatchNDOptions",
                                       .inputs = 3,
                                       .kind = OpKind::kMovesData});

static void infer(const BatchToSpace&, Inference& io) {
  const auto resize = [](const Dim& size, int64_t block, const Dim& crop) -> Dim {
    const Dim whole = size * block;
    if (!whole.is_known()) return crop.is(0) ? whole : Dim::unknown();
    require(crop.value() <= whole.value(), "cannot crop ", crop, " of ", whole, " elements");
    return whole.value() - crop.value();
  };
  infer_blocks(io, resize, divide_exactly);
}

static void eval(const BatchToSpace&, Evaluation& io) {
  match_blocks(io, io.input(0).dims(), io.output().dims(), ElementCopier(io.input(0), io.output()));
}

constinit const OpDef BatchToSpace::def =
    define<BatchToSpace, infer, eval>({.name = "BATCH_TO_SPACE_ND",
                                       .options = "BatchToSpaceNDOptions",
                                       .inputs = 3,
                                       .kind = OpKind::kMovesData});

}  // namespace oned
