// Reductions, softmax and normalizations.

#include "core/codegen/expressions.h"
#include "core/codegen/lowerings.h"
#include "core/ops/activation.h"
#include "core/ops/normalization.h"
#include "core/ops/reduction.h"
#include "core/ops/strided_offset.h"

namespace oned::codegen {
namespace {

using Offsets = StepWriter::Offsets;

/// For each output: `start` declares `result`, `step` is given each member of the group, and
/// `finish` is stored.
void fold_groups(StepWriter& w, const std::string& start,
                 const std::function<void(const std::string&)>& step, const std::string& finish) {
  const std::string x = w.input(), y = w.output();
  const Dims dims = w.input_type().shape.dims();
  const auto reduced = reduced_axes(w.constant(1), dims.size());
  Dims kept = dims, members = dims;
  for (int axis = 0; axis < dims.size(); ++axis) (reduced[axis] ? kept : members)[axis] = 1;
  w.walk({{kept, dims.strides()}, whole(kept)}, [&](const Offsets& at) {
    w.line(start);
    w.walk({{members, dims.strides()}},
           [&](const Offsets& member) { step(element(x, concat(at[0], " + ", member[0]))); });
    w.assign(element(y, at[1]), finish);
  });
}

void require_reals(const TensorType& type) {
  require_storable(type, kFloatOrBytes);
  require(is_float(type.dtype) || type.is_quantized(), type.dtype, " needs one scale");
}

void write_sum(StepWriter& w) {
  const TensorType &from = w.input_type(), &to = w.output_type();
  require_reals(from);
  const int64_t count = from.elements() / to.elements(), divisor = w.node().as<Mean>() ? count : 1;
  const auto add = [&](const std::string& x) {
    w.line(concat("result += ", is_float(from.dtype) ? x : centred(x, from), ';'));
  };
  if (is_float(from.dtype)) {
    return fold_groups(w, "double result = 0;", add, concat("(float)(result / ", divisor, ')'));
  }
  require(count <= INT32_MAX / 255, "its sums could overflow 32 bits");
  const Multiplier ratio(double{from.quantization.affine().scale} / to.quantization.affine().scale);
  fold_groups(w, "int32_t result = 0;", add,
              uncentred(multiplied("result", ratio.divided_by(divisor)), to));
}

void write_extreme(StepWriter& w) {
  const TensorType &from = w.input_type(), &to = w.output_type();
  require_reals(from);
  const bool is_max = w.node().as<ReduceMax>() != nullptr;
  const auto keep = [&](const std::string& x) {
    w.line(concat("if (", x, is_max ? " > " : " < ", "result) result = ", x, ';'));
  };
  if (is_float(from.dtype)) {
    return fold_groups(w, is_max ? "float result = -INFINITY;" : "float result = INFINITY;", keep,
                       "result");
  }
  const auto [min, max] = integer_range(from.dtype);
  fold_groups(w, concat("int32_t result = ", is_max ? min : max, ';'), keep,
              moved(w, concat('(', c_type(from.dtype), ")result"), from, to));
}

void write_place_of_extreme(StepWriter& w) {
  const std::string x = w.input(), y = w.output();
  const AxisSplit split = split_at(w.input_type().shape.dims(), integer_at(w.constant(1), 0));
  const Dims lines = {split.outer, split.inner};
  w.walk({{lines, {split.length * split.inner, 1}}, whole(lines)}, [&](const Offsets& at) {
    const auto member = [&](const std::string& i) {
      return element(x, concat(at[0], " + ", i, " * ", split.inner));
    };
    w.line("int32_t best = 0;");
    w.loop(split.length, [&](const std::string& i) {
      w.line(concat("if (", member(i), w.node().as<ArgMax>() ? " > " : " < ", member("best"),
                    ") best = ", i, ';'));
    });
    w.assign(element(y, at[1]), "best");
  });
}

/// Calls a kernel that works along the last axis.
void call_on_rows(StepWriter& w, std::string_view kernel,
                  const std::vector<std::string>& settings) {
  const TensorType& type = w.input_type();
  w.call(kernel, {concat(type.elements(), ", ", type.shape.back()), join(settings), w.grid(type),
                  w.grid(w.output_type()), w.input(), w.output()});
}

void write_softmax(StepWriter& w) {
  const auto* softmax = w.node().as<Softmax>();
  const TensorType& type = w.input_type();
  const double scale = is_float(type.dtype) ? 1 : type.quantization.affine().scale;
  call_on_rows(w, "nn_softmax",
               {literal(softmax ? softmax->beta * scale : scale), softmax ? "0" : "1"});
}

void write_l2_normalization(StepWriter& w) {
  call_on_rows(w, "nn_normalize_lengths",
               {literal(L2Normalization::kLeastLength),
                bounds(w.node().as<L2Normalization>()->activation, {})});
}

void write_local_normalization(StepWriter& w) {
  const LocalResponseNormalization& op = *w.node().as<LocalResponseNormalization>();
  call_on_rows(w, "nn_normalize_locally",
               {std::to_string(op.radius), literal(op.bias), literal(op.alpha), literal(op.beta)});
}

void write_instance_norm(StepWriter& w) {
  const InstanceNorm& op = *w.node().as<InstanceNorm>();
  const std::string from = w.grid(w.input_type()), to = w.grid(w.output_type());
  const Dims dims = w.input_type().shape.dims(), strides = dims.strides();
  const int axis = InstanceNorm::channel_axis(dims.size());
  const Dims slabs = {dims[0], dims[axis]};
  const auto per_channel = [&](int i) {
    return StridedBox{slabs, {0, w.input_type(i).elements() == 1 ? 0 : 1}};
  };
  w.walk({{slabs, {strides[0], strides[axis]}}, per_channel(1), per_channel(2)},
         [&](const Offsets& at) {
           w.call("nn_standardize",
                  {concat(strides[0] / dims[axis], ", ", axis == 1 ? 1 : dims[axis]),
                   element(w.table(reals_of(w.constant(1))), at[1]),
                   element(w.table(reals_of(w.constant(2))), at[2]), literal(op.epsilon),
                   bounds(op.activation, {}), from, to, concat(w.input(), " + ", at[0]),
                   concat(w.output(), " + ", at[0])});
         });
}

constexpr Lowering kLowerings[] = {
    {"MEAN", write_sum},
    {"SUM", write_sum},
    {"REDUCE_MAX", write_extreme},
    {"REDUCE_MIN", write_extreme},
    {"ARG_MAX", write_place_of_extreme},
    {"ARG_MIN", write_place_of_extreme},
    {"SOFTMAX", write_softmax},
    {"LOG_SOFTMAX", write_softmax},
    {"L2_NORMALIZATION", write_l2_normalization},
    {"LOCAL_RESPONSE_NORMALIZATION", write_local_normalization},
    {"INSTANCE_NORM", write_instance_norm},
};

}  // namespace

std::span<const Lowering> reduction_lowerings() { return kLowerings; }

}  // namespace oned::codegen
