#include "graph/formats/ge/digests.h"

#include <bit>
#include <cmath>
#include <map>

#include <google/protobuf/reflection.h>

#include "graph/attribute_names.h"
#include "graph/formats/ge/field_reader.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

using protobuf::FieldDescriptor;

// Sorted by key, and the last of a key wins.
std::map<std::string_view, const ge_ir::AttrValue*> AsMap(const AttrList& attrs) {
  std::map<std::string_view, const ge_ir::AttrValue*> map;
  for (const ge_ir::Attr& attr : attrs) map[attr.key()] = &attr.value();
  return map;
}

// The parser's limit on nesting bounds the recursion.
// NOLINTBEGIN(misc-no-recursion)
class Digest {
 public:
  explicit Digest(const protobuf::Message& message) {
    // GE's stages rewrite the rest of a descriptor.
    if (const auto* desc = dynamic_cast<const ge_ir::TensorDescriptor*>(&message)) {
      AddBytes(LiftType(*desc).dtype);
      for (const std::int64_t dimension : desc->shape().dim()) Add(dimension);
      AddBytes(desc->layout());
      return;
    }
    std::vector<const FieldDescriptor*> fields;
    message.GetReflection()->ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) AddField(message, *field);
  }

  std::uint64_t value() const { return value_; }

 private:
  void AddBytes(std::string_view bytes) { Add(std::hash<std::string_view>()(bytes)); }
  void Add(std::uint64_t number) {
    const auto bytes = std::bit_cast<std::array<char, 16>>(std::array{value_, number});
    value_ = std::hash<std::string_view>()({bytes.data(), bytes.size()});
  }

  void AddField(const protobuf::Message& message, const FieldDescriptor& field) {
    if (field.enum_type() != nullptr) return;  // A list's `val_type`, which torchair leaves out.
    const protobuf::Reflection& reflection = *message.GetReflection();
    Add(field.number());
    if (field.message_type() == ge_ir::Attr::descriptor()) {
      const auto entries = reflection.GetRepeatedFieldRef<ge_ir::Attr>(message, &field);
      const AttrList attrs(entries.begin(), entries.end());
      for (const auto& [key, value] : AsMap(attrs)) {
        AddBytes(key);
        Add(Digest(*value).value());
      }
    } else if (field.is_repeated()) {
      const int size = reflection.FieldSize(message, &field);
      Add(size);
      for (int k = 0; k < size; ++k) AddValue(message, field, k);
    } else {
      AddValue(message, field, -1);
    }
  }

  // `k` is negative for a field that is not repeated.
  void AddValue(const protobuf::Message& message, const FieldDescriptor& field, int k) {
    const protobuf::Reflection& in = *message.GetReflection();
    std::string scratch;
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Add(Digest(k < 0 ? in.GetMessage(message, &field) : in.GetRepeatedMessage(message, &field, k))
                       .value());
      case FieldDescriptor::CPPTYPE_STRING:
        return AddBytes(k < 0 ? in.GetStringReference(message, &field, &scratch)
                              : in.GetRepeatedStringReference(message, &field, k, &scratch));
      case FieldDescriptor::CPPTYPE_FLOAT: {
        const float number = k < 0 ? in.GetFloat(message, &field) : in.GetRepeatedFloat(message, &field, k);
        return std::isnan(number) ? AddBytes("nan") : Add(std::bit_cast<std::uint32_t>(number));
      }
      case FieldDescriptor::CPPTYPE_BOOL:
        return Add(k < 0 ? in.GetBool(message, &field) : in.GetRepeatedBool(message, &field, k));
      default:  // The schema has no other type inside an attribute.
        return Add(k < 0 ? in.GetInt64(message, &field) : in.GetRepeatedInt64(message, &field, k));
    }
  }

  std::uint64_t value_ = 0;
};
// NOLINTEND(misc-no-recursion)

// GE's stages add and rewrite the private attributes. The others here are compared by what the model reads
// from them, or, like the `index` of Data in a body, mean nothing.
bool SaysWhatIsComputed(const ge_ir::OpDef& op, std::string_view key) {
  return !key.starts_with('_') && key != attr::kReference && key != marker::kNoConstantFolding &&
         !(key == marker::kIndex && IsDataType(op.type()));
}

}  // namespace

void DigestAttributes(const ge_ir::OpDef& op, Description& description) {
  const auto counts = [&](const ge_ir::Attr& attr) { return SaysWhatIsComputed(op, attr.key()); };
  if (std::ranges::none_of(op.attr(), counts)) return;
  for (const auto& [key, value] : AsMap(op.attr())) {
    const bool kept_elsewhere = value->has_t() && value->t().data().empty();  // As in an .om or a large .air.
    if (!SaysWhatIsComputed(op, key)) continue;
    if (!kept_elsewhere) description.attributes.emplace_back(key, Digest(*value).value());
    if (value->has_t())
      description.attributes.emplace_back(std::string(key) + ".desc", Digest(value->t().desc()).value());
  }
  std::ranges::sort(description.attributes);
}

}  // namespace copyproof::formats
