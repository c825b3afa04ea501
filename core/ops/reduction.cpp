#include "core/ops/reduction.h"

#include <functional>
#include <utility>

#include "core/ops/combine.h"
#include "core/ops/integer_math.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"
#include "core/ops/window.h"

namespace oned {

std::bitset<kMaxRank> reduced_axes(const TensorView& axes, int rank) {
  std::bitset<kMaxRank> reduced;
  if (rank == 0) return reduced;  // As in LiteRT, a scalar takes any axes.
  for (int64_t i = 0; i < axes.elements(); ++i) {
    reduced.set(normalize_axis(integer_at(axes, i), rank));
  }
  return reduced;
}

static Shape reduced_shape(const Reduction& op, const Inference& io) {
  const Shape& input = io.shape(0);
  require_integers(io, 1);
  const std::optional<TensorView> axes = io.constant(1);
  if (!axes) return op.keep_dims ? Shape::unknown(input.rank()) : Shape::unranked();
  const auto reduced = reduced_axes(*axes, input.rank());
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || op.keep_dims) output.push_back(reduced[axis] ? 1 : input[axis]);
  }
  return output;
}

template <class Op>
static void infer_reduction(const Op& op, Inference& io) {
  supports_reals_or_integers(io, 0);
  io.set_output(0, io.type(0), reduced_shape(op, io));
}

/// Which input elements make each output: those at `members` from each of the `firsts`.
struct Groups {
  StridedOffset firsts;
  Dims members;
  Dims member_strides;

  static Groups of_reduction(const Evaluation& io) {
    const Dims dims = io.input(0).dims(), strides = dims.strides();
    const auto reduced = reduced_axes(io.input(1), dims.size());
    Dims kept = dims, members = dims;
    for (int axis = 0; axis < dims.size(); ++axis) (reduced[axis] ? kept : members)[axis] = 1;
    return {{kept, strides}, members, strides};
  }
};

/// Folds each group by `step(result, element, place)`, and writes `finish(result)`.
template <class T, class Step, class Finish>
static void fold_groups(const Evaluation& io, Groups groups, T start, const Step& step,
                        const Finish& finish) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  const int64_t count = groups.members.product();
  for (int64_t out = 0, outputs = output.elements(); out < outputs; ++out) {
    StridedOffset member(groups.members, groups.member_strides, groups.firsts.next());
    T result = start;
    for (int64_t i = 0; i < count; ++i) result = step(result, load<T>(input, member.next()), i);
    store(output, out, finish(result));
  }
}

template <class T, class Finish>
static void reduce(const Evaluation& io, Combine how, const Finish& finish) {
  const auto step = [&](T result, T x, int64_t) { return combine(how, result, x); };
  fold_groups(io, Groups::of_reduction(io), identity_of<T>(how, io.input(0).dtype()), step, finish);
}

static bool is_quantized(const Evaluation& io) {
  return is_integer(io.input(0).dtype()) && !is_plain_integer(io.input(0).type());
}

static void reduce_as_stored(const Evaluation& io, Combine how) {
  visit_accumulator(io.input(0).dtype(), [&]<class T>(T) { reduce<T>(io, how, std::identity()); });
}

static int64_t group_size(const Evaluation& io) {
  return io.input(0).elements() / io.output().elements();
}

static void add_quantized(const Evaluation& io, int64_t divisor) {
  const Affine from = io.input(0).affine(), to = io.output().affine();
  const double ratio = double{from.scale} / to.scale;
  const Multiplier scale = Multiplier(ratio).divided_by(divisor);
  const int64_t offset = group_size(io) * from.zero_point;
  const auto [min, max] = integer_range(io.output().dtype());
  reduce<int64_t>(io, Combine::kSum, [&](int64_t sum) {
    const int64_t centred = sum - offset;
    const int64_t scaled = std::in_range<int32_t>(centred)
                               ? scale(static_cast<int32_t>(centred))
                               : round_to_int32(static_cast<double>(centred) * ratio / divisor);
    return std::clamp(scaled + to.zero_point, min, max);
  });
}

static void eval(const Mean&, Evaluation& io) {
  const int64_t count = group_size(io), divisor = std::max<int64_t>(count, 1);
  if (is_quantized(io)) return add_quantized(io, divisor);
  if (is_float(io.input(0).dtype())) {
    return reduce<double>(io, Combine::kSum, [&](double sum) { return sum / count; });
  }
  reduce<int64_t>(io, Combine::kSum, [&](int64_t sum) { return sum / divisor; });
}

static void eval(const Sum&, Evaluation& io) {
  is_quantized(io) ? add_quantized(io, 1) : reduce_as_stored(io, Combine::kSum);
}

