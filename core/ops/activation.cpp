#include "core/ops/activation.h"

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"

namespace oned {

std::optional<Activation> as_activation(const Operator& op) {
  if (op.as<Relu>()) return Relu::kActivation;
  if (op.as<Relu6>()) return Relu6::kActivation;
  if (op.as<ReluN1To1>()) return ReluN1To1::kActivation;
  return std::nullopt;
}

template <class Op>
static void infer_clamp(const Op&, Inference& io) {
  supports_float_or_quantized(io, 0);
  io.set_output(0, io.type(0), io.shape(0));
}

template <class Op>
static void eval_clamp(const Op&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  if (input.dtype() == DType::kFloat32) {
    std::ranges::transform(input.as<float>(), output.as<float>().begin(),
                           [](float x) { return activate(Op::kActivation, x); });
    return;
  }
  const Affine from = input.affine(), to = output.affine();
  const Multiplier scale(from.scale / to.scale);
  const IntegerRange range = clamp_range(Op::kActivation, output.type());
  visit_narrow_integer(input.dtype(), [&]<class T>(T) {
    std::ranges::transform(input.as<T>(), output.as<T>().begin(), [&](T x) {
      return std::clamp(int64_t{scale(x - from.zero_point)} + to.zero_point, range.min, range.max);
    });
  });
}

constinit const OpDef Relu::def = define<Relu, infer_clamp, eval_clamp>(
    {.name = "RELU", .kind = OpKind::kElementwise, .types = kFloatOrQuantized});
constinit const OpDef Relu6::def = define<Relu6, infer_clamp, eval_clamp>(
    {.name = "RELU6", .kind = OpKind::kElementwise, .types = kFloatOrQuantized});
constinit const OpDef ReluN1To1::def = define<ReluN1To1, infer_clamp, eval_clamp>(
    {.name = "RELU_N1_TO_1", .kind = OpKind::kElementwise, .types = kFloatOrQuantized});

static void infer(const Softmax&, Inference& io) {
  require(io.shape(0).rank() > 0, "the input is a scalar");
  supports_float_or_quantized(io, 0);
  const DType type = io.declared(0).dtype;
  io.supported_if(is_narrow_integer(io.type(0)) ? is_narrow_integer(type) : type == io.type(0),
                  type, " output is not supported with ", io.type(0), " input");
  io.set_output(0, type, io.shape(0));
}

static void eval(const Softmax& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  const int64_t length = input.dims().back(), elements = input.elements();
  const double factor = double{op.beta} * (is_float(input.dtype()) ? 1 : input.affine().scale);
  for (int64_t first = 0; first < elements; first += length) {
    const auto logit = [&](int64_t i) { return number_at(input, first + i) * factor; };
    double largest = logit(0), sum = 0;
    for (int64_t i = 1; i < length; ++i) largest = std::max(largest, logit(i));
    for (int64_t i = 0; i < length; ++i) sum += std::exp(logit(i) - largest);
    for (int64_t i = 0; i < length; ++i) {
      const auto share = static_cast<float>(std::exp(logit(i) - largest) / sum);
      if (is_float(output.dtype())) {
        output.as<float>()[first + i] = share;
      } else {
        visit_narrow_integer(output.dtype(), [&]<class T>(T) {
          output.as<T>()[first + i] = quantize<T>(share, output.affine());
        });
      }
    }
  }
}

constinit const OpDef Softmax::def = define<Softmax, infer, eval>(
    {.name = "SOFTMAX", .options = "SoftmaxOptions", .types = kFloatOrQuantized});

}  // namespace oned
