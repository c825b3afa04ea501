#include "core/ops/slicing.h"

#include <bit>
#include <limits>

#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

StridedBox SliceRegion::within(const Dims& dims) const {
  StridedBox box{sizes, dims.strides()};
  for (int axis = 0; axis < dims.size(); ++axis) {
    box.start += starts[axis] * box.strides[axis];
    if (sizes[axis] > 1) box.strides[axis] *= steps[axis];
  }
  return box;
}

static Dim sliced_size(const Dim& input, int64_t begin, int64_t size) {
  const int64_t length = input.value_or(std::numeric_limits<int32_t>::max());
  require(0 <= begin && begin <= length && -1 <= size && size <= length - begin, "a slice of ",
          size, " from ", begin, " does not fit an axis of ", input);
  if (size >= 0) return size;
  if (begin == 0) return input;
  return input.is_known() ? length - begin : Dim::unknown();
}

SliceRegion Slice::region(const Dims& input, const Dims& begin, const Dims& size) {
  SliceRegion region{begin, Dims::filled(input.size(), 1)};
  for (int axis = 0; axis < input.size(); ++axis) {
    region.sizes.push_back(sliced_size(input[axis], begin[axis], size[axis]).value());
  }
  return region;
}

static void infer(const Slice&, Inference& io) {
  const Shape& input = io.shape(0);
  require_integers(io, 1, {input.rank()});
  require_integers(io, 2, {input.rank()});
  const std::optional<Dims> begin = io.constant_dims(1), size = io.constant_dims(2);
  Shape output = Shape::unknown(input.rank());
  for (int axis = 0; size && axis < input.rank(); ++axis) {
    // A start that comes at run time is checked by the kernel.
    if (!begin && (*size)[axis] == -1) continue;
    output[axis] = sliced_size(input[axis], begin ? (*begin)[axis] : 0, (*size)[axis]);
  }
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Slice&, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const SliceRegion region = Slice::region(dims, to_dims(io.input(1)), to_dims(io.input(2)));
  read_box({io.input(0), io.output()}, region.within(dims));
}

constinit const OpDef Slice::def = define<Slice, infer, eval>({.name = "SLICE",
                                                               .options = "SliceOptions",
                                                               .inputs = 3,
                                                               .kind = OpKind::kMovesData,
                                                               .types = kMovableTypes});

namespace {

constexpr int kNone = -1;

bool has_bit(int32_t mask, int entry) { return (mask >> entry & 1) != 0; }

/// Calls `visit(entry, axis)` in the output's order. An axis of the input that is taken whole has
/// no entry, and the entry of a new axis has no axis of the input.
template <class Visit>
void match_entries(const StridedSlice& op, int entries, int rank, const Visit& visit) {
  const uint32_t listed = (1U << entries) - 1, ellipsis = op.ellipsis_mask & listed;
  require(std::popcount(ellipsis) <= 1, "there is more than one ellipsis");
  const int indexed = entries - std::popcount(ellipsis | (op.new_axis_mask & listed));
  require(indexed <= rank, "it indexes ", indexed, " axes, but the input has ", rank);
  int axis = 0;
  for (int entry = 0; entry < entries; ++entry) {
    if (has_bit(op.ellipsis_mask, entry)) {
      for (int i = indexed; i < rank; ++i) visit(kNone, axis++);
    } else {
      visit(entry, has_bit(op.new_axis_mask, entry) ? kNone : axis++);
    }
  }
  while (axis < rank) visit(kNone, axis++);
}

struct AxisRange {
  int64_t start;
  int64_t step;
  int64_t size;
};

AxisRange resolve(const StridedSlice& op, int entry, int64_t length, int64_t begin, int64_t end,
                  int64_t step) {
  require(step != 0, "a stride cannot be 0");
  // Past twice any length, nothing changes; within it, nothing overflows.
  const auto limited = [](int64_t x) {
    return std::clamp(x, -(int64_t{1} << 40), int64_t{1} << 40);
  };
  step = limited(step);
  const int64_t first = step > 0 ? 0 : length - 1, past = step > 0 ? length : -1;
  const auto wrapped = [&](int64_t index) { return index < 0 ? index + length : index; };
  const auto clamped = [&](int64_t index) {
    return std::clamp(wrapped(index), std::min(first, past), std::max(first, past));
  };
  const bool from_first = has_bit(op.begin_mask, entry);
  if (has_bit(op.shrink_axis_mask, entry)) {
    const int64_t index = from_first ? first : wrapped(begin);
    require(0 <= index && index < length, "index ", begin, " is outside an axis of ", length);
    return {index, 1, 1};
  }
  const int64_t start = from_first ? first : clamped(begin);
  const int64_t stop =
      has_bit(op.end_mask, entry) ? past : clamped(limited(end) + (op.offset ? start : 0));
  const int64_t distance = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {start, step, divide_up(distance, std::abs(step))};
}

/// An operand's entry, if it is known yet or if the mask makes it needless.
std::optional<int64_t> entry_of(const std::optional<Dims>& operand, int32_t mask, int entry) {
  if (has_bit(mask, entry)) return 0;
  return operand ? std::optional((*operand)[entry]) : std::nullopt;
}

}  // namespace

