// What is particular to the files of torchair, PyTorch's front end to GE.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/node.h"

namespace copyproof::formats {

// The type in a descriptor's `_meta`, if that describes a tensor.
std::optional<TensorType> TypeOfMeta(const ge_ir::TensorDescriptor& desc);

// Whether the text is a list of `node { op: ... }`, as torchair's .pbtxt is.
bool IsPbtxt(std::string_view text);
// The same ops as a bare binary GraphDef. Adds what it passes over to `unknown_names`. Throws `BadInput`.
std::string GraphOfPbtxt(std::string_view text, std::set<std::string>& unknown_names);

}  // namespace copyproof::formats
