#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace oned {

/// A step's settings by long flag, without dashes. A switch is on when its key is present.
/// The command table has checked the values and filled in the defaults.
class Options {
 public:
  using Map = std::map<std::string, std::string, std::less<>>;

  Options() = default;
  Options(std::initializer_list<Map::value_type> values) : values_(values) {}

  void set(const std::string& key, std::string value) { values_[key] = std::move(value); }
  bool has(std::string_view key) const { return values_.contains(key); }
  const Map& all() const { return values_; }

  /// These fail as bad usage if the key is absent or its value is not of that kind.
  const std::string& text(std::string_view key) const;
  int64_t integer(std::string_view key) const;
  double real(std::string_view key) const;

 private:
  Map values_;
};

}  // namespace oned
