// The words of the notation, for reading and for writing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/formats/reading.h"

namespace copyproof::formats {

// Looks one token ahead, and throws `BadInput` on what it did not expect.
class Lexer {
 public:
  // kBreak is the end of a line or a semicolon.
  enum class Kind : std::uint8_t { kWord, kString, kInteger, kSign, kBreak, kEnd };

  explicit Lexer(std::string_view text) : text_(text) { Advance(); }

  Kind kind() const { return kind_; }
  std::size_t offset() const { return token_.begin; }
  std::size_t previous_end() const { return previous_end_; }
  bool AtName() const { return kind_ == Kind::kWord || kind_ == Kind::kString; }
  // Whether the token is this word or sign. A quoted word is neither.
  bool At(std::string_view spelling) const { return token_.in(text_) == spelling; }
  Lexer Next() const;

  void Advance();
  bool Accept(std::string_view spelling);
  void Expect(std::string_view spelling);
  void SkipBreaks();
  std::string TakeName(std::string_view what);
  std::int64_t TakeInteger(std::string_view what);
  std::uint32_t TakeIndex(std::string_view what);
  [[noreturn]] void Unexpected(std::string_view wanted) const;

 private:
  std::size_t SkipBlanks(std::size_t at) const;
  std::size_t StringEnd(std::size_t at) const;

  std::string_view text_;
  Kind kind_ = Kind::kBreak;
  Span token_;
  std::size_t previous_end_ = 0;
  std::size_t open_brackets_ = 0;  // Inside brackets, a statement goes on over line ends.
};

// In quotes, with escapes for all that is not printable UTF-8.
std::string Quoted(std::string_view text);
// As it is, if the lexer would take it for one word and no keyword; else quoted.
std::string Spelled(std::string_view name);

}  // namespace copyproof::formats
