#include "graph/formats/notation/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "graph/formats/bytes/spaces.h"

namespace copyproof::formats {
namespace {

// Not those of version 2: they never stand where a name could, and so a name that is one needs no quotes.
constexpr auto kKeywords =
    std::to_array<std::string_view>({"_", "after", "as", "clobber", "graph", "inout", "into", "into_ref",
                                     "option", "pinned", "return", "reuse", "special", "version", "with"});

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool StartsWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || !IsAscii(c);
}
bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c) || c == '.' || c == '/'; }

// The length of the printable UTF-8 character that `text` starts with, or 0.
std::size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
    code = code << 6 | (c & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};
  const bool hidden =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
  return code < kLeast[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) || hidden ? 0
                                                                                                  : length;
}

std::string Unescaped(std::string_view text, std::size_t offset) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\') {
      bytes += text[at];
      continue;
    }
    const char letter = text[++at];
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char code = 0;
    if (const std::size_t known = std::string_view("\"\\ntr").find(letter); known != std::string_view::npos) {
      bytes += "\"\\\n\t\r"[known];
    } else if (letter == 'x' &&
               std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin() == 2) {
      bytes += static_cast<char>(code);
      at += 2;
    } else {
      throw BadInput(R"(a string holds an unknown escape; there are \", \\, \n, \t, \r and \xNN)", offset);
    }
  }
  return bytes;
}

}  // namespace

std::size_t Lexer::SkipBlanks(std::size_t at) const {
  while (at < text_.size()) {
    const char c = text_[at];
    if (c == '#') {
      at = std::min(text_.find('\n', at), text_.size());
    } else if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && open_brackets_ > 0)) {
      ++at;
    } else if (const std::size_t length = UnicodeSpaceLength(text_.substr(at))) {
      at += length;
    } else {
      break;
    }
  }
  return at;
}

std::size_t Lexer::StringEnd(std::size_t at) const {
  for (++at; at < text_.size() && text_[at] != '\n'; ++at) {
    if (text_[at] == '"') return at + 1;
    if (text_[at] == '\\') ++at;
  }
  throw BadInput("a string is cut short: its line ends before its closing quote", token_.begin);
}

void Lexer::Advance() {
  previous_end_ = token_.end;
  std::size_t at = token_.begin = SkipBlanks(token_.end);
  const auto run = [&](Kind kind, bool (*continues)(char)) {
    for (++at; at < text_.size() && continues(text_[at]); ++at) {
      if (!IsAscii(text_[at]) && UnicodeSpaceLength(text_.substr(at)) > 0) break;
    }
    kind_ = kind;
  };
  const std::string_view rest = text_.substr(at);
  if (rest.empty()) {
    kind_ = Kind::kEnd;
  } else if (StartsWord(rest[0])) {
    run(Kind::kWord, ContinuesWord);
  } else if (IsDigit(rest[0]) || (rest[0] == '-' && rest.size() > 1 && IsDigit(rest[1]))) {
    run(Kind::kInteger, IsDigit);
  } else if (rest[0] == '"') {
    kind_ = Kind::kString;
    at = StringEnd(at);
  } else {
    kind_ = rest[0] == '\n' || rest[0] == ';' ? Kind::kBreak : Kind::kSign;
    at += rest.starts_with("->") ? 2 : 1;
    if (rest[0] == '(' || rest[0] == '[') ++open_brackets_;
    if ((rest[0] == ')' || rest[0] == ']') && open_brackets_ > 0) --open_brackets_;
  }
  token_.end = at;
}

Lexer Lexer::Next() const {
  Lexer next = *this;
  next.Advance();
  return next;
}

bool Lexer::Accept(std::string_view spelling) {
  if (!At(spelling)) return false;
  Advance();
  return true;
}

void Lexer::Expect(std::string_view spelling) {
  if (!Accept(spelling)) Unexpected(fmt::format("'{}'", spelling));
}

void Lexer::SkipBreaks() {
  while (kind_ == Kind::kBreak) Advance();
}

std::string Lexer::TakeName(std::string_view what) {
  if (!AtName()) Unexpected(what);
  const std::string_view token = token_.in(text_);
  std::string name =
      kind_ == Kind::kWord ? std::string(token) : Unescaped(token.substr(1, token.size() - 2), offset());
  Advance();
  return name;
}

std::int64_t Lexer::TakeInteger(std::string_view what) {
  if (kind_ != Kind::kInteger) Unexpected(what);
  const std::string_view token = token_.in(text_);
  std::int64_t value = 0;
  if (std::from_chars(token.begin(), token.end(), value).ec != std::errc()) {
    throw BadInput(fmt::format("{} is out of range for {}", token.substr(0, 40), what), offset());
  }
  Advance();
  return value;
}

std::uint32_t Lexer::TakeIndex(std::string_view what) {
  const std::size_t start = offset();
  const std::int64_t value = TakeInteger(what);
  if (value < 0 || value > std::numeric_limits<std::int32_t>::max()) {
    throw BadInput(fmt::format("{} is out of range for {}", value, what), start);
  }
  return static_cast<std::uint32_t>(value);
}

void Lexer::Unexpected(std::string_view wanted) const {
  if (kind_ == Kind::kEnd) {
    throw BadInput(fmt::format("expected {}, but the file is cut short", wanted), previous_end_ - 1);
  }
  const std::string found = At("\n") ? "the end of the line" : Quoted(token_.in(text_).substr(0, 40));
  throw BadInput(fmt::format("expected {}, found {}", wanted, found), offset());
}

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = PrintableLength(text);
    if (text[0] == '"' || text[0] == '\\') quoted += '\\';
    if (length == 0) quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    quoted += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return quoted + '"';
}

std::string Spelled(std::string_view name) {
  const bool plain = !name.empty() && StartsWord(name[0]) &&
                     std::ranges::all_of(name, [](char c) { return IsAscii(c) && ContinuesWord(c); }) &&
                     std::ranges::find(kKeywords, name) == kKeywords.end();
  return plain ? std::string(name) : Quoted(name);
}

}  // namespace copyproof::formats
