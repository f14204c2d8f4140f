#include "reference/ge/access.h"

#include <algorithm>
#include <set>
#include <string>

#include "graph/attribute_names.h"
#include "reference/layout/ge_types.h"

namespace copyproof::ge {
namespace {

OperandClass Join(OperandClass a, OperandClass b) {
  if (a == OperandClass::kReadOnly) return b;
  return b == OperandClass::kReadOnly || a == b ? a : OperandClass::kInvalid;
}

bool SharesName(const Result& result) {
  return result.alias != kNone && result.alias_marker == AliasMarker::kSharedName;
}

bool IsFrameworkRefSwitch(const Node& node) {
  const auto* type = node.attributes.Get<std::string>(attr::kOriginalType);
  return node.type == "FrameworkOp" && type != nullptr && *type == "RefSwitch";
}

}  // namespace

bool MayMeet(ResultClass result, OperandClass operand) {
  if (result == ResultClass::kInvalid || operand == OperandClass::kInvalid) return false;
  if (operand == OperandClass::kScope) return result == ResultClass::kSoftRead;
  return operand == OperandClass::kReadOnly || result != ResultClass::kConst;
}

AccessClasses::AccessClasses(const Graph& graph) : graph_(graph) {
  // Inner bodies have the higher ids. Once GE gives up, whatever it has not reached stays invalid.
  bool going = true;
  for (BodyId body = graph.body_limit() - 1; body != kRoot; --body) {
    const NodeId wrapper = graph.body(body).wrapper;
    if (!graph.contains(wrapper) || IsWhile(graph, wrapper)) continue;
    going = going && Remember(body);
    if (going) continue;
    for (const NodeId data : graph.parameters(body)) {
      bound_operands_[{wrapper, graph.node(data).index}] = OperandClass::kInvalid;
    }
  }
}

// False where GE gives up: at two Data for one operand.
bool AccessClasses::Remember(BodyId body) {
  std::set<std::uint32_t> bound;
  for (const NodeId data : graph_.parameters(body)) {
    const std::uint32_t operand = graph_.node(data).index;
    if (!bound.insert(operand).second) return false;
    if (graph_.result_count(data) == 0) continue;
    OperandClass& joined = bound_operands_[{graph_.wrapper_of(data), operand}];
    for (const Use use : graph_.uses({data, 0})) joined = Join(joined, Of(use));
  }
  const NodeId output = graph_.return_node(body);
  for (std::uint32_t k = 0; output != kNone && k < graph_.operand_count(output); ++k) {
    if (const Port source = graph_.source({output, k}); source.connected())
      returned_[{output, k}] = Of(source);
  }
  return true;
}

OperandClass AccessClasses::Of(Use use) const {
  const Node& node = graph_.node(use.node);
  if (IsWhile(graph_, use.node) || node.operands[use.index].special_size) return OperandClass::kScope;
  if (!IsWrapper(graph_.role(use.node))) return OfPlain(use);
  const auto found = bound_operands_.find({use.node, use.index});
  return found == bound_operands_.end() ? OperandClass::kReadOnly : found->second;
}

OperandClass AccessClasses::OfPlain(Use use) const {
  const Node& node = graph_.node(use.node);
  if (node.clobbers) return OperandClass::kScope;
  if (Is(graph_, use.node, Construct::kSlices)) return OperandClass::kReadOnly;
  const bool shares_name = std::ranges::any_of(
      node.results, [&](const Result& result) { return SharesName(result) && result.alias == use.index; });
  return shares_name || (use.index == 0 && IsFrameworkRefSwitch(node)) ? OperandClass::kWriteable
                                                                       : OperandClass::kReadOnly;
}

bool AccessClasses::IsWritable(Use use) const {
  const OperandClass access = Of(use);
  return access == OperandClass::kWriteable || access == OperandClass::kScope;
}

ResultClass AccessClasses::Of(Port port) const {
  if (IsWhile(graph_, port.node)) return ResultClass::kSoftRead;
  const auto bodies = graph_.bodies(port.node);
  if (bodies.empty()) return OfPlain(port);
  // By position, although the NetOutput's operand may become another result.
  const ResultClass inner = bodies.size() == 1 ? Returned(bodies[0], port.index) : ResultClass::kSoftRead;
  return inner != ResultClass::kWriteable && graph_.uses(port).size() > 1 ? ResultClass::kReadOnly : inner;
}

ResultClass AccessClasses::OfPlain(Port port) const {
  while (graph_.role(port.node) == Role::kParameter && !IsVariableLike(graph_, port.node)) {
    port = graph_.source({graph_.wrapper_of(port.node), graph_.node(port.node).index});
    if (!port.connected()) return ResultClass::kInvalid;
  }
  const Node& node = graph_.node(port.node);
  if (IsVariableLike(graph_, port.node) || IsDataLike(graph_, port.node) ||
      SharesName(node.results[port.index]) || IsFrameworkRefSwitch(node)) {
    return ResultClass::kWriteable;
  }
  if (IsConstLike(graph_, port.node)) return ResultClass::kConst;
  return graph_.uses(port).size() > 1 ? ResultClass::kReadOnly : ResultClass::kSoftRead;
}

ResultClass AccessClasses::Returned(BodyId body, std::uint32_t position) const {
  const auto found = returned_.find({graph_.return_node(body), position});
  return found == returned_.end() ? ResultClass::kInvalid : found->second;
}

bool AccessClasses::NeedsIdentity(NodeId wrapper, std::uint32_t position) const {
  if (graph_.node(wrapper).type == "PartitionedCall") return false;
  const auto bodies = graph_.bodies(wrapper);
  const auto returns_shared = [&](BodyId body) { return Returned(body, position) == ResultClass::kReadOnly; };
  if (std::ranges::any_of(bodies, returns_shared)) return true;
  if (position >= graph_.result_count(wrapper)) return false;
  const auto uses = graph_.uses({wrapper, position});
  return std::any_of(uses.begin(), uses.end(), [&](Use use) {
    return IsWrapper(graph_.role(use.node)) || OfPlain(use) != OperandClass::kReadOnly;
  });
}

bool AccessClasses::SetUpInsertsCopy() const {
  return std::ranges::any_of(returned_, [&](const auto& entry) {
    const auto& [use, access] = entry;
    return access == ResultClass::kWriteable && NeedsIdentity(graph_.wrapper_of(use.node), use.index);
  });
}

}  // namespace copyproof::ge
