#include "graph/formats/ge/field_reader.h"

#include <iterator>

#include "graph/formats/original.h"

namespace copyproof::formats {

void FieldReader::NoteUnknown(std::string_view name) {
  constexpr std::size_t kLongestName = 60;
  if (!unknown_names_.emplace(name.substr(0, kLongestName)).second) return;
  if (unknown_names_.size() - unknown_names_.count(kAttrGroups) <= kMaxUnknownNames) return;
  const auto last = std::prev(unknown_names_.end());
  unknown_names_.erase(*last == kAttrGroups ? std::prev(last) : last);
}

std::unique_ptr<FieldReader> FieldReaderOf(const Original& original) {
  return original.format == Format::kGeText ? TextFieldReader(original.content, original.outline)
                                            : BinaryFieldReader(original.content);
}

}  // namespace copyproof::formats
