#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace oned {

/// Immutable bytes with a shared owner, such as a mapped file. Copies are cheap.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const void> owner, std::span<const std::byte> view)
      : owner_(std::move(owner)), view_(view) {}

  static Bytes copy_of(std::span<const std::byte> bytes);
  template <class Range>
  static Bytes of(const Range& values) {
    return copy_of(std::as_bytes(std::span(values)));
  }

  const std::byte* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::span<const std::byte> span() const { return view_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size() / sizeof(T)};
  }

  /// Shares a part. Fails if it does not lie inside.
  Bytes slice(size_t offset, size_t length) const;

  bool operator==(const Bytes& other) const { return text() == other.text(); }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> view_;
};

/// Zeroed, writable memory that starts on a cache line.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  Buffer() = default;
  explicit Buffer(size_t size);

  std::byte* data() const { return memory_.get(); }
  size_t size() const { return size_; }
  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }

  Bytes freeze() &&;

 private:
  struct Free {
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Free> memory_;
  size_t size_ = 0;
};

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace oned