SliceRegion StridedSlice::region(const Dims& input, const Dims& begin, const Dims& end,
                                 const Dims& strides) const {
  SliceRegion region;
  match_entries(*this, begin.size(), input.size(), [&](int entry, int axis) {
    if (axis == kNone) return;
    const AxisRange range = entry == kNone ? AxisRange{0, 1, input[axis]}
                                           : resolve(*this, entry, input[axis], begin[entry],
                                                     end[entry], strides[entry]);
    region.starts.push_back(range.start);
    region.steps.push_back(range.step);
    region.sizes.push_back(range.size);
  });
  return region;
}

static void infer(const StridedSlice& op, Inference& io) {
  const Shape& input = io.shape(0);
  const Dim entries = unify(unify(io.shape(1, 1)[0], io.shape(2, 1)[0]), io.shape(3, 1)[0]);
  const auto begins = io.constant_dims(1), ends = io.constant_dims(2), steps = io.constant_dims(3);
  if (!entries.is_known()) return io.set_output(0, io.type(0), Shape::unranked());
  require(entries.value() <= kMaxRank, entries, " entries are past the limit of ", kMaxRank);
  const auto size_of = [&](int entry, const Dim& length) -> Dim {
    const auto begin = entry_of(begins, op.begin_mask, entry);
    const auto end = entry_of(ends, op.end_mask, entry), step = entry_of(steps, 0, entry);
    if (!begin || !end || !step) return Dim::unknown();
    if (length.is_known()) return resolve(op, entry, length.value(), *begin, *end, *step).size;
    const bool to_the_end = has_bit(op.end_mask, entry) || *end >= std::numeric_limits<int>::max();
    return *begin == 0 && to_the_end && *step == 1 ? length : Dim::unknown();
  };
  Shape output;
  match_entries(op, entries.value(), input.rank(), [&](int entry, int axis) {
    if (axis == kNone) return output.push_back(1);
    if (entry == kNone) return output.push_back(input[axis]);
    const Dim size = size_of(entry, input[axis]);
    if (!has_bit(op.shrink_axis_mask, entry)) output.push_back(size);
  });
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const StridedSlice& op, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const SliceRegion region =
      op.region(dims, to_dims(io.input(1)), to_dims(io.input(2)), to_dims(io.input(3)));
  read_box({io.input(0), io.output()}, region.within(dims));
}

constinit const OpDef StridedSlice::def =
    define<StridedSlice, infer, eval>({.name = "STRIDED_SLICE",
                                       .options = "StridedSliceOptions",
                                       .inputs = 4,
                                       .kind = OpKind::kMovesData,
                                       .types = kMovableTypes});

static void infer(const DynamicUpdateSlice&, Inference& io) {
  const Shape &input = io.shape(0), &update = io.shape(1, input.rank());
  io.require_same_type(0, 1);
  require_integers(io, 2, {input.rank()});
  for (int axis = 0; axis < input.rank(); ++axis) {
    require(!input[axis].is_known() || update[axis].value_or(0) <= input[axis].value(), "update ",
            update, " does not fit ", input);
  }
  io.set_output(0, io.type(0), input);
}

static void eval(const DynamicUpdateSlice&, Evaluation& io) {
  const Dims dims = io.output().dims();
  SliceRegion region{to_dims(io.input(2)), Dims::filled(dims.size(), 1), io.input(1).dims()};
  for (int axis = 0; axis < dims.size(); ++axis) {
    region.starts[axis] =
        std::clamp<int64_t>(region.starts[axis], 0, dims[axis] - region.sizes[axis]);
  }
  ElementCopier(io.input(0), io.output())(0, 0, dims.product());
  write_box({io.input(1), io.output()}, region.within(dims));
}

constinit const OpDef DynamicUpdateSlice::def =
    define<DynamicUpdateSlice, infer, eval>({.name = "DYNAMIC_UPDATE_SLICE",
                                             .options = "DynamicUpdateSliceOptions",
                                             .inputs = 3,
                                             .types = kMovableTypes});

static void require_parts(const Inference& io, int32_t parts) {
  require(parts == io.output_count(), "it makes ", parts, " parts, but has ", io.output_count(),
          " outputs");
}

