#include "core/codegen/expressions.h"

#include "core/ops/decoding.h"

namespace oned::codegen {

static std::string plus(const std::string& value, int64_t term) {
  return term == 0 ? value : concat(value, term < 0 ? " - " : " + ", std::abs(term));
}

std::string activated(Activation activation, const std::string& value) {
  if (activation == Activation::kNone) return value;
  if (activation == Activation::kTanh) return call("tanhf", {value});
  return call("nn_clamp", {value, bounds(activation, {})});
}

std::string bounds(Activation activation, const TensorType& output) {
  require(is_clamp(activation), "the fused activation ",
          enumerator_names(activation)[static_cast<int>(activation)], " is not supported");
  if (output.dtype == DType::kFloat32) {
    const auto [min, max] = clamp_range(activation);
    return concat(literal(min), ", ", literal(max));
  }
  const auto [min, max] = clamp_range(activation, output);
  return concat(min, ", ", max);
}

std::string centred(const std::string& value, const TensorType& type) {
  return concat('(', plus("(int32_t)" + value, -type.quantization.affine().zero_point), ')');
}

std::string multiplied(const std::string& value, const Multiplier& factor) {
  return call("nn_multiply",
              {value, std::to_string(factor.mantissa()), std::to_string(factor.exponent())});
}

std::string uncentred(const std::string& steps, const TensorType& output, Activation activation) {
  const std::string level = plus(steps, output.quantization.affine().zero_point);
  return concat('(', c_type(output.dtype), ')',
                call("nn_limit", {level, bounds(activation, output)}));
}

std::string rescaled(const std::string& value, const TensorType& from, const TensorType& to) {
  const Affine source = from.quantization.affine();
  return uncentred(
      concat("nn_round((", plus("(double)" + value, -source.zero_point), ") * ",
             literal(source.scale), " / ", literal(to.quantization.affine().scale), ')'),
      to);
}

std::string moved(StepWriter& writer, const std::string& value, const TensorType& from,
                  const TensorType& to) {
  if (from.dtype == to.dtype && !needs_rescaling(from, to)) return value;
  const auto [min, max] = integer_range(to.dtype);
  std::vector<uint8_t> table(256);
  for (int64_t level = integer_range(from.dtype).min; level <= integer_range(from.dtype).max;
       ++level) {
    table[static_cast<uint8_t>(level)] =
        std::clamp(rescale(level, from.quantization.affine(), to.quantization.affine()), min, max);
  }
  return element(writer.table({{to.dtype, {256}}, Bytes::of(table)}), "(uint8_t)" + value);
}

std::vector<float> reals_of(const TensorView& tensor) {
  std::vector<float> values(tensor.elements());
  decode_reals(tensor, values);
  return values;
}

std::string axis_fields(const WindowAxis& axis, int64_t spread) {
  const int64_t reach = axis.output * axis.stride + axis.taps * axis.dilation + spread;
  require(reach <= int64_t{1} << 30, "the window or its stride is too large");
  return concat('{',
                join(Dims{axis.input, axis.output, axis.taps, axis.stride, axis.dilation,
                          axis.pad_before, spread}),
                '}');
}

}  // namespace oned::codegen
