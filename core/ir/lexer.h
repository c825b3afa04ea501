#pragma once

#include <string>
#include <string_view>

namespace oned {

/// A name as the text form writes it: quoted, unless it is a plain word that is not reserved.
std::string spell_name(std::string_view name);
/// The shortest text that reads back as the same number.
std::string spell_number(float value);

/// Cuts the text form into words, quoted names, numbers and punctuation. `#` starts a comment.
class Lexer {
 public:
  enum class Kind { kEnd, kWord, kQuoted, kNumber, kPunctuation };

  explicit Lexer(std::string_view text) : rest_(text) { take(); }

  Kind kind() const { return kind_; }
  const std::string& text() const { return text_; }
  int line() const { return line_; }

  /// Returns the current token's text and moves on.
  std::string take();
  /// Whether the current token is this word or punctuation.
  bool at(std::string_view text) const { return kind_ != Kind::kQuoted && text_ == text; }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string name();
  double number();
  int64_t integer();

 private:
  void skip_blanks();
  void read_quoted();

  std::string_view rest_;
  Kind kind_ = Kind::kEnd;
  std::string text_;
  int line_ = 1;
};

}  // namespace oned
