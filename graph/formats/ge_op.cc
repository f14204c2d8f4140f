#include "graph/formats/ge_op.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

constexpr std::string_view kIndex = "index";
constexpr std::string_view kParentIndex = "_parent_node_index";
constexpr std::string_view kInputMutable = "_input_mutable";
constexpr std::string_view kCannotBeDeleted = "_cannot_be_deleted";
constexpr std::string_view kNoConstantFolding = "no_need_constant_folding";
constexpr std::string_view kSpecialInputSize = "_special_input_size";
constexpr std::string_view kAssignVarName = "_assign_var_name";
constexpr std::string_view kInputNames = "_input_name";
constexpr std::string_view kOutputNames = "_output_name";
// The first that has an option wins.
constexpr auto kOptionLevels =
    std::to_array<std::string_view>({"GraphOptions", "SessionOptions", "GlobalOptions"});

using PortNames = std::map<std::string, std::int64_t>;

const ge_ir::AttrValue& AttrOrEmpty(const AttrList& attrs, std::string_view key) {
  const ge_ir::AttrValue* value = FindAttr(attrs, key);
  return value == nullptr ? ge_ir::AttrValue::default_instance() : *value;
}

std::uint32_t CheckedIndex(std::int64_t value, std::string_view what) {
  if (value < 0 || value > std::numeric_limits<std::int32_t>::max()) {
    throw BadInput(fmt::format("{} {} is out of range", what, value));
  }
  return static_cast<std::uint32_t>(value);
}

std::uint32_t IndexAttr(const AttrList& attrs, std::string_view key) {
  const ge_ir::AttrValue* value = FindAttr(attrs, key);
  if (value == nullptr) return kNone;
  if (!value->has_i()) throw BadInput(fmt::format("attribute {} is not a whole number", key));
  return CheckedIndex(value->i(), key);
}

// Older versions of GE put "_idx" into the attributes' names.
PortNames LiftPortNames(const AttrList& attrs, std::string_view stem) {
  PortNames names;
  if (std::ranges::none_of(attrs, [&](const auto& attr) { return attr.key().starts_with(stem); }))
    return names;
  for (const std::string_view spelling : {"", "_idx"}) {
    const auto& keys = AttrOrEmpty(attrs, fmt::format("{}{}_key", stem, spelling)).list().s();
    const auto& ports = AttrOrEmpty(attrs, fmt::format("{}{}_value", stem, spelling)).list().i();
    if (keys.size() != ports.size()) {
      throw BadInput(fmt::format("attributes {0}{1}_key and {0}{1}_value differ in length", stem, spelling));
    }
    for (int k = 0; k < keys.size(); ++k) names.emplace(keys[k], ports[k]);
  }
  return names;
}

void LiftSharedNames(const AttrList& attrs, Node& node) {
  const PortNames outputs = LiftPortNames(attrs, kOutputNames);
  if (outputs.empty()) return;
  const PortNames inputs = LiftPortNames(attrs, kInputNames);
  for (const auto& [name, result] : outputs) {
    const auto input = inputs.find(name);
    if (name.empty() || input == inputs.end()) continue;
    if (result < 0 || std::cmp_greater_equal(result, node.results.size())) {
      throw BadInput(fmt::format("the output named '{}' is number {}, which is out of range", name, result));
    }
    node.results[result].alias = CheckedIndex(input->second, "input number");
    node.results[result].alias_marker = AliasMarker::kSharedName;
  }
}

TensorType LiftType(const ge_ir::TensorDescriptor& desc) {
  TensorType type;
  if (desc.dtype() != ge_ir::DT_UNDEFINED && ge_ir::DataType_IsValid(desc.dtype())) {
    type.dtype = ge_ir::DataType_Name(desc.dtype()).substr(std::string_view("DT_").size());
    for (char& c : type.dtype) c = static_cast<char>(std::tolower(c));
  }
  if (desc.has_shape()) type.shape.emplace(desc.shape().dim().begin(), desc.shape().dim().end());
  return type;
}

Result LiftResult(const ge_ir::TensorDescriptor& desc) {
  Result result = {.type = LiftType(desc)};
  // An attribute wins over the field of its name.
  const ge_ir::AttrValue* reuses = FindAttr(desc.attr(), "reuse_input");
  const ge_ir::AttrValue* reused = FindAttr(desc.attr(), "reuse_input_index");
  if (reuses != nullptr ? reuses->b() : desc.reuse_input()) {
    result.alias =
        CheckedIndex(reused != nullptr ? reused->i() : desc.reuse_input_index(), "reuse_input_index");
    result.alias_marker = AliasMarker::kReuseInput;
  }
  result.store = AttrOrEmpty(desc.attr(), attr::kRefVarSource).s();
  if (result.store.empty()) {
    result.store = AttrOrEmpty(desc.attr(), kAssignVarName).s();
  } else {
    result.store_marker = StoreMarker::kRefVarSrcVarName;
  }
  return result;
}

