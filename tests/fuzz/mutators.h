#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace oned::fuzz {

// Changes that keep a file's syntax whole, and so reach what lies behind its parser.

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Range>
  auto& pick(Range& items) {
    return items[below(std::size(items))];
  }
  /// Near `old`, small, or at the edge of an integer type.
  int64_t integer(int64_t old);
  double real();

 private:
  std::minstd_rand engine_;
};

/// Parts of earlier inputs, by their place, to graft onto others.
class Pool {
 public:
  /// Keeps `part` too.
  std::string trade(const std::string& place, const std::string& part, Dice& dice);

 private:
  std::map<std::string, std::vector<std::string>> parts_;
};

void mutate_bytes(std::string& bytes, Dice& dice);
void mutate_text(std::string& text, const std::string& kind, Dice& dice);
// These two return false if the input does not parse.
bool mutate_json(std::string& text, Dice& dice);
bool mutate_protobuf(std::string& bytes, const std::string& place, Dice& dice);

}  // namespace oned::fuzz
