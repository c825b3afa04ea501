#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ir/dtype.h"

namespace oned {

/// One field of an operator's options table. Booleans and enumerators are integers.
struct Attribute {
  using Value = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>>;

  std::string name;
  Value value;

  bool operator==(const Attribute&) const = default;
};
using Attributes = std::vector<Attribute>;

/// Moves an operator's fields to or from Attributes. Each operator lists its fields once, under the
/// schema's names, and that list drives reading, writing, printing and comparing.
class Fields {
 public:
  enum class Spelling { kNumbers, kNames };

  /// Copies fields into `out`, with enumerators as numbers or as their names.
  static Fields collecting(Attributes& out, Spelling spelling) { return {&out, nullptr, spelling}; }
  /// Sets the fields that `in` has. Enumerators may be spelled either way.
  static Fields assigning(const Attributes& in) { return {nullptr, &in, {}}; }

  Fields& operator()(std::string_view name, bool& field);
  Fields& operator()(std::string_view name, int32_t& field);
  Fields& operator()(std::string_view name, int64_t& field);
  Fields& operator()(std::string_view name, float& field);
  Fields& operator()(std::string_view name, std::string& field);
  Fields& operator()(std::string_view name, std::vector<int64_t>& field);
  Fields& operator()(std::string_view name, std::vector<float>& field);
  Fields& operator()(std::string_view name, DType& field);

  /// For an enum that counts from 0, and has `enumerator_names(Enum)` beside it.
  template <class Enum>
    requires std::is_enum_v<Enum>
  Fields& operator()(std::string_view name, Enum& field) {
    field = Enum(enumerator(name, static_cast<int64_t>(field), enumerator_names(field)));
    return *this;
  }

 private:
  Fields(Attributes* out, const Attributes* in, Spelling spelling)
      : out_(out), in_(in), spelling_(spelling) {}
  const Attribute::Value* find(std::string_view name) const;
  template <class T>
  Fields& exchange(std::string_view name, T& field);
  int64_t enumerator(std::string_view name, int64_t value, std::span<const std::string_view> names);

  Attributes* out_;
  const Attributes* in_;
  Spelling spelling_;
};

}  // namespace oned
