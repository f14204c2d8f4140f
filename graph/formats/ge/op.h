// Between GE's messages and our nodes: which marker stands for which effect.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/graph.h"

namespace copyproof::formats {

using AttrList = google::protobuf::RepeatedPtrField<ge_ir::Attr>;

// For each of an op's `input` entries, the edge's place among those that leave its producer's port.
inline constexpr std::string_view kRankAttribute = "_src_out_peer_index_for_ge_txt_load";

// The last of that key, as in a map; or null.
const ge_ir::AttrValue* FindAttr(const AttrList& attrs, std::string_view key);
const ge_ir::AttrValue& AttrOrEmpty(const AttrList& attrs, std::string_view key);
ge_ir::AttrValue& AddAttr(AttrList& attrs, std::string_view key);

// These throw `BadInput`, with no place.
std::uint32_t CheckedIndex(std::int64_t value, std::string_view what);
// Ops of one form share a node (op_reader.h), so nothing else in it may depend on the op's name, and of its
// inputs only whether one is a data edge.
Node LiftNode(const ge_ir::OpDef& op, bool in_root, const OperatorTable& operators);
TensorType LiftType(const ge_ir::TensorDescriptor& desc);
Attributes LiftAttributes(const AttrList& attrs, std::span<const std::string_view> keys);
// Empty if the graph records none.
std::optional<Options> LiftOptions(const AttrList& attrs);
// Whether the op has attributes, weights among them, that `LiftNode` leaves behind.
bool HasUnliftedAttributes(const ge_ir::OpDef& op);

// All of the op but its edges and its bodies.
void LowerNode(const Graph& graph, NodeId id, ge_ir::OpDef& op);
void LowerAttributes(const Attributes& attributes, AttrList& attrs);
void LowerOptions(const Options& options, AttrList& attrs);
bool HoldsOptions(const ge_ir::Attr& attr);
// Empty if GE has no such type.
std::optional<ge_ir::DataType> LowerDataType(std::string_view dtype);

// GE gives Data an input that nothing feeds. Our nodes go without it.
bool HasImpliedInput(const Node& node);

// The name that a body without one gets in a GE file. `wrapper` is null for the root.
std::string DefaultGraphName(const Node* wrapper, std::size_t position);

// An entry of an `input` or `output` list. A negative port stands for a control edge.
struct Endpoint {
  std::string_view node;
  std::int64_t port = 0;
};
// Empty unless the entry has the form "node:number".
std::optional<Endpoint> ParseEndpoint(std::string_view entry);
bool IsDataEdge(std::string_view entry);

}  // namespace copyproof::formats
