#include "core/ir/lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iomanip>
#include <utility>

#include "core/ir/dtype.h"

namespace oned {
namespace {

bool starts_word(char c) { return std::isalpha(c & 0xff) != 0 || c == '_'; }
bool continues_word(char c) { return std::isalnum(c & 0xff) != 0 || c == '_'; }
bool starts_number(char c) { return std::isdigit(c & 0xff) != 0 || c == '-'; }
bool continues_number(char c) { return continues_word(c) || c == '.' || c == '+' || c == '-'; }

bool is_reserved(std::string_view word) {
  constexpr std::string_view kKeywords[] = {"_",      "graph", "input",   "output",
                                            "random", "q",     "variable"};
  return std::ranges::find(kKeywords, word) != std::end(kKeywords) || dtype_from_name(word);
}

template <class Number>
Number parse(const std::string& text, std::string_view kind) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && *end == '\0', "expected ", kind, ", found '", text, "'");
  return value;
}

}  // namespace

std::string spell_name(std::string_view name) {
  const bool is_plain = !name.empty() && starts_word(name[0]) &&
                        std::ranges::all_of(name, continues_word) && !is_reserved(name);
  return is_plain ? std::string(name) : concat(std::quoted(name));
}

std::string spell_number(float value) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}

void Lexer::skip_blanks() {
  bool in_comment = false;
  for (; !rest_.empty(); rest_.remove_prefix(1)) {
    const char c = rest_[0];
    in_comment = c == '#' || (in_comment && c != '\n');
    if (!in_comment && std::isspace(c & 0xff) == 0) return;
    line_ += c == '\n';
  }
}

void Lexer::read_quoted() {
  size_t end = 1;
  for (; end < rest_.size() && rest_[end] != '"'; ++end) {
    if (rest_[end] == '\\' && end + 1 < rest_.size()) ++end;
    text_ += rest_[end];
  }
  require(end < rest_.size(), "a quoted name is not closed");
  rest_.remove_prefix(end + 1);
}

std::string Lexer::take() {
  std::string taken = std::exchange(text_, {});
  skip_blanks();
  const auto cut = [&](Kind kind, bool (*continues)(char)) {
    kind_ = kind;
    text_.assign(rest_.begin(), std::find_if_not(rest_.begin() + 1, rest_.end(), continues));
    rest_.remove_prefix(text_.size());
  };
  if (rest_.empty()) {
    kind_ = Kind::kEnd;
  } else if (rest_[0] == '"') {
    kind_ = Kind::kQuoted;
    read_quoted();
  } else if (starts_word(rest_[0])) {
    cut(Kind::kWord, continues_word);
  } else if (starts_number(rest_[0])) {
    cut(Kind::kNumber, continues_number);
  } else {
    cut(Kind::kPunctuation, [](char) { return false; });
  }
  return taken;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail("expected '", text, "', found '", text_, "'");
}

std::string Lexer::name() {
  require(kind_ == Kind::kWord || kind_ == Kind::kQuoted, "expected a name, found '", text_, "'");
  return take();
}

double Lexer::number() { return parse<double>(take(), "a number"); }
int64_t Lexer::integer() { return parse<int64_t>(take(), "an integer"); }

}  // namespace oned