static void eval(const ReduceProd&, Evaluation& io) {
  if (!is_quantized(io)) return reduce_as_stored(io, Combine::kProduct);
  const Affine from = io.input(0).affine(), to = io.output().affine();
  const int64_t count = group_size(io);
  // As in LiteRT, each factor brings its share of the change of scale, so no product overflows.
  const Multiplier share(from.scale /
                         std::pow(double{to.scale}, 1.0 / std::max<int64_t>(count, 1)));
  const auto [min, max] = integer_range(io.output().dtype());
  const auto step = [&](int64_t product, int64_t x, int64_t place) -> int64_t {
    return place == 0 ? x - from.zero_point : share.apply_wide(product * (x - from.zero_point));
  };
  fold_groups(io, Groups::of_reduction(io), int64_t{0}, step, [&](int64_t product) {
    const int64_t q =
        count == 0 ? rescale(1, {}, to) : int64_t{share.apply_wide(product)} + to.zero_point;
    return std::clamp(q, min, max);
  });
}

static void pick_extreme(const Evaluation& io, Combine how) {
  if (!is_quantized(io)) return reduce_as_stored(io, how);
  const Affine from = io.input(0).affine(), to = io.output().affine();
  const auto [min, max] = integer_range(io.output().dtype());
  reduce<int64_t>(io, how, [&](int64_t q) { return std::clamp(rescale(q, from, to), min, max); });
}

static void eval(const ReduceMax&, Evaluation& io) { pick_extreme(io, Combine::kMax); }
static void eval(const ReduceMin&, Evaluation& io) { pick_extreme(io, Combine::kMin); }
static void eval(const ReduceAny&, Evaluation& io) { reduce_as_stored(io, Combine::kAny); }
static void eval(const ReduceAll&, Evaluation& io) { reduce_as_stored(io, Combine::kAll); }
static void eval(const All&, Evaluation& io) { reduce_as_stored(io, Combine::kAll); }

constexpr TypeSet kNumbers = kRealTypes | kIndexTypes | TypeSet{DType::kFloat64, DType::kUInt32},
                  kBool = {DType::kBool};

template <class Op>
static constexpr OpDef reduction(std::string_view name, TypeSet types) {
  return define<Op, infer_reduction, eval>(
      {.name = name, .options = "ReducerOptions", .inputs = 2, .types = types});
}

constinit const OpDef Mean::def = reduction<Mean>("MEAN", kNumbers);
constinit const OpDef Sum::def = reduction<Sum>("SUM", kNumbers | kBool);
constinit const OpDef ReduceProd::def = reduction<ReduceProd>("REDUCE_PROD", kNumbers | kBool);
constinit const OpDef ReduceMax::def = reduction<ReduceMax>("REDUCE_MAX", kNumbers | kBool);
constinit const OpDef ReduceMin::def = reduction<ReduceMin>("REDUCE_MIN", kNumbers | kBool);
constinit const OpDef ReduceAny::def = reduction<ReduceAny>("REDUCE_ANY", kBool);
constinit const OpDef ReduceAll::def = reduction<ReduceAll>("REDUCE_ALL", kBool);
constinit const OpDef All::def = define<All, infer_reduction, eval>(
    {.name = "All", .inputs = 2, .types = kBool, .custom = Custom::kMap});

/// The one axis in input 1, if it is known yet.
static std::optional<int> single_axis(const Inference& io) {
  require(io.shape(0).rank() > 0, "the input is a scalar");
  const std::optional<int64_t> axis = constant_integer(io, 1);
  return axis ? std::optional(normalize_axis(*axis, io.shape(0).rank())) : std::nullopt;
}

/// Calls `visit(line, first, stride, length)` for each line of input 0 along that axis.
template <class Visit>
static void for_each_line(const Evaluation& io, const Visit& visit) {
  const auto [outer, length, inner] = split_at(io.input(0).dims(), integer_at(io.input(1), 0));
  for (int64_t line = 0; line < outer * inner; ++line) {
    visit(line, line / inner * length * inner + line % inner, inner, length);
  }
}

template <class Op>
static void infer_arg(const Op& op, Inference& io) {
  require(kIndexTypes.contains(op.output_type), "output_type cannot be ", op.output_type);
  const Shape& x = io.shape(0);
  const std::optional<int> axis = single_axis(io);
  io.set_output(0, op.output_type, axis ? without_axis(x, *axis) : Shape::unknown(x.rank() - 1));
}

