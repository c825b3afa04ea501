#include "core/codegen/c_text.h"

#include <charconv>
#include <cmath>

namespace oned::codegen {
namespace {

template <class Real>
std::string real_literal(Real value, std::chars_format format) {
  if (std::isnan(value)) return "NAN";
  std::string text = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return text + "INFINITY";
  if (format == std::chars_format::hex) text += "0x";
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), std::abs(value), format).ptr);
  if (text.find_first_of(".ep") == std::string::npos) text += ".0";
  if (std::is_same_v<Real, float>) text += 'f';
  return text;
}

std::string element_literal(const TensorView& tensor, int64_t index) {
  // Compilers read hexadecimal floats faster.
  if (tensor.dtype() == DType::kFloat32) {
    return real_literal(tensor.as<float>()[index], std::chars_format::hex);
  }
  if (tensor.dtype() == DType::kFloat64) return literal(tensor.as<double>()[index]);
  const int64_t value = integer_at(tensor, index);
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

}  // namespace

std::string c_type(DType type) {
  if (type == DType::kFloat32) return "float";
  return type == DType::kFloat64 ? "double" : concat(numpy_name(type), "_t");
}

std::string literal(float value) { return real_literal(value, std::chars_format::general); }
std::string literal(double value) { return real_literal(value, std::chars_format::general); }

std::string initializer(const TensorView& tensor) {
  constexpr size_t kColumns = 100;
  std::string text;
  size_t line_start = 0;
  for (int64_t i = 0, count = tensor.elements(); i < count; ++i) {
    const std::string number = element_literal(tensor, i);
    if (i == 0 || text.size() + number.size() - line_start > kColumns) {
      line_start = text.size();
      text += "\n  ";
    }
    text.append(number).push_back(',');
  }
  return text + '\n';
}

std::string call(std::string_view function, const std::vector<std::string>& arguments) {
  return concat(function, '(', join(arguments), ')');
}

std::string element(std::string_view pointer, std::string_view index) {
  return concat(pointer, '[', index, ']');
}

std::string comment(std::string_view text) {
  constexpr size_t kLongest = 240;
  std::string safe(text.substr(0, kLongest));
  for (char& c : safe) {
    // Two question marks can begin a trigraph.
    if (c < ' ' || c > '~' || c == '*' || c == '\\' || c == '?') c = '_';
  }
  return concat("/* ", safe, " */");
}

}  // namespace oned::codegen
