#include "core/ops/selection.h"

#include <cmath>

#include "core/ops/copying.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

static void check_choices(const Inference& io) {
  require(io.type(0) == DType::kBool, "the condition is ", io.type(0), ", but must be bool");
  io.require_same_type(1, 2);
}

/// `condition` is the sizes under which input 0 broadcasts to the output.
static void choose(const Evaluation& io, const Dims& condition) {
  const Dims dims = io.output().dims();
  const std::span<const uint8_t> takes_a = io.input(0).as<uint8_t>();
  const ElementCopier copy_a(io.input(1), io.output()), copy_b(io.input(2), io.output());
  StridedOffset in_condition = StridedOffset::broadcasting(condition, dims);
  StridedOffset in_a = StridedOffset::broadcasting(io.input(1).dims(), dims);
  StridedOffset in_b = StridedOffset::broadcasting(io.input(2).dims(), dims);
  for (int64_t i = 0, count = dims.product(); i < count; ++i) {
    const int64_t a = in_a.next(), b = in_b.next();
    takes_a[in_condition.next()] != 0 ? copy_a(a, i) : copy_b(b, i);
  }
}

static void infer(const Select&, Inference& io) {
  check_choices(io);
  const auto is_single = [&](int i) { return io.shape(i).elements().is(1); };
  if (is_single(0) && is_single(1) && is_single(2)) {
    // Converters mix scalars and vectors of one element here.
    const Shape& declared = io.declared(0).shape;
    return io.set_output(0, io.type(1), declared.elements().is(1) ? declared : io.shape(1));
  }
  const Shape& condition = io.shape(0);
  Shape output = unify(io.shape(1), io.shape(2));
  require(condition.rank() <= std::min(output.rank(), 1) || condition.rank() == output.rank(),
          "condition ", condition, " does not fit ", output);
  output = unify(output.first(condition.rank()), condition) + output.from(condition.rank());
  io.set_output(0, io.type(1), std::move(output));
}

static void eval(const Select&, Evaluation& io) {
  if (io.output().elements() == 1) {
    return ElementCopier(io.input(integer_at(io.input(0), 0) != 0 ? 1 : 2), io.output())(0, 0);
  }
  Dims condition = io.input(0).dims();
  while (condition.size() < io.output().rank()) condition.push_back(1);
  choose(io, condition);
}

constinit const OpDef Select::def = define<Select, infer, eval>(
    {.name = "SELECT", .options = "SelectOptions", .inputs = 3, .typed_input = 1});

static void infer(const SelectV2&, Inference& io) {
  check_choices(io);
  io.set_output(0, io.type(1), broadcast(io.shape(0), broadcast(io.shape(1), io.shape(2))));
}

static void eval(const SelectV2&, Evaluation& io) { choose(io, io.input(0).dims()); }

constinit const OpDef SelectV2::def = define<SelectV2, infer, eval>({.name = "SELECT_V2",
                                                                     .options = "SelectV2Options",
                                                                     .inputs = 3,
                                                                     .kind = OpKind::kElementwise,
                                                                     .typed_input = 1});

constexpr TypeSet kOrderedTypes = kIntegerTypes | kFloatTypes | TypeSet{DType::kBool};

/// Input 0's elements, if they are known yet and can be compared.
static std::optional<TensorView> constant_numbers(const Inference& io) {
  return kOrderedTypes.contains(io.type(0)) ? io.constant(0) : std::nullopt;
}

static void infer(const Where&, Inference& io) {
  Dim rows = Dim::unknown();
  if (const std::optional<TensorView> input = constant_numbers(io)) {
    int64_t found = 0;
    for (int64_t i = 0, count = input->elements(); i < count; ++i) {
      found += number_at(*input, i) != 0;
    }
    rows = found;
  }
  io.set_output(0, DType::kInt64, {rows, io.shape(0).rank()});
}

static void eval(const Where&, Evaluation& io) {
  const TensorView input = io.input(0);
  const Dims dims = input.dims(), strides = dims.strides();
  int64_t* out = io.output().as<int64_t>().data();
  for (int64_t i = 0, count = dims.product(); i < count; ++i) {
    if (number_at(input, i) == 0) continue;
    for (int axis = 0; axis < dims.size(); ++axis) *out++ = i / strides[axis] % dims[axis];
  }
}

constinit const OpDef Where::def = define<Where, infer, eval>(
    {.name = "WHERE", .options = "WhereOptions", .types = kOrderedTypes});

