#include "verifier/prover/analysis/structure.h"

#include <algorithm>
#include <functional>
#include <set>

#include "verifier/prover/analysis/aliasing.h"
#include "verifier/prover/analysis/order.h"

namespace copyproof::prover {
namespace {

bool IsPinned(const Graph& graph, NodeId id) { return IsCopy(graph.role(id)) && graph.node(id).pinned; }

using Wanted = std::function<bool(NodeId)>;

// The results whose contents reach `use` with no operator in between, up to the nearest `wanted` copies.
std::set<Port> PortsAbove(const Graph& graph, Use use, const Wanted& wanted) {
  std::set<Port> seen;
  for (std::vector<Use> pending = {use}; !pending.empty();) {
    const Port port = graph.source(pending.back());
    pending.pop_back();
    if (!port.connected() || graph.role(port.node) == Role::kOperator || !seen.insert(port).second) continue;
    if (graph.role(port.node) != Role::kCopy) {
      ForEachAliasedUse(graph, port, [&](Use above) { pending.push_back(above); });
    } else if (!wanted || !wanted(port.node)) {
      pending.push_back({port.node, port.index});
    }
  }
  return seen;
}

struct Bypass {
  Use use;
  NodeId copy;
};

// An operand that comes through a `wanted` copy in `graph`, and not in `other`. One that keeps its source
// keeps all that is above that source, so only rewired ones are looked at. With `m = TensorMove(f) pinned; v
// = Reshape(m)`, both `Relu(f)` for `Relu(v)` and `Reshape(f)` go round `m`.
std::optional<Bypass> FindBypass(const Graph& graph, const Graph& other, const std::vector<NodeId>& twins,
                                 const Wanted& wanted) {
  const std::vector<NodeId> nodes = graph.Nodes();
  if (std::ranges::none_of(nodes, wanted)) return std::nullopt;
  const auto twin_of = [&](Port port) {
    return port.connected() ? Port{twins[port.node], port.index} : port;
  };
  for (const NodeId id : nodes) {
    const NodeId twin = twins[id];
    if (twin == kNone || graph.lasting_of(id) != kNone) continue;
    for (std::uint32_t k = 0; k < std::min(graph.operand_count(id), other.operand_count(twin)); ++k) {
      const Port source = other.source({twin, k});
      if (source.connected() && twin_of(graph.source({id, k})) == source) continue;
      for (const Port above : PortsAbove(graph, {id, k}, wanted)) {
        if (wanted(above.node) && !PortsAbove(other, {twin, k}, nullptr).contains(twin_of(above)))
          return Bypass{{id, k}, above.node};
      }
    }
  }
  return std::nullopt;
}

std::optional<Counterexample> BreaksKeptCopy(const Graph& before, const Graph& after,
                                             const Matching& matching, const std::set<Obligation>& waived) {
  for (const NodeId id : before.Nodes()) {
    std::optional<Counterexample> broken = MustStay(before, id, waived);
    if (!broken) continue;
    const NodeId twin = matching.in_after[id];
    if (twin == kNone) return broken;
    const bool unpinned = broken->obligation == Obligation::kProtected && !IsPinned(after, twin);
    if (!unpinned && (!before.converts(id) || after.converts(twin) || waived.contains(Obligation::kLayout)))
      continue;
    broken->obligation = unpinned ? Obligation::kProtected : Obligation::kLayout;
    broken->other = broken->at.node;
    return broken;
  }
  const auto bypass = FindBypass(before, after, matching.in_after,
                                 [&](NodeId id) { return MustStay(before, id, waived).has_value(); });
  if (!bypass) return std::nullopt;
  Counterexample broken = *MustStay(before, bypass->copy, waived);
  broken.other = before.node(bypass->use.node).name;
  broken.other_port = bypass->use.index;
  return broken;
}

}  // namespace

std::optional<Counterexample> MustStay(const Graph& graph, NodeId copy, const std::set<Obligation>& waived) {
  const bool pinned = IsPinned(graph, copy) && !waived.contains(Obligation::kProtected);
  if (!pinned && (!graph.converts(copy) || waived.contains(Obligation::kLayout))) return std::nullopt;
  const std::string& name = graph.node(copy).name;
  return Counterexample{
      .obligation = pinned ? Obligation::kProtected : Obligation::kLayout, .copy = name, .at = {name}};
}

NodeId NewConversion(const Graph& before, const Graph& after, const Matching& matching) {
  for (const NodeId id : after.Nodes()) {
    if (after.converts(id) && (matching.in_before[id] == kNone || !before.converts(matching.in_before[id])))
      return id;
  }
  const auto bypass =
      FindBypass(after, before, matching.in_before, [&](NodeId id) { return after.converts(id); });
  return bypass ? bypass->copy : kNone;
}

std::optional<Counterexample> BreaksStructure(const Graph& before, const Graph& after,
                                              const Matching& matching, const std::set<Obligation>& waived) {
  if (auto broken = BreaksKeptCopy(before, after, matching, waived)) return broken;
  if (waived.contains(Obligation::kOrder)) return std::nullopt;
  std::vector<NodeId> ordered = matching.in_after;
  for (const NodeId id : before.Nodes()) {
    if (IsCopy(before.role(id)) || before.role(id) == Role::kNoOp) ordered[id] = kNone;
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
