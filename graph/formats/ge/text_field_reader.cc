// Protobuf's text parser tells no places, and cannot pass over every unknown field or any unknown enum name.
// So a scanner finds where fields begin and end, and hides from the parser what it would stumble on.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/text_format.h>

#include "graph/formats/ge/field_reader.h"
#include "graph/formats/input_limits.h"
#include "graph/formats/notation/lexer.h"

namespace copyproof::formats {
namespace {

constexpr std::size_t kMaxMemoBytes = 4096;
constexpr std::size_t kMaxMemoEntries = 4096;

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool InWord(char c) { return IsLetter(c) || (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }

// The characters that matter when passing over a message.
constexpr auto kStructural = [] {
  std::array<bool, 256> structural = {};
  for (const unsigned char c : std::string_view("{}<>\"'#")) structural[c] = true;
  return structural;
}();

[[noreturn]] void RefuseOpenString(std::size_t open) {
  throw BadInput("a string is cut short: its line ends before its closing quote", open);
}

inline std::size_t ClosingQuote(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[open]) return at;
    if (text[at] == '\\') ++at;
  }
  RefuseOpenString(open);
}

bool Opens(char bracket) { return bracket == '{' || bracket == '<'; }

// Calls `go_on` with the place of each bracket from `at` on that is in no string or comment, until it says
// no.
template <typename Visit>
void ForEachBracket(std::string_view text, std::size_t at, Visit go_on) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (!kStructural[static_cast<unsigned char>(c)]) continue;
    if (IsQuote(c)) {
      at = ClosingQuote(text, at);
    } else if (c == '#') {
      at = std::min(text.find('\n', at), text.size());
    } else if (!go_on(at)) {
      return;
    }
  }
}

struct Hidden {
  Span span;
  std::string_view unknown_name;
};

class Scanner {
 public:
  Scanner(std::string_view text, Span span, std::span<const Span> outline = {})
      : text_(text.substr(0, span.end)), at_(span.begin) {
    constexpr std::size_t kWorthASearch = 512;
    if (span.end - span.begin >= kWorthASearch)
      outline_ = {std::ranges::lower_bound(outline, span.begin, {}, &Span::begin), outline.end()};
  }

  bool AtEnd() {
    Peek();
    return at_ == text_.size();
  }

  bool AtName(std::string_view name) {
    Peek();
    const std::string_view rest = text_.substr(at_);
    return rest.size() > name.size() && rest.starts_with(name) && !InWord(rest[name.size()]);
  }

  // With a type, goes into the value and notes what to hide. Without, only finds its end.
  Field NextField(const protobuf::Descriptor* type, int depth) {
    Peek();
    Field field = {.whole = {at_, 0}};
    field.name = Word("a field name");
    const protobuf::FieldDescriptor* known = type == nullptr ? nullptr : Find(*type, field.name);
    std::string_view unknown = type != nullptr && known == nullptr ? field.name : "";
    const bool colon = Accept(':');
    if (Accept('[')) {
      ScanList(known, depth);
    } else if (Peek() == '{' || Peek() == '<') {
      field.inside = ScanMessage(known, depth);
    } else if (!colon) {
      Unexpected("':' or '{'");
    } else {
      field.scalar = ScanScalar();
      if (IsUnknownEnum(known, field.scalar.in(text_))) unknown = field.scalar.in(text_);
    }
    field.whole.end = at_;
    if (Accept(',') || Accept(';')) field.whole.end = at_;
    if (!unknown.empty()) hidden_.push_back({field.whole, unknown});
    return field;
  }

  const std::vector<Hidden>& hidden() const { return hidden_; }

  static const protobuf::FieldDescriptor* Find(const protobuf::Descriptor& type, std::string_view name) {
    for (int k = 0; k < type.field_count(); ++k) {
      if (type.field(k)->name() == name) return type.field(k);
    }
    return nullptr;
  }

 private:
  static bool IsUnknownEnum(const protobuf::FieldDescriptor* field, std::string_view word) {
    return field != nullptr && !word.empty() && IsLetter(word[0]) && field->enum_type() != nullptr &&
           field->enum_type()->FindValueByName(std::string(word)) == nullptr;
  }

