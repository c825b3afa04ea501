#include "core/formats/npy.h"

#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "core/base/file.h"
#include "core/ir/verifier.h"
#include "core/ops/strided_offset.h"

namespace oned {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

struct TypeCode {
  std::string_view code;
  DType dtype;
};
constexpr TypeCode kTypeCodes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},        {"i2", DType::kInt16},
    {"i4", DType::kInt32},     {"i8", DType::kInt64},       {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},    {"u4", DType::kUInt32},      {"u8", DType::kUInt64},
    {"f2", DType::kFloat16},   {"f4", DType::kFloat32},     {"f8", DType::kFloat64},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128},
};

struct Header {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;
};

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() && {
    std::set<std::string_view> keys;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      read_value(key);
      keys.insert(key);
      take(",");
    }
    check(keys.size() == 3);
    return header_;
  }

 private:
  static void check(bool holds) { require(holds, "its .npy header is corrupt"); }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }
  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  void expect(std::string_view token) { check(take(token)); }

  std::string_view quoted() {
    const std::string_view quote = take("\"") ? "\"" : (expect("'"), "'");
    const std::string_view word = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(word.size());
    expect(quote);
    return word;
  }

  void read_value(std::string_view key) {
    if (key == "descr") return read_type();
    if (key == "shape") return read_shape();
    check(key == "fortran_order");
    header_.fortran_order = take("True");
    check(header_.fortran_order || take("False"));
  }

  void read_type() {
    require(!take("["), "it holds records, not numbers");
    const std::string_view descr = quoted();
    header_.big_endian = descr.starts_with('>');
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    require(found != std::end(kTypeCodes), "its element type '", descr,
            "' is not supported: only numbers and booleans are");
    header_.type.dtype = found->dtype;
  }

  void read_shape() {
    Dims dims;
    expect("(");
    while (!take(")")) {
      int64_t size = -1;
      const char* stop = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size).ptr;
      check(size >= 0);
      rest_.remove_prefix(stop - rest_.data());
      dims.push_back(size);
      take("L");  // Python 2's long integers.
      take(",");
    }
    header_.type.shape = Shape(dims);
  }

  std::string_view rest_;
  Header header_;
};

/// The header's text, and all that follows it.
std::pair<std::string_view, Bytes> split_file(const Bytes& file) {
  require(!file.empty(), "the file is empty");
  require(!file.text().starts_with("PK"), "it is a zip or .npz archive, not a single .npy array");
  require(file.text().starts_with(kMagic), "it is not a NumPy .npy file");
  const auto need = [&](size_t size) { require(file.size() >= size, "the file is truncated"); };
  const size_t length_start = kMagic.size() + 2;
  need(length_start);
  const int version = std::to_integer<int>(file.data()[kMagic.size()]);
  require(1 <= version && version <= 3, ".npy version ", version, " is not supported");
  const size_t start = length_start + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  need(start);
  uint32_t length = 0;
  std::memcpy(&length, file.data() + length_start, start - length_start);
  const size_t end = start + length;
  need(end);
  return {file.text().substr(start, length), file.slice(end, file.size() - end)};
}

/// A complex number is two of these.
int64_t word_size(DType dtype) {
  return element_size(dtype) / (dtype == DType::kComplex64 || dtype == DType::kComplex128 ? 2 : 1);
}

Bytes swap_byte_order(const Bytes& data, int64_t word) {
  Buffer swapped(data.size());
  for (size_t at = 0; at < data.size(); at += word) {
    std::reverse_copy(data.data() + at, data.data() + at + word, swapped.data() + at);
  }
  return std::move(swapped).freeze();
}

Bytes to_row_major(const Bytes& data, const TensorType& type) {
  const Dims dims = type.shape.dims();
  const int64_t size = element_size(type.dtype);
  Dims strides;
  for (int axis = 0; axis < dims.size(); ++axis)
    strides.push_back(dims.first(axis).product() * size);
  StridedOffset source(dims, strides);
  Buffer ordered(data.size());
  for (size_t at = 0; at < data.size(); at += size) {
    std::copy_n(data.data() + source.next(), size, ordered.data() + at);
  }
  return std::move(ordered).freeze();
}

}  // namespace

Tensor read_npy(const Bytes& file) {
  const auto [text, rest] = split_file(file);
  const auto [type, big_endian, fortran_order] = HeaderParser(text).parse();
  verify(type);
  require(std::cmp_greater_equal(rest.size(), type.bytes()), "the file is truncated: ", type.dtype,
          type.shape, " takes ", type.bytes(), " bytes, but it has ", rest.size());
  Bytes data = rest.slice(0, type.bytes());
  const int64_t word = word_size(type.dtype);
  if (big_endian) data = swap_byte_order(data, word);
  if (fortran_order) data = to_row_major(data, type);
  if (reinterpret_cast<uintptr_t>(data.data()) % word != 0) data = Bytes::copy_of(data.span());
  return {type, data};
}

std::string npy_header(DType dtype, const Dims& dims) {
  const auto* found = std::ranges::find(kTypeCodes, dtype, &TypeCode::dtype);
  require(found != std::end(kTypeCodes), "a .npy file cannot hold ", dtype);
  std::string text = concat("{'descr': '", element_size(dtype) == 1 ? '|' : '<', found->code,
                            "', 'fortran_order': False, 'shape': (", join(dims),
                            dims.size() == 1 ? "," : "", "), }");
  const size_t start = kMagic.size() + 4;
  text.resize(round_up(start + text.size() + 1, kHeaderAlignment) - start, ' ');
  text.back() = '\n';
  return concat(kMagic, '\1', '\0', static_cast<char>(text.size()),
                static_cast<char>(text.size() >> 8), text);
}

void write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  AtomicFile file(path);
  file.write(npy_header(tensor.dtype(), tensor.dims()));
  file.write(tensor.span());
  file.commit();
}

}  // namespace oned