static void find_extreme(const Evaluation& io, bool largest) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  visit_accumulator(input.dtype(), [&]<class T>(T) {
    for_each_line(io, [&](int64_t line, int64_t first, int64_t stride, int64_t length) {
      require(length > 0, "the axis is empty");
      int64_t place = 0;
      T best = load<T>(input, first);
      for (int64_t i = 1; i < length; ++i) {
        const T x = load<T>(input, first + i * stride);
        if (largest ? x > best : x < best) best = x, place = i;
      }
      set_integer(output, line, place);
    });
  });
}

static void eval(const ArgMax&, Evaluation& io) { find_extreme(io, true); }
static void eval(const ArgMin&, Evaluation& io) { find_extreme(io, false); }

constinit const OpDef ArgMax::def = define<ArgMax, infer_arg, eval>(
    {.name = "ARG_MAX", .options = "ArgMaxOptions", .inputs = 2, .types = kNumbers | kBool});
constinit const OpDef ArgMin::def = define<ArgMin, infer_arg, eval>(
    {.name = "ARG_MIN", .options = "ArgMinOptions", .inputs = 2, .types = kNumbers | kBool});

static void infer(const Cumsum&, Inference& io) {
  single_axis(io);
  io.set_output(0, io.type(0), io.shape(0));
}

static void eval(const Cumsum& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  visit_accumulator(input.dtype(), [&]<class T>(T) {
    for_each_line(io, [&](int64_t, int64_t first, int64_t stride, int64_t length) {
      T sum = 0;
      for (int64_t i = 0; i < length; ++i) {
        const int64_t at = first + (op.reverse ? length - 1 - i : i) * stride;
        const T before = std::exchange(sum, combine(Combine::kSum, sum, load<T>(input, at)));
        store(output, at, op.exclusive ? before : sum);
      }
    });
  });
}

constinit const OpDef Cumsum::def =
    define<Cumsum, infer, eval>({.name = "CUMSUM",
                                 .options = "CumsumOptions",
                                 .inputs = 2,
                                 .types = kFloatTypes | kIndexTypes});

std::span<const std::string_view> enumerator_names(WindowFunction) {
  static constexpr std::string_view kNames[] = {"UNSUPPORTED", "ADD", "MUL", "MINIMUM",
                                                "MAXIMUM",     "ALL", "ANY"};
  return kNames;
}

static void infer(const ReduceWindow& op, Inference& io) {
  const Shape& x = io.shape(0);
  io.supported_if(op.reduce_function != WindowFunction::kUnsupported, "it names no function");
  io.require_same_type(0, 1);
  require_one_element(io, 1);
  for (const int list : {2, 3, 4}) require_integers(io, list, {x.rank()});
  const auto sizes = io.constant_dims(2), strides = io.constant_dims(3);
  const auto dilations = io.constant_dims(4);
  Shape output = Shape::unknown(x.rank());
  for (int axis = 0; sizes && strides && dilations && axis < x.rank(); ++axis) {
    const int64_t size = (*sizes)[axis], stride = (*strides)[axis], dilation = (*dilations)[axis];
    require(std::max({size, stride, dilation}) <= INT32_MAX, "the window is too large");
    const int64_t extent = WindowAxis::of(Padding::kSame, 1, size, stride, dilation).extent();
    if (!x[axis].is_known()) continue;
    output[axis] = extent > x[axis].value() ? 0 : (x[axis].value() - extent) / stride + 1;
  }
  io.set_output(0, io.type(0), output);
}

static void eval(const ReduceWindow& op, Evaluation& io) {
  constexpr Combine kByFunction[] = {Combine::kSum, Combine::kProduct, Combine::kMin,
                                     Combine::kMax, Combine::kAll,     Combine::kAny};
  const Combine how = kByFunction[static_cast<int>(op.reduce_function) - 1];
  const Dims dims = io.input(0).dims(), dense = dims.strides();
  const auto scaled = [&](int list) {
    Dims strides = to_dims(io.input(list));
    for (int axis = 0; axis < dims.size(); ++axis) {
      strides[axis] = std::min(strides[axis], dims[axis]) * dense[axis];
    }
    return strides;
  };
  const Groups windows{{io.output().dims(), scaled(3)}, to_dims(io.input(2)), scaled(4)};
  visit_accumulator(io.input(0).dtype(), [&]<class T>(T) {
    const auto step = [&](T result, T x, int64_t) { return combine(how, result, x); };
    fold_groups(io, windows, load<T>(io.input(1), 0), step, std::identity());
  });
}

constinit const OpDef ReduceWindow::def =
    define<ReduceWindow, infer, eval>({.name = "REDUCE_WINDOW",
                                       .options = "ReduceWindowOptions",
                                       .inputs = 5,
                                       .types = kNumbers | kBool});

}  // namespace oned
