#include "core/ops/conversion.h"

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"

namespace oned {

/// How many consecutive elements share their quantization parameters.
static int64_t channel_run(const TensorType& type) {
  const Quantization& q = type.quantization;
  return q.is_per_channel() ? type.shape.dims().from(q.axis + 1).product() : type.elements();
}

static Affine affine_of_run(const TensorType& type, int64_t run) {
  const Quantization& q = type.quantization;
  return q.affine(q.is_per_channel() ? run % std::ssize(q.scale) : 0);
}

static void infer(const Quantize&, Inference& io) {
  const TensorType& output = io.declared(0);
  io.supported_if(is_narrow_integer(output.dtype) || output.dtype == DType::kInt32, output.dtype,
                  " output is not supported");
  if (io.type(0) != DType::kFloat32) needs_per_tensor_quantization(io, io.input(0));
  if (io.type(0) != DType::kFloat32 || !output.quantization.is_per_channel()) {
    needs_per_tensor_quantization(io, output);
  }
  io.set_output(0, output.dtype, io.shape(0));
}

static void eval(const Quantize&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  visit_type<int8_t, uint8_t, int16_t, int32_t>(output.dtype(), [&]<class T>(T) {
    const std::span<T> out = output.as<T>();
    if (input.dtype() == DType::kFloat32) {
      for (int64_t i = 0, run = channel_run(output.type()); i < std::ssize(out); ++i) {
        out[i] = quantize<T>(input.as<float>()[i], affine_of_run(output.type(), i / run));
      }
      return;
    }
    const Affine from = input.affine(), to = output.affine();
    const Multiplier scale(double{from.scale} / to.scale);
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      const int64_t scaled = scale(saturate<int32_t>(integer_at(input, i) - from.zero_point));
      out[i] = saturate<T>(scaled + to.zero_point);
    }
  });
}

constinit const OpDef Quantize::def =
    define<Quantize, infer, eval>({.name = "QUANTIZE",
                                   .options = "QuantizeOptions",
                                   .kind = OpKind::kElementwise,
                                   .types = kFloatOrQuantized | TypeSet{DType::kInt32}});

static void infer(const Dequantize&, Inference& io) {
  io.supported_if(io.input(0).is_quantized() || is_float(io.type(0)), "the input is not quantized");
  io.set_output(0, DType::kFloat32, io.shape(0));
}

static void eval(const Dequantize&, Evaluation& io) {
  const TensorView input = io.input(0);
  const std::span<float> out = io.output().as<float>();
  const bool widens = is_float(input.dtype());
  for (int64_t i = 0, run = channel_run(input.type()); i < std::ssize(out); ++i) {
    const Affine from = widens ? Affine{} : affine_of_run(input.type(), i / run);
    out[i] = static_cast<float>((number_at(input, i) - from.zero_point) * from.scale);
  }
}

constinit const OpDef Dequantize::def = define<Dequantize, infer, eval>(
    {.name = "DEQUANTIZE",
     .options = "DequantizeOptions",
     .kind = OpKind::kElementwise,
     .types = kIntegerTypes | kFloatTypes | TypeSet{DType::kInt4, DType::kUInt4}});

}  // namespace oned