void LowerType(const TensorType& type, ge_ir::TensorDescriptor& desc) {
  desc.set_dtype(LowerDataType(type.dtype).value_or(ge_ir::DT_UNDEFINED));
  if (type.shape) desc.mutable_shape()->mutable_dim()->Add(type.shape->begin(), type.shape->end());
  desc.set_layout("ND");
}

// GE writes these two lists, and no others, without a `val_type`.
void LowerPortNames(const PortNames& names, std::string_view stem, AttrList& attrs) {
  ge_ir::ListValue& keys = *AddAttr(attrs, fmt::format("{}_key", stem)).mutable_list();
  ge_ir::ListValue& ports = *AddAttr(attrs, fmt::format("{}_value", stem)).mutable_list();
  for (const auto& [name, port] : names) {
    keys.add_s(name);
    ports.add_i(port);
  }
}

// Only one result can have an operand's name. Another that aliases that operand says so by `reuse_input`.
void LowerAliases(const Node& node, ge_ir::OpDef& op) {
  if (std::ranges::all_of(node.results, [](const Result& result) { return result.alias == kNone; })) return;
  const auto input_name = [](std::size_t k) { return fmt::format("x{}", k); };
  PortNames outputs;
  bool shares_a_name = false;
  for (int k = 0; k < op.output_desc_size(); ++k) {
    const Result& result = node.results[k];
    const bool by_name = result.alias != kNone && result.alias_marker == AliasMarker::kSharedName &&
                         outputs.emplace(input_name(result.alias), k).second;
    shares_a_name = shares_a_name || by_name;
    if (by_name) continue;
    outputs.emplace(fmt::format("y{}", k), k);
    if (result.alias == kNone) continue;
    op.mutable_output_desc(k)->set_reuse_input(true);
    op.mutable_output_desc(k)->set_reuse_input_index(result.alias);
  }
  if (!shares_a_name) return;
  PortNames inputs;
  for (std::size_t k = 0; k < node.operands.size(); ++k) inputs.emplace(input_name(k), k);
  LowerPortNames(inputs, kInputNames, *op.mutable_attr());
  LowerPortNames(outputs, kOutputNames, *op.mutable_attr());
}

void LowerPorts(const Graph& graph, NodeId id, ge_ir::OpDef& op) {
  const Node& node = graph.node(id);
  if (HasImpliedInput(node))
    LowerType(node.results.empty() ? TensorType() : node.results[0].type, *op.add_input_desc());
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    ge_ir::TensorDescriptor& desc = *op.add_input_desc();
    const Port source = graph.source({id, k});
    LowerType(source.connected() ? graph.node(source.node).results[source.index].type : TensorType(), desc);
    const Operand& operand = node.operands[k];
    if (operand.returns != kNone) AddAttr(*desc.mutable_attr(), kParentIndex).set_i(operand.returns);
    if (operand.special_size) AddAttr(*desc.mutable_attr(), kSpecialInputSize).set_i(1);
  }
  for (const Result& result : node.results) {
    ge_ir::TensorDescriptor& desc = *op.add_output_desc();
    LowerType(result.type, desc);
    if (result.store.empty()) continue;
    const bool assigned = result.store_marker == StoreMarker::kAssignVarName;
    AddAttr(*desc.mutable_attr(), assigned ? kAssignVarName : attr::kRefVarSource).set_s(result.store);
  }
}

struct ValueLowerer {
  void operator()(bool value) const { out.set_b(value); }
  void operator()(std::int64_t value) const { out.set_i(value); }
  void operator()(const std::string& value) const { out.set_s(value); }
  void operator()(const std::vector<std::int64_t>& values) const {
    out.mutable_list()->mutable_i()->Add(values.begin(), values.end());
    out.mutable_list()->set_val_type(ge_ir::VT_LIST_INT);
  }
  ge_ir::AttrValue& out;
};

}  // namespace

const ge_ir::AttrValue* FindAttr(const AttrList& attrs, std::string_view key) {
  for (int k = attrs.size() - 1; k >= 0; --k) {
    if (attrs[k].key() == key) return &attrs[k].value();
  }
  return nullptr;
}

ge_ir::AttrValue& AddAttr(AttrList& attrs, std::string_view key) {
  ge_ir::Attr& attr = *attrs.Add();
  attr.set_key(std::string(key));
  return *attr.mutable_value();
}

