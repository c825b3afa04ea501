#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <string_view>

#include "core/base/error.h"

namespace oned {

/// Element types, numbered as in circle files.
enum class DType : int8_t {
  kGgmlQ8_1 = -5,
  kGgmlQ8_0 = -4,
  kGgmlQ4_1 = -3,
  kGgmlQ4_0 = -2,
  kUInt4 = -1,
  kFloat32 = 0,
  kFloat16 = 1,
  kInt32 = 2,
  kUInt8 = 3,
  kInt64 = 4,
  /// In memory each element is a std::string_view, so strings move like any other element.
  kString = 5,
  kBool = 6,
  kInt16 = 7,
  kComplex64 = 8,
  kInt8 = 9,
  kFloat64 = 10,
  kComplex128 = 11,
  kUInt64 = 12,
  kResource = 13,
  kVariant = 14,
  kUInt32 = 15,
  kUInt16 = 16,
  kInt4 = 17,
  kBFloat16 = 18,
};

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DType> types) {
    for (const DType type : types) bits_ |= bit(type);
  }
  constexpr bool contains(DType type) const { return (bits_ & bit(type)) != 0; }
  constexpr TypeSet operator|(TypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  bool operator==(const TypeSet&) const = default;

 private:
  static constexpr uint64_t bit(DType type) { return uint64_t{1} << (static_cast<int>(type) + 8); }
  uint64_t bits_ = 0;
};

constexpr TypeSet kFloat32Only = {DType::kFloat32};
constexpr TypeSet kQuantizedTypes = {DType::kInt8, DType::kUInt8, DType::kInt16};
constexpr TypeSet kFloatOrQuantized = kFloat32Only | kQuantizedTypes;
constexpr TypeSet kIndexTypes = {DType::kInt32, DType::kInt64};
constexpr TypeSet kIntegerTypes =
    kQuantizedTypes | kIndexTypes | TypeSet{DType::kUInt16, DType::kUInt32, DType::kUInt64};
constexpr TypeSet kFloatTypes = {DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                                 DType::kFloat64};
/// All whose elements are whole bytes.
constexpr TypeSet kAnyType =
    kIntegerTypes | kFloatTypes |
    TypeSet{DType::kBool, DType::kString, DType::kComplex64, DType::kComplex128, DType::kResource};

/// The type with this number in a circle file, if we have it.
std::optional<DType> dtype_from_code(int64_t code);
/// Takes NumPy's names ("float32") and the text form's ("f32").
std::optional<DType> dtype_from_name(std::string_view name);
std::string_view numpy_name(DType type);
std::string_view short_name(DType type);
std::ostream& operator<<(std::ostream& out, DType type);

/// Bytes per element; 0 where elements are packed or vary in size.
int64_t element_size(DType type);
/// Whether the number of elements gives the number of bytes: not so for variants.
bool has_fixed_size(DType type);
int64_t byte_size(DType type, int64_t elements);

bool is_float(DType type);
bool is_integer(DType type);

struct IntegerRange {
  int64_t min;
  int64_t max;
};
/// The values that an integer type holds, as far as int64 reaches.
IntegerRange integer_range(DType type);

float half_to_float(uint16_t bits);
/// Rounds to nearest, ties to even.
uint16_t float_to_half(float value);

template <class T>
extern const DType kDTypeOf;
// clang-format off
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <> inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUInt8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUInt16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUInt32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUInt64;
template <> inline constexpr DType kDTypeOf<std::string_view> = DType::kString;
// clang-format on

/// Calls `body(T{})` with the one of `Types` that `type` names.
template <class... Types, class Body>
void visit_type(DType type, const Body& body) {
  const bool found = ((type == kDTypeOf<Types> && (body(Types{}), true)) || ...);
  require(found, type, " is not supported here");
}

template <class Body>
void visit_integer(DType type, const Body& body) {
  visit_type<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(type, body);
}

}  // namespace oned
