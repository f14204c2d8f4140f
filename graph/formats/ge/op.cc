#include "graph/formats/ge/op.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/ge/copy_types.h"
#include "graph/formats/ge/digests.h"
#include "graph/formats/ge/doubts.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/port_names.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

// The first that has an option wins.
constexpr auto kOptionLevels =
    std::to_array<std::string_view>({"GraphOptions", "SessionOptions", "GlobalOptions"});

std::uint32_t IndexAttr(const AttrList& attrs, std::string_view key) {
  const ge_ir::AttrValue* value = FindAttr(attrs, key);
  if (value == nullptr) return kNone;
  if (!value->has_i()) throw BadInput(fmt::format("attribute {} is not a whole number", key));
  return CheckedIndex(value->i(), key);
}

Result LiftResult(const ge_ir::TensorDescriptor& desc) {
  Result result = {.type = LiftType(desc)};
  // An attribute wins over the field of its name.
  const ge_ir::AttrValue* reuses = FindAttr(desc.attr(), marker::kReuseInput);
  const ge_ir::AttrValue* reused = FindAttr(desc.attr(), marker::kReuseInputIndex);
  if (reuses != nullptr ? reuses->b() : desc.reuse_input()) {
    result.alias =
        CheckedIndex(reused != nullptr ? reused->i() : desc.reuse_input_index(), marker::kReuseInputIndex);
    result.alias_marker = AliasMarker::kReuseInput;
  }
  result.store = AttrOrEmpty(desc.attr(), attr::kRefVarSource).s();
  if (result.store.empty()) {
    result.store = AttrOrEmpty(desc.attr(), marker::kAssignVarName).s();
  } else {
    result.store_marker = StoreMarker::kRefVarSrcVarName;
  }
  return result;
}

Description::Port DescribePort(const ge_ir::TensorDescriptor& desc, TensorType type) {
  const bool has_format = type.IsStated() && !desc.layout().ends_with("RESERVED");
  return {.type = std::move(type), .format = has_format ? desc.layout() : std::string()};
}

std::shared_ptr<const Description> Describe(const ge_ir::OpDef& op, const Node& node,
                                            const PortNames& names) {
  auto description = std::make_shared<Description>();
  description->operands.reserve(node.operands.size());
  for (int k = 0; k < std::ssize(node.operands); ++k)
    description->operands.push_back(DescribePort(op.input_desc(k), LiftType(op.input_desc(k))));
  description->results.reserve(node.results.size());
  for (int k = 0; k < std::ssize(node.results); ++k)
    description->results.push_back(DescribePort(op.output_desc(k), node.results[k].type));
  names.Describe(*description);
  DigestAttributes(op, *description);
  return description;
}

void DropImpliedInput(const ge_ir::OpDef& op, Node& node) {
  const auto aliases = [](const Result& result) { return result.alias != kNone; };
  if (node.operands.size() == 1 && node.operands[0] == Operand() &&
      std::ranges::none_of(node.results, aliases) && std::ranges::none_of(op.input(), IsDataEdge)) {
    node.operands.clear();
  }
}

void LiftFxName(const ge_ir::OpDef& op, Node& node) {
  for (const ge_ir::TensorDescriptor& desc : op.output_desc()) {
    const std::string& name = AttrOrEmpty(desc.attr(), attr::kFxTensorName).s();
    if (!name.empty() && node.attributes.Find(attr::kFxTensorName) == nullptr)
      node.attributes.Set(attr::kFxTensorName, name);
  }
}

void LowerType(const TensorType& type, const Description::Port* described, ge_ir::TensorDescriptor& desc) {
  desc.set_dtype(LowerDataType(type.dtype).value_or(ge_ir::DT_UNDEFINED));
  if (type.shape) desc.mutable_shape()->mutable_dim()->Add(type.shape->begin(), type.shape->end());
  desc.set_layout(described == nullptr || described->format.empty() ? "ND" : described->format);
}

