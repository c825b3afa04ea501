#include "core/formats/npy.h"

#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "core/base/alignment.h"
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
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
    // NumPy saves the bfloat16 of ml_dtypes as two raw bytes.
    {"V2", DType::kBFloat16},
};

struct Header {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;
  /// Strings are padded with zeros to a number of bytes, or of UTF-32 characters.
  int64_t string_length = 0;
  int64_t character_size = 1;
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
    if (code.starts_with('S') || code.starts_with('U')) return read_string_type(code);
    const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    require(found != std::end(kTypeCodes), "its element type '", descr,
            "' is not supported: only numbers, booleans and strings of a fixed width are");
    header_.type.dtype = found->dtype;
  }

  void read_string_type(std::string_view code) {
    int32_t length = 0;
    std::from_chars(code.data() + 1, code.data() + code.size(), length);
    check(length > 0);
    header_.type.dtype = DType::kString;
    header_.string_length = length;
    header_.character_size = code[0] == 'U' ? sizeof(char32_t) : 1;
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

Bytes to_row_major(const Bytes& data, const Dims& dims, int64_t size) {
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

template <class Character>
std::vector<std::string> unpadded(const Bytes& data, size_t length) {
  std::vector<std::string> strings;
  const std::span<const Character> all = data.as<Character>();
  for (size_t at = 0; at < all.size(); at += length) {
    std::basic_string<Character> text(&all[at], length);
    text.erase(text.find_last_not_of(Character{0}) + 1);
    try {
      strings.push_back(std::filesystem::path(text).string());  // Turns UTF-32 into UTF-8.
    } catch (const std::filesystem::filesystem_error&) {
      fail("string ", strings.size(), " is not Unicode");
    }
  }
  return strings;
}

std::string header_text(std::string_view descr, const Dims& dims) {
  std::string text = concat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
                            join(dims), dims.size() == 1 ? "," : "", "), }");
  const size_t start = kMagic.size() + 4;
  text.resize(round_up(start + text.size() + 1, kHeaderAlignment) - start, ' ');
  text.back() = '\n';
  return concat(kMagic, '\1', '\0', static_cast<char>(text.size()),
                static_cast<char>(text.size() >> 8), text);
}

}  // namespace

Tensor read_npy(const Bytes& file) {
  const auto [text, rest] = split_file(file);
  const Header header = HeaderParser(text).parse();
  const TensorType& type = header.type;
  verify(type);
  const bool is_text = type.dtype == DType::kString;
  const int64_t word = is_text ? header.character_size : word_size(type.dtype);
  const int64_t size = is_text ? word * header.string_length : element_size(type.dtype);
  const int64_t bytes = (type.shape.elements() * size).value();
  require(std::cmp_greater_equal(rest.size(), bytes), "the file is truncated: ", type.dtype,
          type.shape, " takes ", bytes, " bytes, but it has ", rest.size());
  Bytes data = rest.slice(0, bytes);
  if (header.big_endian) data = swap_byte_order(data, word);
  if (header.fortran_order) data = to_row_major(data, type.shape.dims(), size);
  data = aligned(std::move(data), word);
  if (!is_text) return {type, data};
  const std::vector<std::string> strings =
      (word == 1 ? unpadded<char> : unpadded<char32_t>)(data, header.string_length);
  return Tensor::of_strings(type.shape.dims(),
                            std::vector<std::string_view>(strings.begin(), strings.end()));
}

std::vector<std::string> NpzFile::keys() const {
  std::vector<std::string> keys;
  for (const auto& [path, place] : archive_.files()) {
    if (path.ends_with(".npy")) keys.push_back(path.substr(0, path.rfind('.')));
  }
  return keys;
}

Tensor NpzFile::read(const std::string& key) const {
  const Bytes array = archive_.read(key + ".npy");
  return with_context(concat("array '", key, "'"), [&] { return read_npy(array); });
}

NpyWriter::NpyWriter(const std::filesystem::path& path, DType dtype, const Dims& dims)
    : file_(path), is_text_(dtype == DType::kString), dims_(dims) {
  if (is_text_) return;
  const auto* found = std::ranges::find(kTypeCodes, dtype, &TypeCode::dtype);
  require(found != std::end(kTypeCodes), "a .npy file cannot hold ", dtype);
  file_.write(header_text(concat(element_size(dtype) == 1 ? '|' : '<', found->code), dims));
}

void NpyWriter::append(const TensorView& part) {
  if (!is_text_) return file_.write(part.span());
  for (const std::string_view text : part.as<std::string_view>()) strings_.emplace_back(text);
}

void NpyWriter::commit() {
  if (is_text_) {
    size_t width = 1;
    for (const std::string& text : strings_) width = std::max(width, text.size());
    file_.write(header_text(concat("|S", width), dims_));
    for (const std::string& text : strings_)
      file_.write(text + std::string(width - text.size(), '\0'));
  }
  file_.commit();
}

void write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  NpyWriter file(path, tensor.dtype(), tensor.dims());
  file.append(tensor);
  file.commit();
}

}  // namespace oned