  // Moves to the next token, and returns its first character.
  char Peek() {
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size() - 1);
      } else if (c != ' ' && (c < '\t' || c > '\r')) {
        return c;
      }
    }
    return '\0';
  }

  bool Accept(char sign) {
    if (Peek() != sign) return false;
    ++at_;
    return true;
  }

  [[noreturn]] void Unexpected(std::string_view wanted) {
    if (AtEnd()) throw BadInput(fmt::format("expected {}, but the file is cut short", wanted), at_ - 1);
    throw BadInput(fmt::format("expected {}, found {}", wanted, Quoted(text_.substr(at_, 1))), at_);
  }

  std::string_view Word(std::string_view what) {
    if (!InWord(Peek())) Unexpected(what);
    const std::size_t begin = at_;
    at_ = std::find_if(text_.begin() + at_, text_.end(), [](char c) { return !InWord(c); }) - text_.begin();
    return Span{begin, at_}.in(text_);
  }

  Span ScanScalar() {
    const bool quoted = IsQuote(Peek());
    Span value = {at_, at_};
    if (!quoted) value.end += Word("a value").size();
    for (; quoted && IsQuote(Peek()); value.end = at_) at_ = ClosingQuote(text_, at_) + 1;
    at_ = value.end;
    return value;
  }

  void ScanList(const protobuf::FieldDescriptor* field, int depth) {
    while (!Accept(']')) {
      if (Peek() == '{' || Peek() == '<') {
        ScanMessage(field, depth);
      } else {
        ScanScalar();
      }
      if (Peek() != ']' && !Accept(',')) Unexpected("',' or ']'");
    }
  }

  Span ScanMessage(const protobuf::FieldDescriptor* field, int depth) {
    const std::size_t open = at_++;
    if (field == nullptr || field->message_type() == nullptr) {
      SkipToClose(open);
    } else if (depth == kMaxMessageDepth) {
      throw BadInput(fmt::format("this exceeds the limit of {} messages deep", kMaxMessageDepth), open);
    } else {
      while (!Accept('}') && !Accept('>')) NextField(field->message_type(), depth + 1);
    }
    return {open + 1, at_ - 1};
  }

  void SkipToClose(std::size_t open) {
    const std::string_view text = text_;
    while (!outline_.empty() && outline_.front().begin < open) outline_ = outline_.subspan(1);
    if (!outline_.empty() && outline_.front().begin == open && outline_.front().end < text.size()) {
      at_ = outline_.front().end + 1;
      return;
    }
    std::size_t unclosed = 1;
    ForEachBracket(text, at_, [&](std::size_t at) {
      Opens(text[at]) ? ++unclosed : --unclosed;
      if (unclosed == 0) at_ = at + 1;
      return unclosed > 0;
    });
    if (unclosed == 0) return;
    throw BadInput(fmt::format("the file is cut short: the '{}' of line {} is never closed", text[open],
                               1 + std::ranges::count(text.substr(0, open), '\n')),
                   text.size() - 1);
  }

  std::string_view text_;
  std::size_t at_;
  std::span<const Span> outline_;  // What is still ahead of it.
  std::vector<Hidden> hidden_;     // In order; none lies inside another.
};

struct ParseError {
  int line = 0;  // From 0.
  std::string message;
};

std::optional<ParseError> RunParser(std::string_view text, protobuf::Message& message) {
  struct FirstError : protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
    void RecordError(int line, int /*column*/, absl::string_view cause) override {
      Keep(line, {cause.data(), cause.size()});
    }
#else
    void AddError(int line, int /*column*/, const std::string& cause) override { Keep(line, cause); }
#endif
    void Keep(int line, std::string_view cause) {
      if (!error) error = {line, std::string(cause.substr(0, 200))};
    }
    std::optional<ParseError> error;
  } first;
  if (text.size() > kMaxBinaryBytes) return ParseError{0, "this exceeds protobuf's limit of 2 GiB"};
  protobuf::io::ArrayInputStream in(text.data(), static_cast<int>(text.size()));
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&first);
  if (!parser.Parse(&in, &message)) first.Keep(0, "this is malformed");
  return first.error;
}

class TextReader : public FieldReader {
 public:
  TextReader(std::string_view content, std::span<const Span> outline)
      : FieldReader(content), outline_(outline) {}

  bool is_text() const override { return true; }

  void ForEach(Span span, const protobuf::Descriptor& type, const FieldVisitor& visit) const override {
    for (Scanner scanner(content(), span, outline_); !scanner.AtEnd();) {
      Field field = scanner.NextField(nullptr, 0);
      if (const auto* known = Scanner::Find(type, field.name)) field.number = known->number();
      visit(field);
    }
  }

  void Parse(Span span, protobuf::Message& message) override {
    if (!ParseByParts(span, message)) ParseWhole(span, message);
  }