// A descriptor must state nothing that the graph does not. A copy converts by its marker alone, whatever the
// types around it. And in `x = F() -> float[4]; m = TensorMove(x) -> float[2]; G(m)`, G has neither shape.
TensorType OperandType(const Graph& graph, Use use) {
  const Node& node = graph.node(use.node);
  if (!node.converts && IsCopy(node, graph.operators())) return node.results[use.index].type;
  if (const Description::Port* own = node.description.operand(use.index);
      own != nullptr && own->type.IsStated())
    return own->type;
  Port port = graph.source(use);
  if (!port.connected()) return {};
  const TensorType& type = graph.node(port.node).results[port.index].type;
  for (int copies = 1; type.IsStated() && IsCopy(graph.node(port.node), graph.operators()); ++copies) {
    port = graph.source({port.node, port.index});
    if (!port.connected()) break;
    const TensorType& earlier = graph.node(port.node).results[port.index].type;
    if (copies == kLongestChain || (earlier.IsStated() && earlier != type)) return {.dtype = type.dtype};
  }
  return type;
}

bool WouldBeGivenAType(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (node.converts || !IsCopy(node, graph.operators())) return false;
  for (std::uint32_t k = 0; k < node.results.size(); ++k) {
    if (!node.results[k].type.IsStated() && TypeBehind(graph, {id, k}) != nullptr) return true;
  }
  return false;
}

void LowerPorts(const Graph& graph, NodeId id, ge_ir::OpDef& op) {
  const Node& node = graph.node(id);
  if (HasImpliedInput(node)) {
    LowerType(node.results.empty() ? TensorType() : node.results[0].type, node.description.result(0),
              *op.add_input_desc());
  }
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    ge_ir::TensorDescriptor& desc = *op.add_input_desc();
    const bool like_result = !node.converts && IsCopy(node, graph.operators());
    LowerType(OperandType(graph, {id, k}),
              like_result ? node.description.result(k) : node.description.operand(k), desc);
    const Operand& operand = node.operands[k];
    if (operand.returns != kNone) AddAttr(*desc.mutable_attr(), marker::kParentIndex).set_i(operand.returns);
    if (operand.special_size) AddAttr(*desc.mutable_attr(), marker::kSpecialInputSize).set_i(1);
    if (operand.writes) AddAttr(*desc.mutable_attr(), marker::kWrites).set_b(true);
  }
  for (std::uint32_t k = 0; k < node.results.size(); ++k) {
    const Result& result = node.results[k];
    ge_ir::TensorDescriptor& desc = *op.add_output_desc();
    LowerType(result.type, node.description.result(k), desc);
    if (result.store.empty()) continue;
    const bool assigned = result.store_marker == StoreMarker::kAssignVarName;
    AddAttr(*desc.mutable_attr(), assigned ? marker::kAssignVarName : attr::kRefVarSource)
        .set_s(result.store);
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

TensorType LiftType(const ge_ir::TensorDescriptor& desc) {
  TensorType type;
  if (desc.dtype() != ge_ir::DT_UNDEFINED && ge_ir::DataType_IsValid(desc.dtype())) {
    type.dtype = ge_ir::DataType_Name(desc.dtype()).substr(std::string_view("DT_").size());
    for (char& c : type.dtype) c = static_cast<char>(std::tolower(c));
  }
  if (desc.has_shape()) type.shape.emplace(desc.shape().dim().begin(), desc.shape().dim().end());
  return type;
}

ge_ir::AttrValue& AddAttr(AttrList& attrs, std::string_view key) {
  ge_ir::Attr& attr = *attrs.Add();
  attr.set_key(std::string(key));
  return *attr.mutable_value();
}

Node LiftNode(const ge_ir::OpDef& op, bool in_root, const OperatorTable& operators) {
  Node node = {.name = op.name(), .type = op.type()};
  node.operands.reserve(op.input_desc_size());
  for (const ge_ir::TensorDescriptor& desc : op.input_desc()) {
    const bool returned = !in_root && node.type == "NetOutput";
    node.operands.push_back({.returns = returned ? IndexAttr(desc.attr(), marker::kParentIndex) : kNone,
                             .special_size = AttrOrEmpty(desc.attr(), marker::kSpecialInputSize).i() > 0,
                             .writes = AttrOrEmpty(desc.attr(), marker::kWrites).b()});
  }
  node.results.reserve(op.output_desc_size());
  for (const ge_ir::TensorDescriptor& desc : op.output_desc()) node.results.push_back(LiftResult(desc));
  node.attributes = LiftAttributes(op.attr(), attr::kOfNodes);
  LiftFxName(op, node);
  const PortNames names(op);
  names.LiftAliases(node);
  if (IsDataType(node.type)) {
    node.index = IndexAttr(op.attr(), in_root ? marker::kIndex : marker::kParentIndex);
    DropImpliedInput(op, node);
  }
  node.clobbers = AttrOrEmpty(op.attr(), marker::kInputMutable).b();
  node.pinned = AttrOrEmpty(op.attr(), marker::kCannotBeDeleted).b() ||
                FindAttr(op.attr(), marker::kNoConstantFolding) != nullptr;
  node.description.pointer = Describe(op, node, names);
  node.rebinds = AttrOrEmpty(op.attr(), marker::kRebinds).b();
  if (const ge_ir::AttrValue* offset = FindAttr(op.attr(), marker::kOffset)) {
    node.part = {offset->i() == -1 ? std::nullopt : std::optional(offset->i())};
    if (const ge_ir::AttrValue* strides = FindAttr(op.attr(), marker::kStrides))
      node.part->strides.emplace(strides->list().i().begin(), strides->list().i().end());
  }
  node.converts = AttrOrEmpty(op.attr(), marker::kConverts).b() ||
                  (PortsDiffer(op, node) && IsCopy(node, operators)) || AssignsAnotherFormat(node, operators);
  DoubtWhatWasNotLifted(op, in_root, operators, node);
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
      const bool read = entry->key() == kPairOption || entry->key() == kDonateOption;
      if (read && !entry->value().has_s() && entry->value().ByteSizeLong() > 0)
        throw BadInput(fmt::format("option {} is not a string", entry->key()));
      options->emplace(entry->key(), entry->value().s());
    }
  }
  return options;
}