namespace {

struct Ranked {
  /// Holds every float and every 64-bit integer, so that one sort serves all types.
  long double value;
  int64_t index;
};

/// Ranks the elements from `first` on: falling, and equal ones in their own order.
void sort_falling(const TensorView& tensor, int64_t first, std::span<Ranked> ranked) {
  for (int64_t i = 0; i < std::ssize(ranked); ++i) {
    ranked[i].index = i;
    if (tensor.dtype() == DType::kUInt64) {
      ranked[i].value = tensor.as<uint64_t>()[first + i];
    } else if (!is_float(tensor.dtype())) {
      ranked[i].value = integer_at(tensor, first + i);
    } else {
      const long double value = number_at(tensor, first + i);
      constexpr long double kLargest = std::numeric_limits<long double>::max();
      ranked[i].value = std::isnan(value) ? HUGE_VALL : std::min(value, kLargest);
    }
  }
  std::ranges::sort(ranked, [](const Ranked& a, const Ranked& b) {
    return a.value != b.value ? a.value > b.value : a.index < b.index;
  });
}

/// Gives each element the index of the first that equals it. Returns how many are distinct.
int64_t find_firsts(const TensorView& vector, std::span<Ranked> ranked, std::span<int64_t> firsts) {
  sort_falling(vector, 0, ranked);
  int64_t distinct = 0;
  for (size_t i = 0; i < ranked.size(); ++i) {
    const bool repeats = i > 0 && ranked[i].value == ranked[i - 1].value;
    firsts[ranked[i].index] = repeats ? firsts[ranked[i - 1].index] : ranked[i].index;
    distinct += !repeats;
  }
  return distinct;
}

}  // namespace

static void infer(const Unique& op, Inference& io) {
  const Shape& shape = io.shape(0, 1);
  require(kIndexTypes.contains(op.idx_out_type), "idx_out_type cannot be ", op.idx_out_type);
  Dim distinct = Dim::unknown();
  if (const std::optional<TensorView> input = constant_numbers(io)) {
    std::vector<Ranked> ranked(input->elements());
    std::vector<int64_t> firsts(ranked.size());
    distinct = find_firsts(*input, ranked, firsts);
  }
  io.set_output(0, io.type(0), {distinct});
  io.set_output(1, op.idx_out_type, shape);
}

static void eval(const Unique&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView indices = io.output(1);
  const std::span<int64_t> places = io.scratch<int64_t>(input.elements());
  find_firsts(input, io.scratch<Ranked>(input.elements()), places);
  const ElementCopier copy(input, io.output(0));
  for (int64_t i = 0, distinct = 0; i < std::ssize(places); ++i) {
    const bool is_first = places[i] == i;
    if (is_first) copy(i, distinct);
    places[i] = is_first ? distinct++ : places[places[i]];
    set_number(indices, i, places[i]);
  }
}

constinit const OpDef Unique::def = define<Unique, infer, eval>(
    {.name = "UNIQUE", .options = "UniqueOptions", .outputs = 2, .types = kOrderedTypes});

static void infer(const TopK&, Inference& io) {
  Shape output = io.shape(0);
  const int last = normalize_axis(-1, output.rank());
  const Dim k = size_in(io, 1);
  const DType indices = index_type(io, 1, kIndexTypes | TypeSet{DType::kInt16});
  if (output[last].is_known()) {
    const int64_t length = output[last].value();
    require(k.value_or(0) <= length, "k is ", k, ", but the last axis has ", length, " elements");
    require(length - 1 <= integer_range(indices).max, indices, " cannot index ", length,
            " elements");
  }
  output[last] = k;
  io.set_output(0, io.type(0), output);
  io.set_output(1, indices, output);
}

static void eval(const TopK&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView indices = io.output(1);
  const int64_t length = input.dims().back(), k = indices.dims().back();
  const std::span<Ranked> ranked = io.scratch<Ranked>(length);
  const ElementCopier copy(input, io.output(0));
  for (int64_t row = 0, rows = input.elements() / length; row < rows; ++row) {
    sort_falling(input, row * length, ranked);
    for (int64_t i = 0; i < k; ++i) {
      copy(row * length + ranked[i].index, row * k + i);
      set_number(indices, row * k + i, ranked[i].index);
    }
  }
}

constinit const OpDef TopK::def = define<TopK, infer, eval>({.name = "TOPK_V2",
                                                             .options = "TopKV2Options",
                                                             .inputs = 2,
                                                             .outputs = 2,
                                                             .types = kOrderedTypes});

}  // namespace oned
