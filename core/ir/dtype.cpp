#include "core/ir/dtype.h"

#include <bit>
#include <cassert>
#include <cmath>
#include <limits>

#include "core/base/bytes.h"

namespace oned {
namespace {

enum Family { kFloat, kSigned, kUnsigned, kOther };

struct Facts {
  DType type;
  std::string_view numpy_name;
  std::string_view short_name;
  Family family;
  int block_bytes;
  int block_elements = 1;
};

constexpr Facts kFacts[] = {
    {DType::kGgmlQ8_1, "ggml_q8_1", "q8_1", kOther, 36, 32},
    {DType::kGgmlQ8_0, "ggml_q8_0", "q8_0", kOther, 34, 32},
    {DType::kGgmlQ4_1, "ggml_q4_1", "q4_1", kOther, 20, 32},
    {DType::kGgmlQ4_0, "ggml_q4_0", "q4_0", kOther, 18, 32},
    {DType::kUInt4, "uint4", "u4", kUnsigned, 1, 2},
    {DType::kFloat32, "float32", "f32", kFloat, 4},
    {DType::kFloat16, "float16", "f16", kFloat, 2},
    {DType::kInt32, "int32", "i32", kSigned, 4},
    {DType::kUInt8, "uint8", "u8", kUnsigned, 1},
    {DType::kInt64, "int64", "i64", kSigned, 8},
    {DType::kString, "bytes", "string", kOther, sizeof(std::string_view)},
    {DType::kBool, "bool", "bool", kOther, 1},
    {DType::kInt16, "int16", "i16", kSigned, 2},
    {DType::kComplex64, "complex64", "c64", kOther, 8},
    {DType::kInt8, "int8", "i8", kSigned, 1},
    {DType::kFloat64, "float64", "f64", kFloat, 8},
    {DType::kComplex128, "complex128", "c128", kOther, 16},
    {DType::kUInt64, "uint64", "u64", kUnsigned, 8},
    {DType::kResource, "resource", "resource", kOther, 4},
    {DType::kVariant, "variant", "variant", kOther, 0},
    {DType::kUInt32, "uint32", "u32", kUnsigned, 4},
    {DType::kUInt16, "uint16", "u16", kUnsigned, 2},
    {DType::kInt4, "int4", "i4", kSigned, 1, 2},
    {DType::kBFloat16, "bfloat16", "bf16", kFloat, 2},
};

const Facts& facts(DType type) {
  return kFacts[static_cast<int>(type) - static_cast<int>(kFacts[0].type)];
}

}  // namespace

std::optional<DType> dtype_from_code(int64_t code) {
  for (const Facts& row : kFacts) {
    if (static_cast<int64_t>(row.type) == code) return row.type;
  }
  return std::nullopt;
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (const Facts& row : kFacts) {
    if (row.numpy_name == name || row.short_name == name) return row.type;
  }
  return std::nullopt;
}

std::string_view numpy_name(DType type) { return facts(type).numpy_name; }
std::string_view short_name(DType type) { return facts(type).short_name; }
std::ostream& operator<<(std::ostream& out, DType type) { return out << numpy_name(type); }

int64_t element_size(DType type) {
  return facts(type).block_elements == 1 ? facts(type).block_bytes : 0;
}

bool has_fixed_size(DType type) { return facts(type).block_bytes != 0; }

int64_t byte_size(DType type, int64_t elements) {
  return divide_up(elements, facts(type).block_elements) * facts(type).block_bytes;
}

bool is_float(DType type) { return facts(type).family == kFloat; }

bool is_integer(DType type) {
  return facts(type).family == kSigned || facts(type).family == kUnsigned;
}

IntegerRange integer_range(DType type) {
  assert(is_integer(type));
  const Facts& row = facts(type);
  const int magnitude_bits = row.block_bytes * 8 / row.block_elements - (row.family == kSigned);
  const int64_t max = std::numeric_limits<int64_t>::max() >> std::max(0, 63 - magnitude_bits);
  return {row.family == kSigned ? -max - 1 : 0, max};
}

float half_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16, magnitude = (bits & 0x7fffU) << 13;
  if (magnitude >= 0x0f800000) return std::bit_cast<float>(sign | magnitude | 0x7f800000);
  // The product moves the exponent's bias, and normalizes subnormals.
  return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

uint16_t float_to_half(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
  const int steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | (((exponent + 14) << 10) + steps);  // The leading 1 carries into the exponent.
}

}  // namespace oned
