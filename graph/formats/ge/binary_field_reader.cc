#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "graph/formats/ge/field_reader.h"
#include "graph/formats/input_limits.h"

namespace copyproof::formats {
namespace {

using Wire = protobuf::internal::WireFormatLite;

class BinaryReader : public FieldReader {
 public:
  explicit BinaryReader(std::string_view content) : FieldReader(content) {
    if (content.size() > kMaxBinaryBytes) throw BadInput("it exceeds protobuf's limit of 2 GiB");
  }

  bool is_text() const override { return false; }

  void ForEach(Span span, const protobuf::Descriptor& /*type*/, const FieldVisitor& visit) const override {
    const std::string_view bytes = span.in(content());
    protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                      static_cast<int>(bytes.size()));
    const auto position = [&] { return span.begin + in.CurrentPosition(); };
    while (position() < span.end) {
      Field field = {.whole = {position(), 0}};
      const std::uint32_t tag = in.ReadTag();
      field.number = Wire::GetTagFieldNumber(tag);
      bool complete = field.number != 0;
      if (int length = 0; Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
        complete = complete && in.ReadVarintSizeAsInt(&length) && in.Skip(length);
        field.inside = {position() - length, position()};
      } else {
        complete = complete && Wire::SkipField(&in, tag);
      }
      if (!complete) {
        throw BadInput(
            fmt::format("byte {}: the field that starts here is cut short or damaged", field.whole.begin));
      }
      field.whole.end = position();
      visit(field);
    }
  }

  void Parse(Span span, protobuf::Message& message) override {
    const std::string_view bytes = span.in(content());
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw BadInput(fmt::format("byte {}: the {} here is damaged, or exceeds the limit of {} messages deep",
                                 span.begin, message.GetDescriptor()->name(), kMaxMessageDepth));
    }
  }
};

}  // namespace

std::unique_ptr<FieldReader> BinaryFieldReader(std::string_view content) {
  return std::make_unique<BinaryReader>(content);
}

}  // namespace copyproof::formats
