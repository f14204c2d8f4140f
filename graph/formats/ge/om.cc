#include "graph/formats/ge/om.h"

#include <fmt/format.h>

#include "graph/formats/ge/field_reader.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/input_limits.h"

namespace copyproof::formats {
namespace {

constexpr std::size_t kHeaderBytes = 256;
constexpr std::size_t kLengthOffset = 76;
constexpr std::size_t kEncryptedOffset = 80;
constexpr std::size_t kModelTypeOffset = 82;
constexpr std::size_t kLongLengthOffset = 184;
constexpr std::uint8_t kFlowModel = 3;
constexpr std::uint8_t kBundle = 5;
constexpr std::uint32_t kModelPartition = 0;
constexpr std::uint32_t kMemberPartition = 24;

constexpr std::string_view kCompressionVersion = "om_compress_version";
constexpr std::string_view kNames = "attr_name_enum";
constexpr std::string_view kValues = "attr_value_enum";
constexpr std::string_view kHoldsStrings = "attrs_use_string_value";

std::string_view Part(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) {
    throw BadInput(fmt::format("byte {}: the .om file is cut short: it needs {} bytes here, and ends at {}",
                               offset, size, file.size()));
  }
  return file.substr(offset, size);
}

std::uint64_t LittleEndian(std::string_view file, std::uint64_t offset, std::size_t size) {
  const std::string_view bytes = Part(file, offset, size);
  std::uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    value = value << 8 | static_cast<std::uint8_t>(*byte);
  return value;
}

// The table is a count, then a type, an offset and a size for each partition, all 4 or all 8 bytes wide.
// A flow model's are 8 wide, but HiAI gives its type number to ordinary models, whose are 4 wide. Only if
// they are do the sizes add up to the length.
std::size_t TableWidth(std::string_view file) {
  if (LittleEndian(file, kLongLengthOffset, 8) != 0) return 8;
  if (file[kModelTypeOffset] != kFlowModel) return 4;
  constexpr std::size_t kNarrowEntry = 12;
  const std::uint64_t length = LittleEndian(file, kLengthOffset, 4);
  const std::uint64_t table_end = 4 + kNarrowEntry * LittleEndian(file, kHeaderBytes, 4);
  std::uint64_t total = table_end;
  for (std::uint64_t size_at = kNarrowEntry; size_at < table_end && total <= length; size_at += kNarrowEntry)
    total += LittleEndian(file, kHeaderBytes + size_at, 4);
  return total == length ? 4 : 8;
}

// Like GE's loader, this ignores the offsets: the partitions follow the table back to back.
std::vector<std::string_view> Partitions(std::string_view file, std::uint32_t type, std::size_t most) {
  Part(file, 0, kHeaderBytes);
  if (file[kEncryptedOffset] != 0) throw BadInput("the .om file is encrypted");
  const std::uint64_t long_length = LittleEndian(file, kLongLengthOffset, 8);
  const std::size_t counted_from = file[kModelTypeOffset] == kBundle ? 0 : kHeaderBytes;
  Part(file, counted_from, long_length != 0 ? long_length : LittleEndian(file, kLengthOffset, 4));
  const std::size_t width = TableWidth(file);
  const std::uint64_t count = LittleEndian(file, kHeaderBytes, 4);
  const std::string_view table = Part(file, kHeaderBytes + width, count * 3 * width);
  std::uint64_t offset = kHeaderBytes + width + table.size();
  std::vector<std::string_view> found;
  for (std::size_t entry = 0; entry < table.size() && found.size() < most; entry += 3 * width) {
    const std::string_view partition = Part(file, offset, LittleEndian(table, entry + 2 * width, width));
    if (LittleEndian(table, entry, 4) == type) found.push_back(partition);
    offset += partition.size();
  }
  if (found.empty()) throw BadInput("the .om file holds no graph");
  return found;
}

// The members of a bundle are whole .om files.
std::string_view ModelPartition(std::string_view file, std::vector<std::string>& warnings) {
  if (Part(file, 0, kHeaderBytes)[kModelTypeOffset] == kBundle) {
    const std::vector<std::string_view> members = Partitions(file, kMemberPartition, file.size());
    if (members.size() > 1) {
      warnings.push_back(
          fmt::format("it is a bundle of {} models, and only the first is read", members.size()));
    }
    file = members[0];
  }
  return Partitions(file, kModelPartition, 1)[0];
}

// A compressed key is a NUL and a number, which picks the real name from a table on the model. String values
// can be numbers into a second table.
class Expander {
 public:
  Expander(const AttrList& model, std::size_t budget)
      : names_(Table(model, kNames)),
        values_(Table(model, kValues)),
        holds_strings_(Table(model, kHoldsStrings)),
        budget_(budget) {}

