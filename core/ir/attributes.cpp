#include "core/ir/attributes.h"

#include <algorithm>
#include <utility>

namespace oned {
namespace {

template <class T>
T convert(std::string_view name, const Attribute::Value& value) {
  if (const T* same = std::get_if<T>(&value)) return *same;
  if constexpr (std::is_same_v<T, float>) {
    if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<float>(*whole);
  } else if constexpr (std::is_same_v<T, std::vector<float>>) {
    if (const auto* all = std::get_if<std::vector<int64_t>>(&value)) {
      return T(all->begin(), all->end());
    }
  }
  fail("attribute ", name, " has a value of the wrong kind");
}

}  // namespace

const Attribute::Value* Fields::find(std::string_view name) const {
  if (in_ == nullptr) return nullptr;
  const auto found = std::ranges::find(*in_, name, &Attribute::name);
  return found == in_->end() ? nullptr : &found->value;
}

template <class T>
Fields& Fields::exchange(std::string_view name, T& field) {
  if (out_ != nullptr) out_->push_back({std::string(name), field});
  if (const Attribute::Value* value = find(name)) field = convert<T>(name, *value);
  return *this;
}

Fields& Fields::operator()(std::string_view name, bool& field) {
  constexpr std::string_view kNames[] = {"false", "true"};
  field = enumerator(name, field, kNames) != 0;
  return *this;
}

Fields& Fields::operator()(std::string_view name, int32_t& field) {
  int64_t wide = field;
  exchange(name, wide);
  require(std::in_range<int32_t>(wide), "attribute ", name, " is ", wide, ", past 32 bits");
  field = static_cast<int32_t>(wide);
  return *this;
}

Fields& Fields::operator()(std::string_view name, int64_t& field) { return exchange(name, field); }
Fields& Fields::operator()(std::string_view name, float& field) { return exchange(name, field); }
Fields& Fields::operator()(std::string_view name, std::string& field) {
  return exchange(name, field);
}
Fields& Fields::operator()(std::string_view name, std::vector<int64_t>& field) {
  return exchange(name, field);
}
Fields& Fields::operator()(std::string_view name, std::vector<float>& field) {
  return exchange(name, field);
}

Fields& Fields::operator()(std::string_view name, DType& field) {
  std::optional<DType> type;
  if (spelling_ == Spelling::kNames || std::get_if<std::string>(find(name)) != nullptr) {
    std::string word(short_name(field));
    exchange(name, word);
    type = dtype_from_name(word);
  } else {
    auto code = static_cast<int64_t>(field);
    exchange(name, code);
    type = dtype_from_code(code);
  }
  require(type.has_value(), "attribute ", name, " is not a known element type");
  field = *type;
  return *this;
}

int64_t Fields::enumerator(std::string_view name, int64_t value,
                           std::span<const std::string_view> names) {
  if (spelling_ == Spelling::kNames || std::get_if<std::string>(find(name)) != nullptr) {
    std::string word(names[value]);
    exchange(name, word);
    value = std::ranges::find(names, word) - names.begin();
  } else {
    exchange(name, value);
  }
  if (value < 0 || value >= std::ssize(names)) {
    fail("attribute ", name, " must be one of ", join(names));
  }
  return value;
}

}  // namespace oned
