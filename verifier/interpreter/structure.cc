#include "verifier/interpreter/structure.h"

#include <set>

#include "graph/traversal.h"
#include "verifier/interpreter/dag.h"
#include "verifier/interpreter/program.h"

namespace copyproof::interpreter {
namespace {

bool KeepsOrder(const Graph& graph, const Matching& matching, NodeId id) {
  return !IsCopy(graph.role(id)) && graph.role(id) != Role::kNoOp && matching.in_after[id] != kNone;
}

// The nodes that keep their order and reach `id` through no other such node.
std::vector<NodeId> NearestPredecessors(const Graph& graph, const Matching& matching, NodeId id,
                                        std::vector<NodeId>& visited_for) {
  std::vector<NodeId> nearest;
  std::vector<NodeId> open = {id};
  while (!open.empty()) {
    const NodeId at = open.back();
    open.pop_back();
    ForEachPredecessor(graph, at, [&](NodeId from) {
      if (IsBackEdge(graph, from, at) || std::exchange(visited_for[from], id) == id) return;
      (KeepsOrder(graph, matching, from) ? nearest : open).push_back(from);
    });
  }
  return nearest;
}

// The results of all the copies that an operand's contents come through, back to the last operator.
std::set<Port> CopiesOnTheWay(const Graph& graph, Use use) {
  std::set<Port> ports;
  for (std::vector<Use> open = {use}; !open.empty();) {
    const Port port = graph.source(open.back());
    open.pop_back();
    if (!port.connected() || !ports.insert(port).second) continue;
    if (graph.role(port.node) == Role::kCopy) {
      open.push_back({port.node, port.index});
    } else if (graph.role(port.node) != Role::kOperator) {
      AddUpstream(graph, port, open);
    }
  }
  std::erase_if(ports, [&](Port port) { return !IsCopy(graph.role(port.node)); });
  return ports;
}

bool Demands(Obligation obligation, const Graph& graph, NodeId id) {
  return obligation == Obligation::kLayout ? graph.converts(id)
                                           : IsCopy(graph.role(id)) && graph.node(id).pinned;
}

std::optional<Counterexample> FindLostCopy(Obligation obligation, const Graph& before, const Graph& after,
                                           const Matching& matching) {
  std::vector<NodeId> demanded = before.Nodes();
  std::erase_if(demanded, [&](NodeId id) { return !Demands(obligation, before, id); });
  for (const NodeId id : demanded) {
    const std::string& name = before.node(id).name;
    const NodeId twin = matching.in_after[id];
    if (twin == kNone || !Demands(obligation, after, twin))
      return Counterexample{.obligation = obligation, .at = {name}, .other = twin == kNone ? "" : name};
  }
  for (const NodeId id : demanded.empty() ? demanded : before.Nodes()) {
    const NodeId twin = matching.in_after[id];
    if (twin == kNone || before.lasting_of(id) != kNone) continue;
    for (std::uint32_t k = 0; k < before.operand_count(id); ++k) {
      const std::set<Port> now = CopiesOnTheWay(after, {twin, k});
      for (const Port port : CopiesOnTheWay(before, {id, k})) {
        if (!Demands(obligation, before, port.node) ||
            now.contains({matching.in_after[port.node], port.index}))
          continue;
        return Counterexample{.obligation = obligation,
                              .at = {before.node(port.node).name},
                              .other = before.node(id).name,
                              .other_port = k};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Counterexample> FindLostOrder(const Graph& before, const Graph& after,
                                            const Matching& matching) {
  const std::vector<NodeId> order = TopologicalOrder(after);
  std::vector<std::uint32_t> rank(after.node_limit());
  Dag dag;
  for (const NodeId id : order) {
    rank[id] = dag.size();
    dag.Open();
    ForEachPredecessor(after, id, [&](NodeId from) {
      if (!IsBackEdge(after, from, id)) dag.Add(rank[from]);
    });
  }
  AncestorSearch ancestors(dag);
  std::vector<NodeId> visited_for(before.node_limit(), kNone);
  for (const NodeId id : before.Nodes()) {
    if (!KeepsOrder(before, matching, id)) continue;
    std::vector<std::uint32_t> lost = NearestPredecessors(before, matching, id, visited_for);
    for (std::uint32_t& from : lost) from = rank[matching.in_after[from]];
    ancestors.DropAncestors(rank[matching.in_after[id]], lost);
    if (!lost.empty()) {
      return Counterexample{.obligation = Obligation::kOrder,
                            .at = {before.node(id).name},
                            .other = after.node(order[lost[0]]).name};
    }
  }
  return std::nullopt;
}

std::vector<Counterexample> FindLostCopies(const Graph& before, const Graph& after,
                                           const Matching& matching) {
  std::vector<Counterexample> stories;
  for (const Obligation obligation : {Obligation::kProtected, Obligation::kLayout}) {
    if (auto story = FindLostCopy(obligation, before, after, matching)) stories.push_back(*std::move(story));
  }
  return stories;
}

}  // namespace copyproof::interpreter
