#include "explain/ordering.h"

#include <algorithm>
#include <unordered_set>

#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

// Keeps the work for one copy independent of the graph's size.
constexpr std::size_t kMostEdgesSearched = 20000;

}  // namespace

Ordering::Ordering(const Graph& graph)
    : graph_(graph), rank_(graph.node_limit()), depth_(graph.body_limit()) {
  std::uint32_t rank = 0;
  for (const NodeId id : TopologicalOrder(graph)) {
    rank_[id] = rank++;
    for (const BodyId body : graph.bodies(id)) depth_[body] = depth_[graph.body_of(id)] + 1;
  }
}

Ordering::Reach Ordering::Reaches(NodeId from, NodeId to, const std::vector<ControlEdge>& supposed) const {
  // Only a supposed edge leads to a lower rank.
  std::uint32_t last_rank = rank_[to];
  for (const ControlEdge edge : supposed) last_rank = std::max(last_rank, rank_[edge.from]);
  std::unordered_set<NodeId> seen = {from};
  std::vector<NodeId> pending = {from};
  std::size_t searched = 0;
  const auto visit = [&](NodeId id) {
    ++searched;
    if (rank_[id] <= last_rank && seen.insert(id).second) pending.push_back(id);
  };
  while (!pending.empty() && !seen.contains(to)) {
    if (searched > kMostEdgesSearched) return Reach::kTooFarToTell;
    const NodeId id = pending.back();
    pending.pop_back();
    ForEachSuccessor(graph_, id, visit);
    for (const ControlEdge edge : supposed) {
      if (edge.from == id) visit(edge.to);
    }
  }
  return seen.contains(to) ? Reach::kYes : Reach::kNo;
}

std::vector<ControlEdge> Ordering::EdgesFor(NodeId first, NodeId second,
                                            const std::vector<ControlEdge>& supposed) const {
  if (first == kNone || second == kNone) return {};
  std::vector<ControlEdge> wanted;
  while (graph_.body_of(first) != graph_.body_of(second)) {
    if (depth_[graph_.body_of(first)] < depth_[graph_.body_of(second)]) {
      second = graph_.wrapper_of(second);
      continue;
    }
    // A call's successors wait only for its NetOutput.
    const NodeId wrapper = graph_.wrapper_of(first);
    const NodeId end = graph_.return_node(graph_.body_of(first));
    if (graph_.role(wrapper) == Role::kCall && end != kNone && end != first) wanted.push_back({first, end});
    first = wrapper;
  }
  if (graph_.role(first) == Role::kReturn) return {};
  wanted.push_back({first, second});

  // Each is in a body of its own, so they cannot close a cycle with one another.
  std::vector<ControlEdge> edges;
  for (const ControlEdge edge : wanted) {
    if (Reaches(edge.to, edge.from, supposed) != Reach::kNo) return {};
    // A call's body waits only for control edges.
    const bool holds = graph_.role(edge.to) == Role::kCall
                           ? graph_.HasControl(edge) || std::ranges::count(supposed, edge) > 0
                           : Reaches(edge.from, edge.to, supposed) == Reach::kYes;
    if (!holds) edges.push_back(edge);
  }
  return edges;
}

}  // namespace copyproof::cli