bool HasUnliftedAttributes(const ge_ir::OpDef& op) {
  static constexpr std::array kMarkers = {marker::kIndex,
                                          marker::kParentIndex,
                                          marker::kInputMutable,
                                          marker::kCannotBeDeleted,
                                          marker::kNoConstantFolding,
                                          marker::kConverts,
                                          marker::kRebinds,
                                          marker::kOffset,
                                          marker::kStrides,
                                          marker::kKeepsType,
                                          kRankAttribute};
  return std::ranges::any_of(op.attr(), [](const ge_ir::Attr& attr) {
    const std::string_view key = attr.key();
    return !HoldsPortNames(key) &&
           std::ranges::count(kMarkers, key) + std::ranges::count(attr::kOfNodes, key) == 0;
  });
}

void LowerNode(const Graph& graph, NodeId id, ge_ir::OpDef& op) {
  const Node& node = graph.node(id);
  AttrList& attrs = *op.mutable_attr();
  op.set_name(node.name);
  op.set_type(node.type);
  if (node.index != kNone) AddAttr(attrs, marker::kIndex).set_i(node.index);
  if (node.index != kNone && graph.body_of(id) != kRoot)
    AddAttr(attrs, marker::kParentIndex).set_i(node.index);
  if (node.clobbers) AddAttr(attrs, marker::kInputMutable).set_b(true);
  if (node.pinned) AddAttr(attrs, marker::kCannotBeDeleted).set_b(true);
  if (node.converts) AddAttr(attrs, marker::kConverts).set_b(true);
  if (node.rebinds) AddAttr(attrs, marker::kRebinds).set_b(true);
  if (node.part) AddAttr(attrs, marker::kOffset).set_i(node.part->offset.value_or(-1));
  if (node.part && node.part->strides) ValueLowerer{AddAttr(attrs, marker::kStrides)}(*node.part->strides);
  if (WouldBeGivenAType(graph, id)) AddAttr(attrs, marker::kKeepsType).set_b(true);
  LowerAttributes(node.attributes, attrs);
  LowerPorts(graph, id, op);
  LowerPortNames(node, op);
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

bool IsDataEdge(std::string_view entry) {
  const std::optional<Endpoint> from = ParseEndpoint(entry);
  return from && from->port >= 0;
}

}  // namespace copyproof::formats