Node LiftNode(const ge_ir::OpDef& op, bool in_root) {
  Node node = {.name = op.name(), .type = op.type()};
  node.operands.reserve(op.input_desc_size());
  for (const ge_ir::TensorDescriptor& desc : op.input_desc()) {
    const bool returned = !in_root && node.type == "NetOutput";
    node.operands.push_back({.returns = returned ? IndexAttr(desc.attr(), kParentIndex) : kNone,
                             .special_size = AttrOrEmpty(desc.attr(), kSpecialInputSize).i() > 0});
  }
  node.results.reserve(op.output_desc_size());
  for (const ge_ir::TensorDescriptor& desc : op.output_desc()) node.results.push_back(LiftResult(desc));
  LiftSharedNames(op.attr(), node);
  if (IsDataType(node.type)) node.index = IndexAttr(op.attr(), in_root ? kIndex : kParentIndex);
  node.clobbers = AttrOrEmpty(op.attr(), kInputMutable).b();
  node.pinned =
      AttrOrEmpty(op.attr(), kCannotBeDeleted).b() || FindAttr(op.attr(), kNoConstantFolding) != nullptr;
  node.attributes = LiftAttributes(op.attr(), attr::kOfNodes);
  return node;
}

Attributes LiftAttributes(const AttrList& attrs, std::span<const std::string_view> keys) {
  Attributes lifted;
  for (const ge_ir::Attr& attr : attrs) {
    if (std::ranges::find(keys, attr.key()) == keys.end()) continue;
    const ge_ir::AttrValue& value = attr.value();
    if (value.has_b()) lifted.Set(attr.key(), value.b());
    if (value.has_i()) lifted.Set(attr.key(), value.i());
    if (value.has_s()) lifted.Set(attr.key(), value.s());
    if (value.has_list())
      lifted.Set(attr.key(), std::vector(value.list().i().begin(), value.list().i().end()));
  }
  return lifted;
}

std::optional<Options> LiftOptions(const AttrList& attrs) {
  std::optional<Options> options;
  for (const std::string_view level : kOptionLevels) {
    const ge_ir::AttrValue* recorded = FindAttr(attrs, level);
    if (recorded == nullptr) continue;
    if (!options) options.emplace();
    const AttrList& entries = recorded->func().attr();
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      options->emplace(entry->key(), entry->value().s());
    }
  }
  return options;
}

bool HasUnliftedAttributes(const ge_ir::OpDef& op) {
  static constexpr std::array kMarkers = {kIndex,           kParentIndex,       kInputMutable,
                                          kCannotBeDeleted, kNoConstantFolding, kRankAttribute};
  return std::ranges::any_of(op.attr(), [](const ge_ir::Attr& attr) {
    const std::string_view key = attr.key();
    return !key.starts_with(kInputNames) && !key.starts_with(kOutputNames) &&
           std::ranges::count(kMarkers, key) + std::ranges::count(attr::kOfNodes, key) == 0;
  });
}

void LowerNode(const Graph& graph, NodeId id, ge_ir::OpDef& op) {
  const Node& node = graph.node(id);
  AttrList& attrs = *op.mutable_attr();
  op.set_name(node.name);
  op.set_type(node.type);
  if (node.index != kNone) AddAttr(attrs, kIndex).set_i(node.index);
  if (node.index != kNone && graph.body_of(id) != kRoot) AddAttr(attrs, kParentIndex).set_i(node.index);
  if (node.clobbers) AddAttr(attrs, kInputMutable).set_b(true);
  if (node.pinned) AddAttr(attrs, kCannotBeDeleted).set_b(true);
  LowerAttributes(node.attributes, attrs);
  LowerPorts(graph, id, op);
  LowerAliases(node, op);
}

void LowerAttributes(const Attributes& attributes, AttrList& attrs) {
  for (const auto& [key, value] : attributes.entries()) std::visit(ValueLowerer{AddAttr(attrs, key)}, value);
}

void LowerOptions(const Options& options, AttrList& attrs) {
  ge_ir::NamedAttrs& level = *AddAttr(attrs, kOptionLevels[0]).mutable_func();
  level.set_name(std::string(kOptionLevels[0]));
  for (const auto& [key, value] : options) AddAttr(*level.mutable_attr(), key).set_s(value);
}

bool HoldsOptions(const ge_ir::Attr& attr) { return std::ranges::count(kOptionLevels, attr.key()) > 0; }

std::optional<ge_ir::DataType> LowerDataType(std::string_view dtype) {
  ge_ir::DataType type = ge_ir::DT_UNDEFINED;
  if (dtype.empty()) return type;
  std::string name = "DT_";
  for (const unsigned char c : dtype) name += static_cast<char>(std::toupper(c));
  return ge_ir::DataType_Parse(name, &type) ? std::optional(type) : std::nullopt;
}

bool HasImpliedInput(const Node& node) { return node.operands.empty() && IsDataType(node.type); }

std::string DefaultGraphName(const Node* wrapper, std::size_t position) {
  return wrapper == nullptr ? "main" : fmt::format("{}_body{}", wrapper->name, position);
}

std::optional<Endpoint> ParseEndpoint(std::string_view entry) {
  const std::size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Endpoint endpoint = {entry.substr(0, colon)};
  const auto [end, error] = std::from_chars(entry.begin() + colon + 1, entry.end(), endpoint.port);
  return error == std::errc() && end == entry.end() ? std::optional(endpoint) : std::nullopt;
}

}  // namespace copyproof::formats
