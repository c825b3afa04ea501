#include "core/ops/conversion.h"

#include "core/ir/state.h"
#include "core/ops/decoding.h"
#include "core/ops/elements.h"
#include "core/ops/integer_math.h"

namespace oned {

constexpr TypeSet kNibbleTypes = {DType::kInt4, DType::kUInt4};

static void infer(const Quantize&, Inference& io) {
  const TensorType& output = io.declared(0);
  io.supported_if((kQuantizedTypes | TypeSet{DType::kInt32, DType::kInt4}).contains(output.dtype),
                  output.dtype, " output is not supported");
  if (io.type(0) != DType::kFloat32) needs_per_tensor_quantization(io, io.input(0));
  if (io.type(0) != DType::kFloat32 || !output.quantization.is_per_channel()) {
    needs_per_tensor_quantization(io, output);
  }
  io.set_output(0, output.dtype, io.shape(0));
}

static void eval(const Quantize&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  const int64_t count = input.elements();
  if (input.dtype() == DType::kFloat32) {
    for (int64_t i = 0; i < count; ++i) set_real(output, i, input.as<float>()[i]);
    return;
  }
  const Affine from = input.affine(), to = output.affine();
  const Multiplier scale(double{from.scale} / to.scale);
  const auto [min, max] = integer_range(output.dtype());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t q = integer_at(input, i);
    const int64_t scaled =
        io.state().rounds_once
            ? rescale(static_cast<double>(q), from, to)
            : int64_t{scale(saturate<int32_t>(q - from.zero_point))} + to.zero_point;
    set_integer(output, i, std::clamp(scaled, min, max));
  }
}

constinit const OpDef Quantize::def = define<Quantize, infer, eval>(
    elementwise("QUANTIZE", "QuantizeOptions", 1, kFloatOrQuantized | TypeSet{DType::kInt32}));

static void infer(const Dequantize&, Inference& io) {
  io.supported_if(io.input(0).is_quantized() || is_float(io.type(0)), "the input is not quantized");
  io.set_output(0, DType::kFloat32, io.shape(0));
}

static void eval(const Dequantize&, Evaluation& io) {
  decode_reals(io.input(0), io.output().as<float>());
}

constinit const OpDef Dequantize::def = define<Dequantize, infer, eval>(
    elementwise("DEQUANTIZE", "DequantizeOptions", 1,
                kQuantizedTypes | kNibbleTypes | TypeSet{DType::kFloat16}));

constexpr TypeSet kCastTypes =
    kIntegerTypes | kFloatTypes | kNibbleTypes | TypeSet{DType::kBool, DType::kComplex64};

static void infer(const Cast&, Inference& io) {
  const DType type = io.declared(0).dtype;
  io.supported_if(kCastTypes.contains(type), type, " output is not supported");
  io.set_output(0, type, io.shape(0));
}

/// As in LiteRT, NaN gives the largest integer.
static int64_t truncated(double value, DType type) {
  if (type == DType::kUInt64 && !(value < 0x1p63)) {
    return static_cast<int64_t>(value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX);
  }
  const auto [min, max] = integer_range(type);
  if (value <= static_cast<double>(min)) return min;
  return value < static_cast<double>(max) ? static_cast<int64_t>(value) : max;
}

static void eval(const Cast&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  const DType from = input.dtype(), to = output.dtype();
  if (from == to) {
    std::ranges::copy(input.span(), output.bytes());
    return;
  }
  const auto number = [&](int64_t i) -> double {
    if (from == DType::kUInt64) return static_cast<double>(input.as<uint64_t>()[i]);
    return from == DType::kComplex64 ? input.as<float>()[2 * i] : number_at(input, i);
  };
  if (output.element_size() == 0) output.span().back() = {};  // Its last half may stay unused.
  for (int64_t i = 0, count = input.elements(); i < count; ++i) {
    if (to == DType::kComplex64) {
      output.as<float>()[2 * i] = static_cast<float>(number(i));
      output.as<float>()[2 * i + 1] = 0;
    } else if (!is_integer(to)) {
      set_number(output, i, number(i));
    } else {
      set_integer(output, i, is_integer(from) ? integer_at(input, i) : truncated(number(i), to));
    }
  }
}

constinit const OpDef Cast::def =
    define<Cast, infer, eval>(elementwise("CAST", "CastOptions", 1, kCastTypes));

static void infer(const FakeQuant& op, Inference& io) {
  io.supported_if(2 <= op.num_bits && op.num_bits <= 16, "num_bits ", op.num_bits,
                  " is outside [2, 16]");
  io.supported_if(op.min < op.max, "min ", op.min, " is not below max ", op.max);
  io.set_output(0, io.type(0), io.shape(0));
}

static void eval(const FakeQuant& op, Evaluation& io) {
  const auto steps = static_cast<float>((1 << op.num_bits) - (op.narrow_range ? 2 : 1));
  const float scale = (op.max - op.min) / steps, inverse = 1 / scale;
  const float below_zero = std::clamp(std::round(-op.min / scale), 0.F, steps);
  const float min = -below_zero * scale, max = (steps - below_zero) * scale;
  map_reals(io, [&](float x) {
    return std::round((std::clamp(x, min, max) - min) * inverse) * scale + min;
  });
}

constinit const OpDef FakeQuant::def =
    define<FakeQuant, infer, eval>(elementwise("FAKE_QUANT", "FakeQuantOptions", 1, kFloat32Only));

static void infer(const Bucketize& op, Inference& io) {
  require(std::ranges::is_sorted(op.boundaries), "the boundaries do not ascend");
  io.set_output(0, DType::kInt32, io.shape(0));
}

static void eval(const Bucketize& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const std::span<int32_t> out = io.output().as<int32_t>();
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const auto above = std::ranges::upper_bound(op.boundaries, number_at(input, i));
    out[i] = static_cast<int32_t>(above - op.boundaries.begin());
  }
}

constinit const OpDef Bucketize::def = define<Bucketize, infer, eval>(
    elementwise("BUCKETIZE", "BucketizeOptions", 1, kFloatTypes | kIndexTypes));

}  // namespace oned
