#include "core/ops/filling.h"

#include <cmath>

#include "core/ops/copying.h"
#include "core/ops/operands.h"
#include "core/ops/strided_offset.h"

namespace oned {

static void infer(const Fill&, Inference& io) {
  require_one_element(io, 1);
  io.set_output(0, io.type(1), listed_shape(io, 0));
}

static void eval(const Fill&, Evaluation& io) { fill_with(io.output(), io.input(1)); }

constinit const OpDef Fill::def = define<Fill, infer, eval>(
    {.name = "FILL", .options = "FillOptions", .inputs = 2, .typed_input = 1});

constexpr TypeSet kRangeTypes = kIndexTypes | kFloat32Only;

template <class T>
static int64_t range_length(T start, T limit, T delta) {
  require(delta > 0 ? start <= limit : delta < 0 && start >= limit, "steps of ", delta,
          " do not lead from ", start, " to ", limit);
  long double length = 0;  // Holds every 64-bit integer.
  if constexpr (std::is_floating_point_v<T>) {
    length = std::ceil((limit - start) / delta);
  } else {
    length = std::ceil((static_cast<long double>(limit) - start) / delta);
  }
  require(length < 0x1p31, "the range from ", start, " to ", limit, " is too long");
  return static_cast<int64_t>(length);
}

static void infer(const RangeOf&, Inference& io) {
  bool is_known = kRangeTypes.contains(io.type(0));
  for (int i = 0; i < 3; ++i) {
    io.require_same_type(0, i);
    require_one_element(io, i);
    is_known = is_known && io.constant(i);
  }
  Dim length = Dim::unknown();
  if (is_known) {
    visit_type<float, int32_t, int64_t>(io.type(0), [&]<class T>(T) {
      const auto operand = [&](int i) { return io.constant(i)->as<T>()[0]; };
      length = range_length(operand(0), operand(1), operand(2));
    });
  }
  io.set_output(0, io.type(0), {length});
}

static void eval(const RangeOf&, Evaluation& io) {
  visit_type<float, int32_t, int64_t>(io.output().dtype(), [&]<class T>(T) {
    const std::span<T> out = io.output().as<T>();
    const T delta = io.input(2).as<T>()[0];
    out[0] = io.input(0).as<T>()[0];
    for (size_t i = 1; i < out.size(); ++i) out[i] = out[i - 1] + delta;
  });
}

constinit const OpDef RangeOf::def = define<RangeOf, infer, eval>(
    {.name = "RANGE", .options = "RangeOptions", .inputs = 3, .types = kRangeTypes});

static void infer(const OneHot& op, Inference& io) {
  require_integers(io, 0);
  require_one_element(io, 2);
  require_one_element(io, 3);
  io.require_same_type(2, 3);
  const int axis = normalize_axis(op.axis, io.shape(0).rank() + 1);
  io.set_output(0, io.type(2), with_axis(io.shape(0), axis, size_in(io, 1)));
}

static void eval(const OneHot& op, Evaluation& io) {
  const TensorView indices = io.input(0);
  const auto [outer, depth, inner] = split_at(io.output().dims(), op.axis);
  fill_with(io.output(), io.input(3));
  const ElementCopier switch_on(io.input(2), io.output());
  for (int64_t i = 0; i < outer * inner; ++i) {
    const int64_t index = integer_at(indices, i);
    if (0 <= index && index < depth) switch_on(0, (i / inner * depth + index) * inner + i % inner);
  }
}

constinit const OpDef OneHot::def = define<OneHot, infer, eval>(
    {.name = "ONE_HOT", .options = "OneHotOptions", .inputs = 4, .typed_input = 2});

}  // namespace oned
