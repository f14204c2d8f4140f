#include "verifier/prover/structure.h"

#include "verifier/prover/order.h"

namespace copyproof::prover {

Counterexample Gone(const Graph& graph, NodeId copy) {
  return {.obligation = Obligation::kProtected, .copy = graph.node(copy).name, .at = {graph.node(copy).name}};
}

std::optional<Counterexample> BreaksStructure(const Graph& before, const Graph& after,
                                              const Matching& matching) {
  std::vector<NodeId> ordered = matching.in_after;
  for (const NodeId id : before.Nodes()) {
    const Role role = before.role(id);
    if (role == Role::kCopy && before.node(id).pinned && matching.in_after[id] == kNone)
      return Gone(before, id);
    if (role == Role::kCopy || role == Role::kNoOp) ordered[id] = kNone;
  }
  const Order old_order(before, Nesting(before), Order::Scope::kEachBody);
  Order new_order(after, Nesting(after), Order::Scope::kEachBody);
  const std::vector<EventEdge> lost = old_order.LostIn(new_order, ordered);
  if (lost.empty()) return std::nullopt;
  return Counterexample{.obligation = Obligation::kOrder,
                        .at = {after.node(new_order.node(lost.front().to)).name},
                        .other = after.node(new_order.node(lost.front().from)).name};
}

}  // namespace copyproof::prover