 private:
  void ParseWhole(Span span, protobuf::Message& message) {
    const auto error = RunParser(KnownPart(span, *message.GetDescriptor()), message);
    if (!error) return;
    std::size_t offset = span.begin;
    for (int line = 0; line < error->line; ++line) offset = content().find('\n', offset) + 1;
    throw BadInput(error->message, offset);
  }

  // Most of a dump is the same few descriptors and attributes over and over, so this parses each spelling
  // once. Returns false on anything unusual, a malformed value included, for `ParseWhole` to deal with.
  bool ParseByParts(Span span, protobuf::Message& message) {
    scalars_.clear();
    parts_.clear();
    for (Scanner scanner(content(), span); !scanner.AtEnd();) {
      const Field field = scanner.NextField(nullptr, 0);
      const protobuf::FieldDescriptor* known = Scanner::Find(*message.GetDescriptor(), field.name);
      if (known == nullptr) {
        NoteUnknown(field.name);
      } else if (known->message_type() == nullptr) {
        scalars_.append(field.whole.in(content())).append(" ");
      } else if (known->is_repeated() && field.inside) {
        parts_.emplace_back(known, field);
      } else {
        return false;
      }
    }
    if (RunParser(scalars_, message).has_value()) return false;
    const protobuf::Reflection& reflection = *message.GetReflection();
    for (const auto& [type, field] : parts_) ParsePart(field, *reflection.AddMessage(&message, type));
    return true;
  }

  // `part` is empty. Merging spares the search that `CopyFrom` makes for one message inside the other.
  void ParsePart(const Field& field, protobuf::Message& part) {
    const std::string_view spelling = field.whole.in(content());
    const bool small = spelling.size() <= kMaxMemoBytes;
    if (const auto seen = small ? memo_.find(spelling) : memo_.end(); seen != memo_.end()) {
      return part.MergeFrom(*seen->second);
    }
    ParseWhole(*field.inside, part);
    if (!small) return;
    if (memo_.size() == kMaxMemoEntries) memo_.clear();
    memo_.emplace(spelling, part.New()).first->second->MergeFrom(part);
  }

  // Hidden fields leave their line ends, so that the parser's line numbers hold.
  std::string_view KnownPart(Span span, const protobuf::Descriptor& type) {
    Scanner scanner(content(), span);
    while (!scanner.AtEnd()) scanner.NextField(&type, 0);
    known_part_.clear();
    std::size_t copied = span.begin;
    for (const auto& [hidden, name] : scanner.hidden()) {
      NoteUnknown(name);
      known_part_.append(Span{copied, hidden.begin}.in(content())).append(" ");
      known_part_.append(std::ranges::count(hidden.in(content()), '\n'), '\n');
      copied = hidden.end;
    }
    const std::string_view rest = Span{copied, span.end}.in(content());
    return copied == span.begin ? rest : known_part_.append(rest);
  }

  std::span<const Span> outline_;
  std::unordered_map<std::string_view, std::unique_ptr<protobuf::Message>> memo_;
  // Reused, to spare allocations.
  std::string known_part_;
  std::string scalars_;
  std::vector<std::pair<const protobuf::FieldDescriptor*, Field>> parts_;
};

}  // namespace

std::vector<Span> OutlineOfText(std::string_view text) {
  constexpr std::size_t kShortest = 64;  // Keeps the outline smaller than the text.
  std::vector<Span> outline;
  std::array<std::size_t, 2> opened = {};  // By depth.
  std::size_t depth = 0;
  std::size_t first_inner = 0;
  try {
    ForEachBracket(text, 0, [&](std::size_t at) {
      if (Opens(text[at])) {
        if (depth == 0) first_inner = outline.size();
        if (depth < opened.size()) opened[depth] = at;
        ++depth;
        return true;
      }
      if (depth == 0) return false;
      if (--depth < opened.size() && at - opened[depth] >= kShortest) {
        const std::size_t place = depth == 0 ? first_inner : outline.size();
        outline.insert(outline.begin() + static_cast<std::ptrdiff_t>(place), {opened[depth], at});
      }
      return true;
    });
  } catch (const BadInput&) {
    return outline;  // The reader will come to this fault, or to an earlier one.
  }
  return outline;
}

std::unique_ptr<FieldReader> TextFieldReader(std::string_view content, std::span<const Span> outline) {
  return std::make_unique<TextReader>(content, outline);
}

std::optional<Field> FirstTextField(std::string_view text, std::string_view name) {
  Scanner scanner(text, {0, text.size()});
  return scanner.AtName(name) ? std::optional(scanner.NextField(nullptr, 0)) : std::nullopt;
}

}  // namespace copyproof::formats