/// Deals the input out to the outputs, which follow one another along `axis`.
static void copy_parts(const Evaluation& io, const TensorView& input, int64_t axis) {
  const auto [outer, length, inner] = split_at(input.dims(), axis);
  int64_t start = 0;
  for (int i = 0; i < io.output_count(); ++i) {
    const int64_t run = io.output(i).elements() / outer;
    read_box({input, io.output(i)}, {{outer, run}, {length * inner, 1}, start});
    start += run;
  }
}

static void infer(const Split& op, Inference& io) {
  require_parts(io, op.num_splits);
  const Shape& input = io.shape(Split::kInput);
  Shape part = Shape::unknown(input.rank());
  if (const std::optional<int64_t> listed = constant_integer(io, Split::kAxis)) {
    const int axis = normalize_axis(*listed, input.rank());
    part = input;
    part[axis] = divide_exactly(input[axis], op.num_splits);
  }
  for (int i = 0; i < op.num_splits; ++i) io.set_output(i, io.type(Split::kInput), part);
}

static void eval(const Split&, Evaluation& io) {
  copy_parts(io, io.input(Split::kInput), integer_at(io.input(Split::kAxis), 0));
}

constinit const OpDef Split::def = define<Split, infer, eval>({.name = "SPLIT",
                                                               .options = "SplitOptions",
                                                               .inputs = 2,
                                                               .outputs = {1, Arity::kMany},
                                                               .types = kMovableTypes,
                                                               .typed_input = kInput});

/// What `sizes` leave of `length`, for the one of them that is -1.
static Dim remaining_size(const std::vector<int64_t>& sizes, const Dim& length) {
  Dim listed = 0;
  bool is_open = false;
  for (const int64_t size : sizes) {
    require(size >= 0 || (size == -1 && !is_open), "a part's size cannot be ", size);
    is_open = is_open || size == -1;
    listed = listed + std::max<int64_t>(size, 0);
  }
  if (!length.is_known()) return Dim::unknown();
  const int64_t rest = length.value() - listed.value();
  require(is_open ? rest >= 0 : rest == 0, "parts of ", listed, " in all do not fit an axis of ",
          length);
  return rest;
}

static void infer(const SplitV& op, Inference& io) {
  require_parts(io, op.num_splits);
  require_integers(io, SplitV::kSizes, {op.num_splits});
  const Shape& input = io.shape(SplitV::kInput);
  std::vector<Shape> parts(op.num_splits, Shape::unknown(input.rank()));
  if (const std::optional<int64_t> listed = constant_integer(io, SplitV::kAxis)) {
    const int axis = normalize_axis(*listed, input.rank());
    const std::optional<TensorView> operand = io.constant(SplitV::kSizes);
    const std::vector<int64_t> sizes = operand ? to_int64(*operand) : std::vector<int64_t>();
    const Dim rest = operand ? remaining_size(sizes, input[axis]) : Dim::unknown();
    for (int i = 0; i < op.num_splits; ++i) {
      parts[i] = input;
      parts[i][axis] = operand && sizes[i] >= 0 ? sizes[i] : rest;
    }
  }
  for (int i = 0; i < op.num_splits; ++i) io.set_output(i, io.type(0), std::move(parts[i]));
}

static void eval(const SplitV&, Evaluation& io) {
  copy_parts(io, io.input(SplitV::kInput), integer_at(io.input(SplitV::kAxis), 0));
}

constinit const OpDef SplitV::def = define<SplitV, infer, eval>({.name = "SPLIT_V",
                                                                 .options = "SplitVOptions",
                                                                 .inputs = 3,
                                                                 .outputs = {1, Arity::kMany},
                                                                 .kind = OpKind::kMovesData,
                                                                 .types = kMovableTypes});

static void infer(const Unpack& op, Inference& io) {
  require_parts(io, op.num);
  const Shape& input = io.shape(0);
  const int axis = normalize_axis(op.axis, input.rank());
  require(!input[axis].conflicts_with(op.num), "axis ", axis, " of ", input, " does not have ",
          op.num, " parts");
  for (int i = 0; i < op.num; ++i) io.set_output(i, io.type(0), without_axis(input, axis));
}

static void eval(const Unpack& op, Evaluation& io) { copy_parts(io, io.input(0), op.axis); }

constinit const OpDef Unpack::def = define<Unpack, infer, eval>({.name = "UNPACK",
                                                                 .options = "UnpackOptions",
                                                                 .outputs = {1, Arity::kMany},
                                                                 .kind = OpKind::kMovesData,
                                                                 .types = kMovableTypes});

}  // namespace oned
