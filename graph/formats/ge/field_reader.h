// A protobuf file, text or binary, as a list of fields with their places.
//
// A model is never parsed whole. Protobuf parses one op at a time, and a writer copies the bytes of what was
// not edited. So weights are held once, and fields that our schema lacks survive even in text.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message.h>

#include "graph/formats/reading.h"

namespace copyproof::formats {

namespace protobuf = google::protobuf;

struct Field {
  int number = 0;         // In text, 0 if the schema lacks the name.
  std::string_view name;  // Only in text.
  Span whole;
  std::optional<Span> inside;  // The fields of its value, if that can be one message.
  Span scalar;                 // Only in text: its value, if that is no message and no list.
};
using FieldVisitor = std::function<void(const Field&)>;

// Both functions throw `BadInput`.
class FieldReader {
 public:
  static constexpr std::size_t kMaxUnknownNames = 8;  // Besides this one, which is known to hold no effects:
  static constexpr const char* kAttrGroups = "attr_groups";

  explicit FieldReader(std::string_view content) : content_(content) {}
  virtual ~FieldReader() = default;

  // Visits the fields in `span`, which belong to a message of `type`.
  virtual void ForEach(Span span, const protobuf::Descriptor& type, const FieldVisitor& visit) const = 0;
  // Clears `message`, and parses the fields in `span` into it.
  virtual void Parse(Span span, protobuf::Message& message) = 0;
  virtual bool is_text() const = 0;

  std::string_view content() const { return content_; }
  Span all() const { return {0, content_.size()}; }
  // What `BadInput` takes for the span: only text has lines.
  std::size_t place(Span span) const { return is_text() ? span.begin : BadInput::kNowhere; }
  // Names of fields and enum values that `Parse` has passed over: the first few by spelling, so that the
  // order of parsing does not matter.
  const std::set<std::string>& unknown_names() const { return unknown_names_; }
  void NoteUnknown(std::string_view name);

 private:
  std::string_view content_;
  std::set<std::string> unknown_names_;
};

// The outer messages of a text, which are its graphs and their ops, each from its opening bracket to its
// closing one and in order. It only spares a reader the search for their ends, so it may lack any, and never
// fails.
std::vector<Span> OutlineOfText(std::string_view text);

// The arguments must outlive the reader.
std::unique_ptr<FieldReader> TextFieldReader(std::string_view content, std::span<const Span> outline = {});
std::unique_ptr<FieldReader> BinaryFieldReader(std::string_view content);
std::unique_ptr<FieldReader> FieldReaderOf(const Original& original);

// The first field of `text` if it has this name. Only then is its value scanned, which may throw `BadInput`.
std::optional<Field> FirstTextField(std::string_view text, std::string_view name);

}  // namespace copyproof::formats
