#include "reference/rules.h"

#include <fmt/format.h>

#include "graph/traversal.h"

namespace copyproof {

Deletion Rules::Plan(const Graph& graph, const Decision& decision) {
  Deletion deletion = PlanDeletion(graph, decision.copy);
  deletion.edges.insert(deletion.edges.end(), decision.added_edges.begin(), decision.added_edges.end());
  return deletion;
}

std::string Quote(const Graph& graph, Port port) {
  const std::string& name = graph.node(port.node).name;
  return port.index == 0 ? fmt::format("'{}'", name) : fmt::format("'{}:{}'", name, port.index);
}

bool IsTensorMove(const Graph& graph, NodeId id) {
  return graph.contains(id) && graph.role(id) == Role::kCopy && graph.node(id).type == kTensorMove;
}

void OfferUntilNothingChanges(std::vector<NodeId> copies, const Rules::Offer& offer,
                              const std::function<void()>& between_rounds) {
  while (true) {
    std::vector<NodeId> staying;
    for (const NodeId copy : copies) {
      if (!offer(copy)) staying.push_back(copy);
    }
    if (staying.empty() || staying.size() == copies.size()) return;
    copies = std::move(staying);
    if (between_rounds) between_rounds();
  }
}

std::vector<NodeId> TensorMovesInOrder(const Graph& graph) {
  std::vector<NodeId> copies = TopologicalOrder(graph);
  std::erase_if(copies, [&](NodeId id) { return !IsTensorMove(graph, id); });
  return copies;
}

std::optional<Objection> ModelObjection(const Graph& graph, const SymbolTable& symbols, NodeId copy) {
  if (graph.converts(copy)) {
    return Objection{"converts", "it changes the element type, the format, the strides or the memory space"};
  }
  if (graph.result_count(copy) != 1) return Objection{"several-tensors", "it copies more than one tensor"};
  const Port source = graph.source({copy, 0});
  if (!source.connected()) return Objection{"unconnected", "its operand is not connected"};
  const Port copied = graph.source({copy, graph.copied_operand({copy, 0})});
  if (!copied.connected()) return Objection{"unconnected", "the tensor that it writes back is not connected"};
  if (symbols.MayBeUnconnected(source) || symbols.MayBeUnconnected(copied)) {
    return Objection{"unconnected", "its source can be the buffer of an operand that is not connected"};
  }
  if (const std::string* cause = symbols.Approximation(copy)) {
    return Objection{"beyond-model", "its buffers are beyond the memory model: " + *cause};
  }
  return std::nullopt;
}

}  // namespace copyproof
