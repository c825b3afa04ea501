// Operators that only move elements.

#include "core/ops/movement.h"

#include <utility>

#include "core/codegen/expressions.h"
#include "core/codegen/lowerings.h"
#include "core/ops/indexing.h"
#include "core/ops/rearrangement.h"
#include "core/ops/slicing.h"
#include "core/ops/source_box.h"
#include "core/ops/strided_offset.h"

namespace oned::codegen {
namespace {

using Offsets = StepWriter::Offsets;

void copy_element(StepWriter& w, int input, const std::string& from, int output,
                  const std::string& to) {
  const std::string source = element(w.input(input), from);
  const std::string target = element(w.output(output), to);
  w.assign(target, moved(w, source, w.input_type(input), w.output_type(output)));
}

void copy_box(StepWriter& w, int input, const StridedBox& from, int output, const StridedBox& to) {
  w.walk({from, to}, [&](const Offsets& at) { copy_element(w, input, at[0], output, at[1]); });
}

void read_from(StepWriter& w, const StridedBox& box) { copy_box(w, 0, box, 0, whole(box.dims)); }

void fill(StepWriter& w, const std::string& value) {
  w.loop(w.output_type().elements(),
         [&](const std::string& i) { w.assign(element(w.output(), i), value); });
}

void fill_with_zero(StepWriter& w) {
  const TensorType& type = w.output_type();
  if (!type.is_quantized()) return fill(w, "0");
  const auto [min, max] = integer_range(type.dtype);
  fill(w, std::to_string(std::clamp<int64_t>(type.quantization.affine().zero_point, min, max)));
}

void write_strided(StepWriter& w) {
  for (int i = 1; i < std::ssize(w.node().inputs()); ++i) w.constant(i);
  read_from(w, source_box(w.node()));
}

void write_reverse(StepWriter& w) {
  StridedBox box = whole(w.input_type().shape.dims());
  for (const int64_t listed : to_dims(w.constant(1))) {
    const int axis = normalize_axis(listed, box.dims.size());
    box.start += (box.dims[axis] - 1) * box.strides[axis];
    box.strides[axis] *= -1;
  }
  read_from(w, box);
}

/// Where a part lies in a tensor that is cut along `axis`. Moves `start` past it.
StridedBox next_part(const TensorType& all, int64_t axis, const TensorType& part, int64_t& start) {
  const auto [outer, length, inner] = split_at(all.shape.dims(), axis);
  const int64_t run = part.elements() / outer;
  return {{outer, run}, {length * inner, 1}, std::exchange(start, start + run)};
}

void join_parts(StepWriter& w, int64_t axis) {
  w.output();
  int64_t start = 0;
  for (int i = 0; i < std::ssize(w.node().inputs()); ++i) {
    const StridedBox part = next_part(w.output_type(), axis, w.input_type(i), start);
    if (part.dims.product() > 0) copy_box(w, i, whole(part.dims), 0, part);
  }
}

void write_concatenation(StepWriter& w) {
  const Concatenation& op = *w.node().as<Concatenation>();
  join_parts(w, op.axis);
  if (op.activation == Activation::kNone) return;
  const TensorType& type = w.output_type();
  w.loop(type.elements(), [&](const std::string& i) {
    const std::string y = element(w.output(), i);
    w.assign(y, is_float(type.dtype) ? activated(op.activation, y)
                                     : uncentred(centred(y, type), type, op.activation));
  });
}

void write_pack(StepWriter& w) { join_parts(w, w.node().as<Pack>()->axis); }

void cut_parts(StepWriter& w, int input, int64_t axis) {
  w.input(input);
  int64_t start = 0;
  for (int i = 0; i < std::ssize(w.node().outputs()); ++i) {
    const StridedBox part = next_part(w.input_type(input), axis, w.output_type(i), start);
    if (part.dims.product() > 0) copy_box(w, input, part, i, whole(part.dims));
  }
}

template <class Op>
void write_split(StepWriter& w) {
  cut_parts(w, Op::kInput, integer_at(w.constant(Op::kAxis), 0));
}

void write_unpack(StepWriter& w) { cut_parts(w, 0, w.node().as<Unpack>()->axis); }

void write_pad(StepWriter& w) {
  if (w.node().input(2) != nullptr) {
    fill(w, moved(w, element(w.input(2), "0"), w.input_type(2), w.output_type()));
  } else {
    fill_with_zero(w);
  }
  const Dims dims = w.input_type().shape.dims();
  StridedBox inside{dims, w.output_type().shape.dims().strides()};
  for (int axis = 0; axis < dims.size(); ++axis) {
    inside.start += integer_at(w.constant(1), 2 * axis) * inside.strides[axis];
  }
  copy_box(w, 0, whole(dims), 0, inside);
}

/// Takes input 0 as of sizes `from`, and the output as of sizes `to`. Index i of an axis comes from
/// `source(axis, i)`.
void remap(StepWriter& w, const Dims& from, const Dims& to,
           const std::function<int64_t(int, int64_t)>& source) {
  std::vector<std::string> sources = {"0"}, targets = {"0"};
  const std::function<void(int)> nest = [&](int axis) {
    if (axis == to.size()) return copy_element(w, 0, join(sources, " + "), 0, join(targets, " + "));
    std::vector<int32_t> indices(to[axis]);
    bool is_in_order = true;
    for (int32_t i = 0; i < to[axis]; ++i) {
      indices[i] = static_cast<int32_t>(source(axis, i));
      is_in_order = is_in_order && indices[i] == i;
    }
    w.loop(to[axis], [&](const std::string& i) {
      const std::string index = is_in_order ? i : element(w.table(indices), i);
      sources.push_back(concat(index, " * ", from.strides()[axis]));
      targets.push_back(concat(i, " * ", to.strides()[axis]));
      nest(axis + 1);
    });
  };
  nest(0);
}

void write_mirror_pad(StepWriter& w) {
  const Dims dims = w.input_type().shape.dims();
  const int64_t repeats = w.node().as<MirrorPad>()->mode == MirrorMode::kSymmetric ? 1 : 0;
  remap(w, dims, w.output_type().shape.dims(), [&](int axis, int64_t index) {
    const int64_t at = index - integer_at(w.constant(1), 2 * axis), last = dims[axis] - 1;
    if (at < 0) return -at - repeats;
    return at > last ? 2 * last - at + repeats : at;
  });
}

void write_tile(StepWriter& w) {
  const Dims dims = w.input_type().shape.dims();
  remap(w, dims, w.output_type().shape.dims(),
        [&](int axis, int64_t index) { return index % dims[axis]; });
}

void write_gather(StepWriter& w) {
  const Gather& op = *w.node().as<Gather>();
  require(op.batch_dims == 0, "batch_dims is not supported");
  const TensorView indices = w.constant(1);
  const AxisSplit x = split_at(w.input_type().shape.dims(), op.axis);
  remap(w, {x.outer, x.length, x.inner}, {x.outer, indices.elements(), x.inner},
        [&](int axis, int64_t i) {
          if (axis != 1) return i;
          const int64_t index = integer_at(indices, i);
          require(0 <= index && index < x.length, "index ", index, " is outside [0, ", x.length,
                  ')');
          return index;
        });
}

/// Copies between a spatial tensor and the batches that each hold one position of its blocks.
void match_blocks(StepWriter& w, const Dims& batched, const Dims& spatial, bool to_batches) {
  const Dims block = to_dims(w.constant(1));
  const TensorView margins = w.constant(2);
  for (int64_t batch = 0; batch < block.product(); ++batch) {
    StridedBox in_batches = whole(batched), in_space = whole(spatial);
    in_batches.dims[0] = spatial[0];
    in_batches.start = batch * spatial[0] * in_batches.strides[0];
    for (int axis = 1; axis <= block.size(); ++axis) {
      const int64_t size = block[axis - 1], within = batch / block.strides()[axis - 1] % size;
      const int64_t origin = within - integer_at(margins, 2 * (axis - 1));
      const int64_t first = divide_up(std::max<int64_t>(-origin, 0), size);
      const int64_t end = divide_up(std::max<int64_t>(spatial[axis] - origin, 0), size);
      in_batches.dims[axis] = std::max<int64_t>(std::min(end, batched[axis]) - first, 0);
      in_batches.start += first * in_batches.strides[axis];
      in_space.start += (origin + first * size) * in_space.strides[axis];
      in_space.strides[axis] *= size;
    }
    in_space.dims = in_batches.dims;
    if (in_space.dims.product() == 0) continue;
    copy_box(w, 0, to_batches ? in_space : in_batches, 0, to_batches ? in_batches : in_space);
  }
}

void write_space_to_batch(StepWriter& w) {
  fill_with_zero(w);
  match_blocks(w, w.output_type().shape.dims(), w.input_type().shape.dims(), true);
}

void write_batch_to_space(StepWriter& w) {
  match_blocks(w, w.input_type().shape.dims(), w.output_type().shape.dims(), false);
}

constexpr Lowering kLowerings[] = {
    {"TRANSPOSE", write_strided},
    {"SLICE", write_strided},
    {"STRIDED_SLICE", write_strided},
    {"BROADCAST_TO", write_strided},
    {"DEPTH_TO_SPACE", write_strided},
    {"SPACE_TO_DEPTH", write_strided},
    {"REVERSE_V2", write_reverse},
    {"CONCATENATION", write_concatenation},
    {"PACK", write_pack},
    {"SPLIT", write_split<Split>},
    {"SPLIT_V", write_split<SplitV>},
    {"UNPACK", write_unpack},
    {"PAD", write_pad},
    {"PADV2", write_pad},
    {"MIRROR_PAD", write_mirror_pad},
    {"TILE", write_tile},
    {"GATHER", write_gather},
    {"SPACE_TO_BATCH_ND", write_space_to_batch},
    {"BATCH_TO_SPACE_ND", write_batch_to_space},
};

}  // namespace

std::span<const Lowering> movement_lowerings() { return kLowerings; }

}  // namespace oned::codegen