  void Expand(ge_ir::OpDef& op) {
    Expand(*op.mutable_attr());
    for (auto* descs : {op.mutable_input_desc(), op.mutable_output_desc()}) {
      for (ge_ir::TensorDescriptor& desc : *descs) Expand(*desc.mutable_attr());
    }
  }

 private:
  static const ge_ir::ListValue& Table(const AttrList& model, std::string_view key) {
    const ge_ir::AttrValue* value = FindAttr(model, key);
    return value == nullptr ? ge_ir::ListValue::default_instance() : value->list();
  }

  // Base 127, lowest digit first, each digit plus one. Negative if malformed.
  static std::int64_t Number(std::string_view digits) {
    constexpr std::size_t kMaxDigits = 8;
    if (digits.empty() || digits.size() > kMaxDigits) return -1;
    std::int64_t number = 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) number = number * 127 + (*digit - 1);
    return number;
  }

  const std::string& Entry(const ge_ir::ListValue& table, std::int64_t number) {
    if (number < 0 || number >= table.s_size()) {
      throw BadInput(fmt::format("a compressed attribute refers to entry {}, which is out of range", number));
    }
    const std::string& entry = table.s(static_cast<int>(number));
    if (entry.size() > budget_) throw BadInput("its attributes exceed the limit on how far they may expand");
    budget_ -= entry.size();
    return entry;
  }

  void Expand(AttrList& attrs) {
    for (ge_ir::Attr& attr : attrs) {
      if (!attr.key().starts_with('\0')) continue;
      const std::int64_t number = Number(std::string_view(attr.key()).substr(1));
      attr.set_key(Entry(names_, number));
      if (number < holds_strings_.b_size() && holds_strings_.b(static_cast<int>(number))) {
        ExpandStrings(*attr.mutable_value());
      }
    }
  }

  void ExpandStrings(ge_ir::AttrValue& value) {
    if (value.has_i()) return value.set_s(Entry(values_, value.i()));
    if (!value.has_list()) return;
    ge_ir::ListValue& list = *value.mutable_list();
    for (const std::int64_t number : list.i()) list.add_s(Entry(values_, number));
    list.clear_i();
    list.set_val_type(ge_ir::VT_LIST_STRING);
  }

  const ge_ir::ListValue& names_;
  const ge_ir::ListValue& values_;
  const ge_ir::ListValue& holds_strings_;
  std::size_t budget_;
};

}  // namespace

std::string ModelOfOm(std::string_view file, std::vector<std::string>& warnings) {
  const std::string_view bytes = ModelPartition(file, warnings);
  ge_ir::ModelDef model;
  const auto in = BinaryFieldReader(file.substr(0, bytes.end() - file.begin()));
  in->Parse({static_cast<std::size_t>(bytes.begin() - file.begin()), in->content().size()}, model);
  const ge_ir::AttrValue* version = FindAttr(model.attr(), kCompressionVersion);
  if (version == nullptr) return std::string(bytes);
  if (version->i() != 1) {
    throw BadInput(fmt::format("its attributes are compressed by method {}; only 1 is known", version->i()));
  }
  Expander expander(model.attr(), std::min(kMaxUnpackedBytes, bytes.size() * kMaxAttributeExpansion));
  for (ge_ir::GraphDef& graph : *model.mutable_graph()) {
    for (ge_ir::OpDef& op : *graph.mutable_op()) expander.Expand(op);
  }
  AttrList& attrs = *model.mutable_attr();
  const auto is_table = [](const ge_ir::Attr& attr) {
    const std::string_view key = attr.key();
    return key == kCompressionVersion || key == kNames || key == kValues || key == kHoldsStrings;
  };
  attrs.erase(std::remove_if(attrs.begin(), attrs.end(), is_table), attrs.end());
  if (model.ByteSizeLong() > kMaxBinaryBytes) throw BadInput("its graph exceeds protobuf's limit of 2 GiB");
  return model.SerializeAsString();
}

}  // namespace copyproof::formats
