#include "verifier/prover/analysis/structure.h"

#include <set>

#include "verifier/prover/analysis/aliasing.h"
#include "verifier/prover/analysis/order.h"

namespace copyproof::prover {
namespace {

bool IsPinned(const Graph& graph, NodeId id) {
  return graph.role(id) == Role::kCopy && graph.node(id).pinned;
}

// The results of copies that must stay, among those whose contents reach `use` with no operator in between.
std::set<Port> KeptCopiesAbove(const Graph& graph, Use use, bool nearest_only) {
  std::set<Port> kept;
  std::set<Port> seen;
  for (std::vector<Use> pending = {use}; !pending.empty();) {
    const Port port = graph.source(pending.back());
    pending.pop_back();
    if (!port.connected() || graph.role(port.node) == Role::kOperator || !seen.insert(port).second) continue;
    const bool stays = IsPinned(graph, port.node) || graph.converts(port.node);
    if (stays) kept.insert(port);
    if (graph.role(port.node) != Role::kCopy) {
      ForEachAliasedUse(graph, port, [&](Use above) { pending.push_back(above); });
    } else if (!stays || !nearest_only) {
      pending.push_back({port.node, port.index});
    }
  }
  return kept;
}

// An operand that keeps its source keeps all that is above that source, so only rewired ones are looked at.
// With `m = TensorMove(f) pinned; v = Reshape(m)`, both `Relu(f)` for `Relu(v)` and `Reshape(f)` go round
// `m`.
std::optional<Counterexample> GoesRound(const Graph& before, const Graph& after, const Matching& matching) {
  const auto twin_of = [&](Port port) {
    return port.connected() ? Port{matching.in_after[port.node], port.index} : port;
  };
  for (const NodeId id : before.Nodes()) {
    const NodeId twin = matching.in_after[id];
    if (twin == kNone || before.lasting_of(id) != kNone) continue;
    for (std::uint32_t k = 0; k < std::min(before.operand_count(id), after.operand_count(twin)); ++k) {
      const Port source = after.source({twin, k});
      if (source.connected() && twin_of(before.source({id, k})) == source) continue;
      for (const Port kept : KeptCopiesAbove(before, {id, k}, true)) {
        if (KeptCopiesAbove(after, {twin, k}, false).contains(twin_of(kept))) continue;
        Counterexample broken = *MustStay(before, kept.node);
        broken.other = before.node(id).name;
        broken.other_port = k;
        return broken;
      }
    }
  }
  return std::nullopt;
}

std::optional<Counterexample> BreaksKeptCopy(const Graph& before, const Graph& after,
                                             const Matching& matching) {
  bool any = false;
  for (const NodeId id : before.Nodes()) {
    std::optional<Counterexample> broken = MustStay(before, id);
    if (!broken) continue;
    any = true;
    const NodeId twin = matching.in_after[id];
    if (twin == kNone) return broken;
    const bool unpinned = IsPinned(before, id) && !IsPinned(after, twin);
    if (!unpinned && (!before.converts(id) || after.converts(twin))) continue;
    broken->obligation = unpinned ? Obligation::kProtected : Obligation::kLayout;
    broken->other = broken->at.node;
    return broken;
  }
  return any ? GoesRound(before, after, matching) : std::nullopt;
}

}  // namespace

std::optional<Counterexample> MustStay(const Graph& graph, NodeId copy) {
  if (!IsPinned(graph, copy) && !graph.converts(copy)) return std::nullopt;
  const std::string& name = graph.node(copy).name;
  return Counterexample{.obligation = IsPinned(graph, copy) ? Obligation::kProtected : Obligation::kLayout,
                        .copy = name,
                        .at = {name}};
}

std::optional<Counterexample> BreaksStructure(const Graph& before, const Graph& after,
                                              const Matching& matching) {
  if (auto broken = BreaksKeptCopy(before, after, matching)) return broken;
  std::vector<NodeId> ordered = matching.in_after;
  for (const NodeId id : before.Nodes()) {
    if (before.role(id) == Role::kCopy || before.role(id) == Role::kNoOp) ordered[id] = kNone;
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
