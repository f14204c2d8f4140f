#include "graph/formats/ge/field_writer.h"

#include <array>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/text_format.h>

namespace copyproof::formats {
namespace {

constexpr int kIndent = 2;  // As protobuf prints.

std::string MessageHeader(int number, std::size_t length) {
  using Coded = protobuf::io::CodedOutputStream;
  constexpr std::uint32_t kLengthDelimited = 2;
  std::array<std::uint8_t, 16> header = {};
  std::uint8_t* end = Coded::WriteVarint32ToArray(number << 3 | kLengthDelimited, header.data());
  return {header.data(), Coded::WriteVarint64ToArray(length, end)};
}

}  // namespace

FieldWriter::FieldWriter(FieldReader* source, bool text, const Sink& sink)
    : source_(source), text_(text), sink_(sink) {}

void FieldWriter::Copy(const Field& field, protobuf::Message& scratch) {
  if (!changes_encoding()) {
    if (text_) Emit(TakeGap(field));
    return Emit(field.whole.in(source_->content()));
  }
  source_->Parse(field.whole, scratch);
  Put(scratch);
}

void FieldWriter::Drop(const Field& field) {
  if (!edits_text()) return;
  if (const std::string_view gap = TakeGap(field); gap.find('#') != std::string_view::npos) Emit(gap);
}

void FieldWriter::Put(protobuf::Message& fields) {
  if (!text_) return EmitOwned(fields.SerializeAsString());
  if (changes_encoding()) {
    // Text would show them by number, which GE's loader refuses.
    const std::size_t size = fields.ByteSizeLong();
    fields.DiscardUnknownFields();
    dropped_unknown_fields_ = dropped_unknown_fields_ || fields.ByteSizeLong() != size;
  }
  const bool one_line = levels_.back().one_line;
  protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(one_line);
  printer.SetInitialIndentLevel(one_line ? 0 : static_cast<int>(levels_.size()) - 1);
  std::string printed;
  if (!printer.PrintToString(fields, &printed)) throw std::bad_alloc();  // A string has no other way to fail.
  if (printed.empty()) return;
  printed.pop_back();  // Here, a field is parted from the one before it, not from the one after.
  if (size_ > 0) Emit(one_line ? " " : "\n");
  Emit(printed);
}

void FieldWriter::PutList(protobuf::Message& fields, const protobuf::FieldDescriptor& list) {
  if (!text_) return Put(fields);
  std::string value;
  for (int k = 0; k < fields.GetReflection()->FieldSize(fields, &list); ++k) {
    protobuf::TextFormat::PrintFieldValueToString(fields, &list, k, &value);
    levels_.back().one_line ? Emit(" ") : NewLine();
    for (const std::string_view piece : std::initializer_list<std::string_view>{list.name(), ": ", value})
      Emit(piece);
  }
}

void FieldWriter::Open(const protobuf::FieldDescriptor& type, const Field* like) {
  Level level = {.number = type.number(), .header = pieces_.size(), .start = size_};
  if (!text_) {
    pieces_.emplace_back();
  } else if (like != nullptr && edits_text()) {
    Emit(TakeGap(*like));
    cursor_ = like->whole.begin;
    CopyUpTo(like->inside->begin);
    level.source_end = like->whole.end;
  } else {
    NewLine();
    Emit(std::string(type.name()) + " {");
  }
  levels_.push_back(level);
}

void FieldWriter::Close() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.source_end) return CopyUpTo(*level.source_end);
  if (text_) {
    NewLine();
    return Emit("}");
  }
  pieces_[level.header] = owned_.emplace_back(MessageHeader(level.number, size_ - level.start));
  size_ += pieces_[level.header].size();
  if (levels_.size() > 1) return;
  for (const std::string_view piece : pieces_) sink_(piece);
  pieces_.clear();
  owned_.clear();
}

void FieldWriter::Finish() {
  if (edits_text()) {
    CopyUpTo(source_->content().size());
  } else if (text_) {
    Emit("\n");
  }
}

// The blanks and comments before the field. Moves the cursor behind the field.
std::string_view FieldWriter::TakeGap(const Field& field) {
  const std::string_view gap = Span{cursor_, field.whole.begin}.in(source_->content());
  levels_.back().one_line = levels_.size() > 1 && gap.find('\n') == std::string_view::npos;
  cursor_ = field.whole.end;
  // Two words must not run together when what stood between them is dropped.
  if (gap.empty() && size_ > 0) return " ";
  return gap;
}

void FieldWriter::CopyUpTo(std::size_t offset) {
  Emit(Span{cursor_, offset}.in(source_->content()));
  cursor_ = offset;
}

void FieldWriter::NewLine() {
  if (size_ > 0) Emit("\n" + std::string(kIndent * (levels_.size() - 1), ' '));
}

// Only binary output needs the bytes to last.
void FieldWriter::Emit(std::string_view lasting) {
  size_ += lasting.size();
  if (text_ || levels_.size() == 1) return sink_(lasting);
  pieces_.push_back(lasting);
}

void FieldWriter::EmitOwned(std::string bytes) { Emit(owned_.emplace_back(std::move(bytes))); }

}  // namespace copyproof::formats
