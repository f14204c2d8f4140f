#include "graph/formats/ge/doubts.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/ge/port_names.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

using ge_ir::AttrValue;

struct MarkerType {
  std::string_view key;
  AttrValue::ValueCase type;
  std::string_view field;
};
constexpr auto kMarkerTypes = std::to_array<MarkerType>({
    {marker::kInputMutable, AttrValue::kB, "b"},
    {marker::kCannotBeDeleted, AttrValue::kB, "b"},
    {marker::kReuseInput, AttrValue::kB, "b"},
    {marker::kReuseInputIndex, AttrValue::kI, "i"},
    {marker::kAssignVarName, AttrValue::kS, "s"},
    {marker::kWrites, AttrValue::kB, "b"},
    {marker::kConverts, AttrValue::kB, "b"},
    {marker::kRebinds, AttrValue::kB, "b"},
    {marker::kKeepsType, AttrValue::kB, "b"},
    {marker::kOffset, AttrValue::kI, "i"},
    {marker::kStrides, AttrValue::kList, "list"},
    {attr::kReference, AttrValue::kB, "b"},
    {attr::kRefVarSource, AttrValue::kS, "s"},
    {attr::kOutputReuseInput, AttrValue::kB, "b"},
    {attr::kOriginalType, AttrValue::kS, "s"},
});

// GE passes over such a marker, but whoever wrote it meant something by it.
void DoubtWrongTypes(const AttrList& attrs, Node& node) {
  for (const ge_ir::Attr& attr : attrs) {
    const AttrValue::ValueCase type = attr.value().value_case();
    if (type == AttrValue::VALUE_NOT_SET) continue;
    const auto* known = std::ranges::find(kMarkerTypes, attr.key(), &MarkerType::key);
    if (known == kMarkerTypes.end() && attr.key().starts_with("_copyproof_"))
      Doubt(node, fmt::format("has the attribute {}, which this version does not know", attr.key()));
    const bool wrong = known != kMarkerTypes.end() ? type != known->type
                                                   : type != AttrValue::kList && HoldsPortNames(attr.key());
    if (!wrong) continue;
    Doubt(node, fmt::format("has a value of the wrong type in {}; give it as '{}'", attr.key(),
                            known != kMarkerTypes.end() ? known->field : "list"));
  }
}

// As the node's `ref_var_src_var_name`, the name puts the variable beyond the model too.
void DoubtStore(const std::string& variable, std::string_view clause, Node& node) {
  if (variable.empty() || std::ranges::count(node.results, variable, &Result::store) > 0) return;
  Doubt(node, fmt::format("{} '{}'; keep one name, in the result's descriptor", clause, variable));
  if (node.attributes.Find(attr::kRefVarSource) == nullptr)
    node.attributes.Set(attr::kRefVarSource, variable);
}

void DoubtMisplacedMarkers(const ge_ir::OpDef& op, Node& node) {
  DoubtStore(AttrOrEmpty(op.attr(), marker::kAssignVarName).s(), "does not say which result it stores into",
             node);
  if (!node.part && FindAttr(op.attr(), marker::kStrides) != nullptr)
    Doubt(node, fmt::format("has strides and no offset; add {}", marker::kOffset));
  if (AttrOrEmpty(op.attr(), marker::kReuseInput).b())
    Doubt(node, "has reuse_input as an attribute of its own; move that to the result's descriptor");
  for (const ge_ir::TensorDescriptor& desc : op.input_desc()) {
    DoubtWrongTypes(desc.attr(), node);
    if (AttrOrEmpty(desc.attr(), marker::kInputMutable).b())
      Doubt(node, "has _input_mutable in an operand's descriptor; move that to the node");
  }
  for (int k = 0; k < op.output_desc_size(); ++k) {
    const AttrList& attrs = op.output_desc(k).attr();
    DoubtWrongTypes(attrs, node);
    const std::string& assigned = AttrOrEmpty(attrs, marker::kAssignVarName).s();
    if (assigned != node.results[k].store)
      DoubtStore(assigned, "stores a result into a second variable,", node);
  }
}

// Another task does the filling, at some time before the op. That is harmless in a buffer that is the op's
// own, which an elementwise operator's result need not be.
void DoubtZeroFilling(const ge_ir::OpDef& op, const OperatorTable& operators, Node& node) {
  constexpr std::string_view kAdvice = "use a dump from before GE marks atomic operators";
  if (AttrOrEmpty(op.attr(), "atomic_input_index").list().i_size() > 0)
    Doubt(node, fmt::format("has an operand filled with zeros (atomic_input_index); {}", kAdvice));
  for (const std::int64_t k : AttrOrEmpty(op.attr(), "atomic_output_index").list().i()) {
    if (k < 0 || k >= std::ssize(node.results)) continue;
    const OperatorEffect* effect = operators.EffectOf(node);
    if (node.results[k].alias != kNone || !node.results[k].store.empty() ||
        (effect != nullptr && (effect->elementwise || !effect->writes.empty()))) {
      Doubt(node,
            fmt::format("has a result that may share a buffer filled with zeros (atomic_output_index); {}",
                        kAdvice));
    }
  }
}

void DoubtBodies(const ge_ir::OpDef& op, Node& node) {
  const auto unnamed = std::ranges::count(op.subgraph_name(), "");
  if (unnamed > 0 && unnamed < op.subgraph_name_size())
    Doubt(node, "has an empty subgraph_name among its bodies; give each body a graph");
  for (const ge_ir::Attr& attr : op.attr()) {
    if (attr.value().has_g() || attr.value().list().g_size() > 0)
      Doubt(node, fmt::format("holds a graph in its attribute '{}'; name it in subgraph_name", attr.key()));
  }
}

}  // namespace

void Doubt(Node& node, std::string clause) {
  if (node.attributes.Get<std::string>(attr::kBeyondModel) == nullptr)
    node.attributes.Set(attr::kBeyondModel, std::move(clause));
}

void Doubt(Graph& graph, NodeId id, std::string clause) {
  Node node = graph.node(id);
  Doubt(node, std::move(clause));
  graph.ReplaceNode(id, std::move(node));
}

void DoubtWhatWasNotLifted(const ge_ir::OpDef& op, bool in_root, const OperatorTable& operators, Node& node) {
  DoubtWrongTypes(op.attr(), node);
  DoubtMisplacedMarkers(op, node);
  DoubtZeroFilling(op, operators, node);
  DoubtBodies(op, node);
  if (!in_root && FindAttr(op.attr(), marker::kParentIndex) != nullptr && !IsDataType(node.type) &&
      node.type != "NetOutput" && !node.operands.empty()) {
    Doubt(
        node,
        "has _parent_node_index and is no Data, so GE takes each result for an operand's buffer; remove the "
        "attribute if that is not meant");
  }
}

}  // namespace copyproof::formats
