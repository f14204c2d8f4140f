#include "verifier/interpreter/structure.h"

#include "graph/traversal.h"
#include "verifier/interpreter/dag.h"

namespace copyproof::interpreter {
namespace {

bool KeepsOrder(const Graph& graph, NodeId id) {
  return graph.role(id) != Role::kCopy && graph.role(id) != Role::kNoOp;
}

// The nodes that keep their order and reach `id` through copies and NoOps alone.
std::vector<NodeId> NearestPredecessors(const Graph& graph, NodeId id, std::vector<NodeId>& visited_for) {
  std::vector<NodeId> nearest;
  std::vector<NodeId> open = {id};
  while (!open.empty()) {
    const NodeId at = open.back();
    open.pop_back();
    ForEachPredecessor(graph, at, [&](NodeId from) {
      if (IsBackEdge(graph, from, at) || std::exchange(visited_for[from], id) == id) return;
      (KeepsOrder(graph, from) ? nearest : open).push_back(from);
    });
  }
  return nearest;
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
    if (!KeepsOrder(before, id)) continue;
    std::vector<std::uint32_t> lost = NearestPredecessors(before, id, visited_for);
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

std::optional<Counterexample> FindLostProtectedCopy(const Graph& before, const Matching& matching) {
  for (const NodeId id : before.Nodes()) {
    if (before.role(id) == Role::kCopy && before.node(id).pinned && matching.in_after[id] == kNone) {
      return Counterexample{.obligation = Obligation::kProtected, .at = {before.node(id).name}};
    }
  }
  return std::nullopt;
}

}  // namespace copyproof::interpreter
