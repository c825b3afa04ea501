#include "tests/fuzz/mutators.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "tests/fuzz/readers.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace oned::fuzz {
namespace {

bool is_in_word(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
}

/// The start and length of each.
std::vector<std::pair<size_t, size_t>> words_in(const std::string& text) {
  std::vector<std::pair<size_t, size_t>> words;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_in_word(text[at])) continue;
    if (at == 0 || !is_in_word(text[at - 1])) words.emplace_back(at, 0);
    ++words.back().second;
  }
  return words;
}

void mutate_line(std::string& text, const std::string& kind, Dice& dice) {
  static Pool lines;
  const size_t start = text.rfind('\n', dice.below(text.size())) + 1;
  const std::string line = text.substr(start, text.find('\n', start) - start) + '\n';
  const std::string other = lines.trade(kind, line, dice);
  text.replace(start, dice.one_in(2) ? line.size() : 0, dice.one_in(4) ? "" : other);
}

void mutate_member(Member& member, Dice& dice) {
  if (member.name == "net.circle" && !dice.one_in(3)) {
    try {
      member = {"net.graph", loose_text_of(member.bytes)};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its bytes change instead.
    }
  }
  auto& [name, bytes] = member;
  const std::string kind = name.extension();
  if (!dice.one_in(25)) {
    const bool is_protobuf = kind == ".onnx" || kind == ".pb" || kind == ".caffemodel";
    if (is_protobuf && mutate_protobuf(bytes, name, dice)) return;
    if (bytes.starts_with('{') && mutate_json(bytes, dice)) return;
    if (!bytes.empty() && bytes.find('\0') == std::string::npos)
      return mutate_text(bytes, kind, dice);
  }
  mutate_bytes(bytes, dice);
}

}  // namespace

int64_t Dice::integer(int64_t old) {
  static constexpr int64_t kEdges[] = {127,      128,      255,       256,       65535,
                                       65536,    1 << 20,  1 << 30,   INT32_MAX, INT32_MIN,
                                       1L << 32, 1L << 62, INT64_MAX, INT64_MIN, -INT32_MAX};
  if (one_in(4)) return pick(kEdges);
  const auto small = static_cast<int64_t>(below(10)) - 3;
  return one_in(3) ? static_cast<int64_t>(static_cast<uint64_t>(old) + small) : small;
}

double Dice::real() {
  static constexpr double kEdges[] = {0,   -1,   0.5,  2.5,  1e-40,    1e-20,
                                      3e9, -3e9, 1e19, 3e38, INFINITY, NAN};
  return pick(kEdges);
}

std::string Pool::trade(const std::string& place, const std::string& part, Dice& dice) {
  constexpr size_t kMaxParts = 500, kMaxBytes = 2000;
  std::vector<std::string>& parts = parts_[place];
  if (part.size() <= kMaxBytes && std::ranges::count(parts, part) == 0)
    (parts.size() < kMaxParts ? parts.emplace_back() : dice.pick(parts)) = part;
  return parts.empty() ? part : dice.pick(parts);
}

void mutate_bytes(std::string& bytes, Dice& dice) {
  const size_t size = bytes.size(), width = dice.one_in(2) ? 4 : 8;
  if (size >= width && dice.one_in(2)) {
    char* place = &bytes[dice.below(size / width) * width];
    int64_t value = 0;
    std::memcpy(&value, place, width);
    value = dice.integer(value);
    std::memcpy(place, &value, width);
    return;
  }
  // Without room to grow, most changes leave the file's offsets right.
  bytes.resize(size + (size == 0 || dice.one_in(4) ? 64 : 0));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate_text(std::string& text, const std::string& kind, Dice& dice) {
  static Pool pool;
  const auto words = words_in(text);
  if (words.empty() || dice.one_in(kind == ".graph" ? 30 : 5)) return mutate_line(text, kind, dice);
  size_t index = dice.below(words.size());
  for (size_t tries = dice.below(5); tries > 0 && std::isdigit(text[words[index].first]) == 0;
       --tries)
    index = dice.below(words.size());
  const auto word_at = [&](size_t i) { return text.substr(words[i].first, words[i].second); };
  const std::string old = word_at(index);
  char* end = nullptr;
  const int64_t number = std::strtoll(old.c_str(), &end, 10);
  const bool is_numeric = end != old.c_str();
  const bool follows_key =
      index > 0 && text[words[index - 1].first + words[index - 1].second] == ':';
  std::string fresh =
      !is_numeric
          ? pool.trade(concat(kind, follows_key, text[words[index].first + old.size()]), old, dice)
      : *end != '\0' || dice.one_in(10) ? concat(dice.real())
                                        : concat(dice.integer(number));
  if (is_numeric && dice.one_in(8)) fresh = old + ", " + fresh;
  // Sizes that were equal often have to stay so.
  const bool changes_all = dice.one_in(3);
  for (size_t i = words.size(); i-- > 0;) {
    if (i == index || (changes_all && word_at(i) == old))
      text.replace(words[i].first, words[i].second, fresh);
  }
}

}  // namespace oned::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  using namespace oned::fuzz;
  Bundle bundle = parse_bundle({reinterpret_cast<const char*>(data), size});
  // The HDF5 library itself crashes on damaged files, which hides what we do with the rest.
  std::vector<Member*> open;
  for (Member& member : bundle) {
    if (member.name.extension() != ".h5") open.push_back(&member);
  }
  if (open.empty()) return size;
  Dice dice(seed);
  mutate_member(*(dice.one_in(2) ? open[0] : dice.pick(open)), dice);
  const std::string stored = bundle_bytes(bundle);
  if (stored.size() > room) return size;
  std::ranges::copy(stored, data);
  return stored.size();
}
