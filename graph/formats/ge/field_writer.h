// Writes a protobuf file, text or binary, as an edit of another: field by field, in the source's order.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "graph/formats/bytes/files.h"
#include "graph/formats/ge/field_reader.h"

namespace copyproof::formats {

class FieldWriter {
 public:
  // `source` is null if there is none.
  FieldWriter(FieldReader* source, bool text, const Sink& sink);

  // Byte for byte if the encoding stays, and else through `scratch`, which has the enclosing message's type.
  void Copy(const Field& field, protobuf::Message& scratch);
  void Drop(const Field& field);
  // Adds the fields that `fields` has set. In text they are laid out like the last one copied or dropped.
  void Put(protobuf::Message& fields);
  // The same, if all that is set is `list`, a repeated scalar. It spares the search for set fields.
  void PutList(protobuf::Message& fields, const protobuf::FieldDescriptor& list);

  // What is written between these two is the value of a message field. `like` is that field in the source,
  // or null for a new one.
  void Open(const protobuf::FieldDescriptor& type, const Field* like);
  void Close();

  void Finish();

  bool changes_encoding() const { return source_ != nullptr && source_->is_text() != text_; }
  bool dropped_unknown_fields() const { return dropped_unknown_fields_; }
  std::size_t size() const { return size_; }

 private:
  struct Level {
    int number = 0;
    std::size_t header = 0;  // The piece that is to hold the tag and the length.
    std::size_t start = 0;
    std::optional<std::size_t> source_end;
    bool one_line = false;
  };

  bool edits_text() const { return text_ && source_ != nullptr && source_->is_text(); }
  std::string_view TakeGap(const Field& field);
  void CopyUpTo(std::size_t offset);
  void NewLine();
  void Emit(std::string_view lasting);
  void EmitOwned(std::string bytes);

  FieldReader* source_;
  bool text_;
  const Sink& sink_;
  std::vector<Level> levels_ = {{}};
  std::size_t cursor_ = 0;  // How far the source's text has been dealt with.
  std::size_t size_ = 0;
  // A binary message starts with its length, so its pieces wait here until it is closed.
  std::vector<std::string_view> pieces_;
  std::deque<std::string> owned_;
  bool dropped_unknown_fields_ = false;
};

}  // namespace copyproof::formats
