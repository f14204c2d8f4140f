#include "graph/formats/ge/copy_types.h"

#include <algorithm>

#include "graph/attribute_names.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/ge/torchair.h"

namespace copyproof::formats {
namespace {

// The node's list wins over the descriptor. 0 is the default memory, which is the same as 2, HBM.
std::optional<std::int64_t> MemoryType(const std::vector<std::int64_t>* listed, int k,
                                       const ge_ir::TensorDescriptor& desc) {
  const bool in_list = listed != nullptr && k < std::ssize(*listed);
  const ge_ir::AttrValue& own = AttrOrEmpty(desc.attr(), marker::kMemoryType);
  if (!in_list && !own.has_i()) return std::nullopt;
  const std::int64_t type = in_list ? (*listed)[k] : own.i();
  return type == 0 ? 2 : type;
}

bool MemoryTypesDiffer(const ge_ir::OpDef& op, const Node& node, int k) {
  if (op.input_desc(k).attr().empty() && op.output_desc(k).attr().empty()) return false;  // `Finish` sees it.
  using List = std::vector<std::int64_t>;
  const auto from = MemoryType(node.attributes.Get<List>(attr::kInputMemoryType), k, op.input_desc(k));
  const auto to = MemoryType(node.attributes.Get<List>(attr::kOutputMemoryType), k, op.output_desc(k));
  return from && to && *from != *to;
}

bool FormatsDiffer(const Description::Port* a, const Description::Port* b) {
  return a != nullptr && b != nullptr && !a->format.empty() && !b->format.empty() && a->format != b->format;
}

}  // namespace

bool IsCopy(const Node& node, const OperatorTable& operators) {
  if (node.operands.empty() || node.operands.size() != node.results.size()) return false;
  const OperatorEffect* effect = operators.EffectOf(node);
  return effect != nullptr && effect->kind == OperatorKind::kCopy;
}

const TensorType* TypeBehind(const Graph& graph, Use use) {
  for (int steps = 0; steps < kLongestChain; ++steps) {
    const Port port = graph.source(use);
    if (!port.connected()) break;
    const Node& node = graph.node(port.node);
    const Result& result = node.results[port.index];
    if (result.type.IsStated()) return &result.type;
    if (IsCopy(node, graph.operators()) && !node.converts) {
      use = {port.node, port.index};
    } else if (result.alias < node.operands.size() && result.alias_marker == AliasMarker::kSharedName) {
      use = {port.node, result.alias};
    } else {
      break;
    }
  }
  return nullptr;
}

bool PortsDiffer(const ge_ir::OpDef& op, const Node& node) {
  for (int k = 0; k < std::min(op.input_desc_size(), op.output_desc_size()); ++k) {
    const Description::Port* from = node.description.operand(k);
    const Description::Port* to = node.description.result(k);
    if (from == nullptr || to == nullptr) break;
    if (FormatsDiffer(from, to) || KnownToDiffer(from->type, to->type) || MemoryTypesDiffer(op, node, k))
      return true;
  }
  return false;
}

bool AssignsAnotherFormat(const Node& node, const OperatorTable& operators) {
  if (!FormatsDiffer(node.description.operand(0), node.description.operand(1))) return false;
  const OperatorEffect* effect = operators.EffectOf(node);
  return effect != nullptr && effect->kind == OperatorKind::kAssign;
}

std::vector<UntypedCopy> UntypedCopies(const ge_ir::OpDef& op, const Node& node,
                                       const OperatorTable& operators) {
  if (node.converts || !IsCopy(node, operators) || AttrOrEmpty(op.attr(), marker::kKeepsType).b()) return {};
  std::vector<UntypedCopy> copies;
  for (int k = 0; k < op.output_desc_size(); ++k) {
    if (node.results[k].type.IsStated()) continue;
    std::optional<TensorType> by_torch = TypeOfMeta(op.output_desc(k));
    if (!by_torch) by_torch = TypeOfMeta(op.input_desc(k));
    copies.push_back({{kNone, static_cast<std::uint32_t>(k)}, std::move(by_torch)});
  }
  return copies;
}

// `_meta` comes last: it may describe a later view of the tensor, of the same size but another shape.
void InferTypes(const std::vector<UntypedCopy>& copies, Graph& graph) {
  for (auto copy = copies.begin(); copy != copies.end();) {
    const NodeId id = copy->result.node;
    std::optional<Node> typed;
    for (; copy != copies.end() && copy->result.node == id; ++copy) {
      const std::uint32_t k = copy->result.index;
      const TensorType* type = &graph.node(id).description.operand(k)->type;
      if (!type->IsStated()) type = TypeBehind(graph, {id, k});
      if (type == nullptr && copy->by_torch) type = &*copy->by_torch;
      if (type == nullptr) continue;
      if (!typed) typed = graph.node(id);
      typed->results[k].type = *type;
    }
    if (typed) graph.ReplaceNode(id, *std::move(typed));
  }
}

}  // namespace copyproof::formats
