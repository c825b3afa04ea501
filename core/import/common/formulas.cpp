#include "core/import/common/formulas.h"

namespace oned::layers {
namespace {

constexpr int64_t kMaxStepsUnrolled = 64;

bool has(const Dims& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

/// Those of `labels` that are among `others`, or that are not.
Dims among(const Dims& labels, const Dims& others, bool are_there = true) {
  Dims found;
  for (const int64_t label : labels) {
    if (has(others, label) == are_there) found.push_back(label);
  }
  return found;
}

Dims operator+(Dims a, const Dims& b) {
  for (const int64_t label : b) a.push_back(label);
  return a;
}

/// Where each of `wanted` is among `labels`.
Dims places(const Dims& labels, const Dims& wanted) {
  Dims found;
  for (const int64_t label : wanted)
    found.push_back(std::ranges::find(labels, label) - labels.begin());
  return found;
}

Value* arranged(Emitter& e, const Labelled& x, const Dims& order) {
  return e.transpose(x.value, places(x.labels, order));
}

/// Sums over the axes that `kept` lacks.
void sum_up(Emitter& e, Labelled& x, const Dims& kept) {
  require(x.labels.size() == rank_of(x.value), "the equation does not fit shape ",
          x.value->shape());
  for (const int64_t label : x.labels)
    require(std::ranges::count(x.labels, label) == 1, "an operand repeats a label");
  const Dims lone = among(x.labels, kept, false);
  if (lone.empty()) return;
  x = {e.reduce("SUM", x.value, places(x.labels, lone), false), among(x.labels, kept)};
}

/// The non-empty ones of the int32 vectors, joined.
Value* join_sizes(Emitter& e, Values parts) {
  std::erase_if(parts, [](const Value* part) { return part->shape().elements().is(0); });
  return parts.empty() ? e.integers({}) : e.join(parts);
}

}  // namespace

Value* with(Emitter& e, std::string_view op, Value* x, double number) {
  if (number == 0 ? op == "ADD" || op == "SUB" : number == 1 && (op == "MUL" || op == "DIV"))
    return x;
  return e.emit(op, {x, e.number(number, x)});
}

Value* masked(Emitter& e, Value* condition, Value* x, double otherwise) {
  return e.emit("SELECT_V2", {condition, x, e.number(otherwise, x)});
}

Value* clip(Emitter& e, Value* x, double low, double high) {
  const bool is_real = x->dtype() == DType::kFloat32;
  if (is_real && low == 0 && high == 6) return e.emit("RELU6", {x});
  if (is_real && low == -1 && high == 1) return e.emit("RELU_N1_TO_1", {x});
  if (low > -INFINITY) x = is_real && low == 0 ? e.emit("RELU", {x}) : with(e, "MAXIMUM", x, low);
  return high < INFINITY ? with(e, "MINIMUM", x, high) : x;
}

Value* softplus(Emitter& e, Value* x) {
  // max(x, 0) + log(1 + exp(-|x|)) cannot overflow.
  Value* decay = e.emit("EXP", {e.emit("NEG", {e.emit("ABS", {x})})});
  Value* excess = e.emit("LOG", {with(e, "ADD", decay, 1)});
  return e.emit("ADD", {excess, e.emit("RELU", {x})});
}

Value* elu(Emitter& e, Value* x, float alpha) {
  x = e.emit("ELU", {x});
  return alpha == 1 ? x : e.emit("LEAKY_RELU", {x}, {{"alpha", alpha}});
}

Value* power(Emitter& e, Value* x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return e.emit("MUL", {x, x});
  if (std::abs(exponent) == 0.5) return e.emit(exponent > 0 ? "SQRT" : "RSQRT", {x});
  return with(e, "POW", x, exponent);
}

Value* softmax(Emitter& e, Value* x, const Dims& axes, std::string_view op) {
  const int rank = rank_of(x);
  Dims chosen;
  for (const int64_t axis : axes) chosen.push_back(normalize_axis(axis, rank));
  const Dims all = axes_between(0, rank), others = among(all, chosen, false);
  const Dims order = others + among(all, chosen);
  x = e.transpose(x, order);
  Value* y = e.emit(op, {merge_axes(e, x, others.size(), rank)});
  return e.transpose(others.size() + 1 == rank ? y : e.reshape(y, e.sizes(x)), places(order, all));
}

Value* place_of(Emitter& e, std::string_view op, Value* x, int axis, DType type) {
  return e.emit_many(op, {x, e.scalar(axis, DType::kInt32)},
                     {{"output_type", static_cast<int64_t>(type)}}, {{type, Shape::unranked()}})[0];
}

Values largest(Emitter& e, Value* x, int64_t count) {
  return e.emit_many("TOPK_V2", {x, e.scalar(count, DType::kInt32)}, {},
                     {{x->dtype(), Shape::unranked()}, {DType::kInt32, Shape::unranked()}});
}

Value* filled(Emitter& e, double number, DType type, Value* sizes) {
  Value* result = e.emit("BROADCAST_TO", {e.scalar(number, type), sizes});
  if (const auto elements = e.elements_of(sizes)) {
    Shape known;
    for (const auto& [length, size] : *elements) known.push_back(length ? Dim(*length) : size);
    result->type.shape = unify(result->shape(), known);
  }
  return result;
}

Value* merge_axes(Emitter& e, Value* x, int first, int end) {
  if (end == first + 1) return x;
  const int64_t merged = x->shape().first(end).from(first).elements().value_or(-1);
  require(merged <= INT32_MAX, "an axis of ", merged, " elements is too long");
  return e.reshape(x, join_sizes(e, {e.sizes(x, 0, first), e.integers({merged}), e.sizes(x, end)}));
}

Value* split_axis(Emitter& e, Value* x, int axis, Value* sizes) {
  if (sizes->shape().elements().is(1)) return x;
  return e.reshape(x, join_sizes(e, {e.sizes(x, 0, axis), sizes, e.sizes(x, axis + 1)}));
}

Value* move_axis(Emitter& e, Value* x, int from, int to) {
  const int rank = rank_of(x);
  from = normalize_axis(from, rank);
  to = normalize_axis(to, rank);
  const Dims others = among(axes_between(0, rank), {from}, false);
  return e.transpose(x, others.first(to) + Dims{from} + others.from(to));
}

Value* with_trailing_axes(Emitter& e, Value* x, int rank) {
  while (rank_of(x) < rank) x = e.unsqueeze(x, -1);
  return x;
}

Value* repeat(Emitter& e, Value* x, int axis, int64_t count) {
  require(count >= 1, "it cannot repeat ", count, " times");
  if (count == 1) return x;
  axis = normalize_axis(axis, rank_of(x));
  Dims multiples = Dims::filled(rank_of(x) + 1, 1);
  multiples[axis + 1] = count;
  return merge_axes(e, e.emit("TILE", {e.unsqueeze(x, axis + 1), e.integers(multiples)}), axis,
                    axis + 2);
}

Value* pad(Emitter& e, Value* x, const Dims& before, const Dims& after, double value) {
  const int rank = rank_of(x);
  require(before.size() == rank && after.size() == rank, "the padding does not fit shape ",
          x->shape());
  std::vector<int32_t> table;
  for (int axis = 0; axis < rank; ++axis) {
    if (before[axis] < 0 || after[axis] < 0) {
      x = e.slice(x, axis, std::max<int64_t>(-before[axis], 0),
                  after[axis] < 0 ? after[axis] : INT32_MAX);
    }
    for (const int64_t amount : {before[axis], after[axis]})
      table.push_back(static_cast<int32_t>(std::clamp<int64_t>(amount, 0, INT32_MAX)));
  }
  if (std::ranges::count(table, 0) == 2 * rank) return x;
  Values inputs = {x, e.constant(Tensor::of({rank, 2}, table))};
  if (value != 0) inputs.push_back(e.number(value, x));
  return e.emit(value != 0 ? "PADV2" : "PAD", inputs);
}

Value* along(Emitter& e, Value* factors, const Dims& axes, const Value* x) {
  if (factors == nullptr || axes.empty()) return factors;
  require(rank_of(factors) == axes.size(), "shape ", factors->shape(), " does not fit axes ", axes);
  for (int axis = static_cast<int>(axes[0]); axis < rank_of(x); ++axis) {
    if (!has(axes, axis)) factors = e.unsqueeze(factors, axis - static_cast<int>(axes[0]));
  }
  return factors;
}

Value* scale_and_shift(Emitter& e, Value* x, Value* scale, Value* shift) {
  if (scale != nullptr) x = e.emit("MUL", {x, scale});
  return shift != nullptr ? e.emit("ADD", {x, shift}) : x;
}

Value* batch_norm(Emitter& e, Value* x, const BatchStatistics& statistics, double epsilon) {
  const auto& [scale, shift, mean, variance] = statistics;
  Value* factor =
      scale_and_shift(e, e.emit("RSQRT", {with(e, "ADD", variance, epsilon)}), scale, nullptr);
  return scale_and_shift(e, x, factor, scale_and_shift(e, e.emit("NEG", {mean}), factor, shift));
}

Value* dense(Emitter& e, Value* x, Value* weights, Value* bias) {
  require(rank_of(x) > 0 && !x->shape().back().conflicts_with(size_of(weights, 1)), "weights ",
          weights->shape(), " do not fit an input of ", x->shape());
  return e.emit("FULLY_CONNECTED", {x, weights, bias},
                {{"keep_num_dims", int64_t{rank_of(x) != 2}}});
}

Value* contract(Emitter& e, Labelled a, Labelled b, const Dims& result) {
  sum_up(e, a, result + among(b.labels, result, false));
  sum_up(e, b, result + among(a.labels, result, false));
  const Dims both = among(a.labels, b.labels);
  const Dims shared = among(result, both), summed = among(both, result, false);
  const Dims rows = among(a.labels, both, false), columns = among(b.labels, both, false);
  const int first = shared.size();
  // [shared..., free, summed]
  const auto as_matrices = [&](Value* x, int free) {
    return merge_axes(e, merge_axes(e, x, first + free, rank_of(x)), first, first + free);
  };
  Value* left = arranged(e, a, shared + rows + summed);
  Value* right = arranged(e, b, shared + columns + summed);
  Value* widths = e.sizes(right, first, first + columns.size());

  Value* y = nullptr;
  const bool is_float32 = left->dtype() == DType::kFloat32;
  if (is_float32 && shared.empty() && right->is_constant()) {
    y = dense(e, merge_axes(e, left, rows.size(), rank_of(left)),
              as_matrices(right, columns.size()), nullptr);
    y = split_axis(e, y, rows.size(), widths);
  } else {
    Value* heights = e.sizes(left, first, first + rows.size());
    left = as_matrices(left, rows.size());
    right = as_matrices(right, columns.size());
    y = is_float32 ? e.emit("BATCH_MATMUL", {left, right}, {{"adjoint_rhs", 1}})
                   : e.reduce("SUM", e.emit("MUL", {e.unsqueeze(left, -2), e.unsqueeze(right, -3)}),
                              {-1}, false);
    y = split_axis(e, split_axis(e, y, first + 1, widths), first, heights);
  }
  return arranged(e, {y, shared + rows + columns}, result);
}

Values run_steps(Emitter& e, Model& model, const CountedLoop& loop) {
  const int64_t steps = loop.count->is_constant() ? integer_at(loop.count->view(), 0) : 0;
  return 0 < steps && steps <= kMaxStepsUnrolled ? unroll(e, loop) : emit_loop(e, model, loop);
}

}  // namespace oned::layers
