#include "core/ops/extensions.h"

#include <cmath>
#include <numeric>

#include "core/ops/broadcast.h"
#include "core/ops/combine.h"
#include "core/ops/operands.h"

namespace oned {

static void infer(const Bitwise& op, Inference& io) {
  io.supported_if(Bitwise::kAnd <= op.function && op.function <= Bitwise::kShiftLeft, "function ",
                  op.function, " is unknown");
  infer_broadcast(io);
}

static void eval(const Bitwise& op, Evaluation& io) {
  broadcast_integers(io, [&](uint64_t a, uint64_t b) {
    if (op.function == Bitwise::kShiftLeft) return static_cast<int64_t>(b < 64 ? a << b : 0);
    return static_cast<int64_t>(op.function == Bitwise::kAnd ? a & b : a | b);
  });
}

constinit const OpDef Bitwise::def =
    define<Bitwise, infer, eval>(elementwise("OnedBitwise", "", 2, kIntegerTypes, Custom::kMap));

static void infer(const Cumulative& op, Inference& io) {
  require_one_element(io, 1);
  require_integers(io, 1);
  io.supported_if(!op.log_sum_exp || is_float(io.type(0)), "logarithms need floats");
  io.set_output(0, io.type(0), io.shape(0));
}

static double log_of_sum(double a, double b) {
  if (std::isinf(a) && a == b) return a;
  return std::isnan(b) ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

static void eval(const Cumulative& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const auto [outer, length, inner] = split_at(input.dims(), integer_at(io.input(1), 0));
  const auto run = [&, outer = outer, length = length, inner = inner]<class T>(T start,
                                                                               const auto& step) {
    for (int64_t line = 0; line < outer * inner; ++line) {
      T total = start;
      for (int64_t i = 0; i < length; ++i) {
        const int64_t at =
            (line / inner * length + (op.reverse ? length - 1 - i : i)) * inner + line % inner;
        const T next = step(total, load<T>(input, at));
        store(io.output(), at, op.exclusive ? total : next);
        total = next;
      }
    }
  };
  if (op.log_sum_exp) return run(-HUGE_VAL, log_of_sum);
  visit_accumulator(input.dtype(), [&]<class T>(T) {
    run(T{1}, [](T a, T b) { return combine(Combine::kProduct, a, b); });
  });
}

constinit const OpDef Cumulative::def =
    define<Cumulative, infer, eval>({.name = "OnedCumulative",
                                     .inputs = 2,
                                     .types = kFloatTypes | kIntegerTypes,
                                     .custom = Custom::kMap});

static void infer(const Determinant&, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() >= 2 && !x.back().conflicts_with(x[x.rank() - 2]), "shape ", x,
          " is not that of square matrices");
  io.set_output(0, io.type(0), x.first(x.rank() - 2));
}

/// By elimination, which overwrites the matrix.
static double determinant(std::span<double> m, int64_t size) {
  double product = 1;
  for (int64_t column = 0; column < size && product != 0; ++column) {
    double *own = &m[column * size], *pivot = own;
    for (int64_t row = column; row < size; ++row) {
      if (std::abs(m[row * size + column]) > std::abs(pivot[column])) pivot = &m[row * size];
    }
    product *= pivot == own ? pivot[column] : -pivot[column];
    if (pivot != own) std::swap_ranges(own, own + size, pivot);
    for (int64_t row = column + 1; row < size; ++row) {
      const double factor = m[row * size + column] / own[column];
      for (int64_t i = column; i < size; ++i) m[row * size + i] -= factor * own[i];
    }
  }
  return product;
}

static void eval(const Determinant&, Evaluation& io) {
  const int64_t size = io.input(0).dims().back();
  const std::span<double> matrix = io.scratch<double>(size * size);
  for (int64_t out = 0, count = io.output().elements(); out < count; ++out) {
    for (int64_t i = 0; i < size * size; ++i)
      matrix[i] = number_at(io.input(0), out * size * size + i);
    set_number(io.output(), out, determinant(matrix, size));
  }
}

constinit const OpDef Determinant::def = define<Determinant, infer, eval>(
    {.name = "OnedDeterminant", .types = kFloatTypes, .custom = Custom::kMap});

/// NaN is the largest, and equal to itself.
static std::weak_ordering compare_rows(const TensorView& rows, int64_t a, int64_t b) {
  std::weak_ordering order = std::weak_ordering::equivalent;
  for (int64_t i = 0, width = rows.type().shape[1].value(); i < width && order == 0; ++i) {
    if (is_float(rows.dtype())) {
      const double x = number_at(rows, a * width + i), y = number_at(rows, b * width + i);
      order = std::isnan(x) || std::isnan(y) ? std::isnan(x) <=> std::isnan(y)
                                             : std::weak_order(x + 0.0, y + 0.0);
    } else {
      const int64_t flip = rows.dtype() == DType::kUInt64 ? INT64_MIN : 0;
      order = (integer_at(rows, a * width + i) ^ flip) <=> (integer_at(rows, b * width + i) ^ flip);
    }
  }
  return order;
}

/// Lists the rows in ascending order, sets each one's first equal, and counts the distinct ones.
static int64_t find_firsts(const TensorView& rows, std::span<int64_t> ascending,
                           std::span<int64_t> firsts) {
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::sort(ascending, [&](int64_t a, int64_t b) {
    const std::weak_ordering order = compare_rows(rows, a, b);
    return order == 0 ? a < b : order < 0;
  });
  int64_t distinct = 0, first = 0;
  for (const int64_t row : ascending) {
    if (distinct == 0 || compare_rows(rows, first, row) != 0) {
      first = row;
      ++distinct;
    }
    firsts[row] = first;
  }
  return distinct;
}

constexpr TypeSet kOrdered = kFloatTypes | kIntegerTypes | TypeSet{DType::kBool};

static void infer(const UniqueRows&, Inference& io) {
  const Dim count = io.shape(0, 2)[0];
  Dim distinct = Dim::unknown();
  if (const std::optional<TensorView> rows =
          kOrdered.contains(io.type(0)) ? io.constant(0) : std::nullopt) {
    std::vector<int64_t> ascending(count.value()), firsts(count.value());
    distinct = find_firsts(*rows, ascending, firsts);
  }
  for (int i = 0; i < 3; ++i) io.set_output(i, DType::kInt64, {i == 1 ? count : distinct});
}

static void eval(const UniqueRows& op, Evaluation& io) {
  const std::span<int64_t> places = io.output(1).as<int64_t>(), counts = io.output(2).as<int64_t>();
  const std::span<int64_t> order = io.scratch<int64_t>(std::ssize(places)),
                           firsts = io.scratch<int64_t>(std::ssize(places));
  find_firsts(io.input(0), order, firsts);
  if (!op.sorted) std::iota(order.begin(), order.end(), 0);
  std::ranges::fill(counts, 0);
  int64_t distinct = 0;
  for (const int64_t row : order) {
    if (firsts[row] == row) io.output(0).as<int64_t>()[distinct] = row;
    places[row] = firsts[row] == row ? distinct++ : places[firsts[row]];
    ++counts[places[row]];
  }
}

constinit const OpDef UniqueRows::def = define<UniqueRows, infer, eval>(
    {.name = "OnedUniqueRows", .outputs = 3, .types = kOrdered, .custom = Custom::kMap});

std::span<const OpDef* const> extension_operators() {
  static constexpr const OpDef* kAll[] = {&Bitwise::def,       &Cumulative::def, &Determinant::def,
                                          &Fourier::def,       &GridSample::def, &RoiAlign::def,
                                          &SuppressBoxes::def, &UniqueRows::def};
  return kAll;
}

}  // namespace oned
