#include "core/formats/string_buffer.h"

#include <cstring>
#include <utility>

namespace oned {

Bytes decode_strings(const Bytes& buffer, const Shape& shape) {
  const auto word = [&](int64_t index) {
    int32_t value = 0;
    require(std::cmp_less(index, buffer.size() / sizeof value), "its strings are truncated");
    std::memcpy(&value, buffer.data() + index * sizeof value, sizeof value);
    return value;
  };
  const int64_t count = word(0);
  require(shape.elements().is(count), "it has ", count, " strings, but shape ", shape);
  std::vector<std::string_view> strings;
  for (int64_t i = 1; i <= count; ++i) {
    const int32_t first = word(i), end = word(i + 1);
    require(0 <= first && first <= end && std::cmp_less_equal(end, buffer.size()), "string ", i - 1,
            " lies outside its buffer");
    strings.push_back(buffer.text().substr(first, end - first));
  }
  return Tensor::of_strings(shape.dims(), strings).data;
}

Bytes encode_strings(std::span<const std::string_view> strings) {
  size_t offset = (strings.size() + 2) * sizeof(int32_t), size = offset;
  for (const std::string_view text : strings) size += text.size();
  require(std::in_range<int32_t>(size), "a string tensor takes ", size, " bytes, past 2 GiB");
  Buffer buffer(size);
  int32_t* words = buffer.as<int32_t>().data();
  *words++ = static_cast<int32_t>(strings.size());
  for (const std::string_view text : strings) {
    *words++ = static_cast<int32_t>(offset);
    std::ranges::copy(text, buffer.as<char>().data() + offset);
    offset += text.size();
  }
  *words = static_cast<int32_t>(offset);
  return std::move(buffer).freeze();
}

}  // namespace oned
