// Attributes of GE's files that become fields of a node. Those that stay attributes are in
// graph/attribute_names.h.
#pragma once

#include <string_view>

namespace copyproof::formats::marker {

// Of an op.
inline constexpr std::string_view kIndex = "index";
inline constexpr std::string_view kParentIndex = "_parent_node_index";
inline constexpr std::string_view kInputMutable = "_input_mutable";
inline constexpr std::string_view kCannotBeDeleted = "_cannot_be_deleted";
inline constexpr std::string_view kNoConstantFolding = "no_need_constant_folding";

// Of a descriptor.
inline constexpr std::string_view kSpecialInputSize = "_special_input_size";
inline constexpr std::string_view kAssignVarName = "_assign_var_name";
inline constexpr std::string_view kReuseInput = "reuse_input";
inline constexpr std::string_view kReuseInputIndex = "reuse_input_index";
inline constexpr std::string_view kMemoryType = "_tensor_memory_type";
inline constexpr std::string_view kTorchMeta = "_meta";

// Ours, for what GE has no marker for. GE carries them along unread.
inline constexpr std::string_view kConverts = "_copyproof_converts";  // Of an op.
inline constexpr std::string_view kRebinds = "_copyproof_rebinds";    // Of a While.
inline constexpr std::string_view kOffset =
    "_copyproof_offset";  // Of a view of a part. -1: chosen at run time.
inline constexpr std::string_view kStrides = "_copyproof_strides";       // Of the same.
inline constexpr std::string_view kKeepsType = "_copyproof_keeps_type";  // Of a copy: infer no type for it.
inline constexpr std::string_view kWrites = "_copyproof_writes";         // Of an input descriptor.
// Of a graph: the places in its `output` list that are outputs even if the NetOutput has the same tensor.
inline constexpr std::string_view kOwnOutputs = "_copyproof_own_outputs";

}  // namespace copyproof::formats::marker
