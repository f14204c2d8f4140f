#include "reference/ge/reachability.h"

#include <algorithm>

#include "graph/traversal.h"

namespace copyproof::ge {

Reachability::Reachability(const Graph& graph)
    : graph_(graph), rank_(graph.node_limit()), mark_(graph.node_limit()) {
  bool cyclic = false;
  std::uint32_t rank = 0;
  for (const NodeId id : TopologicalOrder(graph)) {
    rank_[id] = rank++;
    if (!IsMerge(graph, id)) continue;
    ForEachPredecessor(graph, id, [&](NodeId from) { cyclic = cyclic || IsBackEdge(graph, from, id); });
  }
  if (cyclic) std::ranges::fill(rank_, 0);
}

std::vector<NodeId> Reachability::Search(std::span<const NodeId> starts, Direction direction,
                                         std::uint32_t bound) {
  ++searches_;
  std::vector<NodeId> found;
  const auto visit = [&](NodeId id) {
    const bool within = direction == Direction::kForward ? rank_[id] <= bound : rank_[id] >= bound;
    if (within && std::exchange(mark_[id], searches_) != searches_) found.push_back(id);
  };
  std::ranges::for_each(starts, visit);
  for (std::size_t next = 0; next < found.size(); ++next) {
    if (direction == Direction::kForward) {
      ForEachSuccessor(graph_, found[next], visit);
    } else {
      ForEachPredecessor(graph_, found[next], visit);
    }
  }
  return found;
}

NodeId Reachability::FirstReached(NodeId from, std::span<const NodeId> targets) {
  std::uint32_t bound = 0;
  for (const NodeId target : targets) bound = std::max(bound, rank_[target]);
  Search({&from, 1}, Direction::kForward, bound);
  const auto reached = std::ranges::find_if(targets, [&](NodeId id) { return mark_[id] == searches_; });
  return reached == targets.end() ? kNone : *reached;
}

// Pearce and Kelly's repair, for several edges at once: between the ranks of the edges that point backward,
// what reaches their tails and what their heads reach share out the same ranks anew, the former first.
void Reachability::NoteEdges(std::span<const ControlEdge> edges) {
  std::vector<NodeId> tails;
  std::vector<NodeId> heads;
  std::uint32_t lowest = kNone;
  std::uint32_t highest = 0;
  for (const auto [from, to] : edges) {
    if (rank_[from] <= rank_[to]) continue;
    tails.push_back(from);
    heads.push_back(to);
    lowest = std::min(lowest, rank_[to]);
    highest = std::max(highest, rank_[from]);
  }
  const auto rank_of = [&](NodeId id) { return rank_[id]; };
  std::vector<NodeId> moved = Search(tails, Direction::kBackward, lowest);
  std::vector<NodeId> later = Search(heads, Direction::kForward, highest);
  std::ranges::sort(moved, {}, rank_of);
  std::ranges::sort(later, {}, rank_of);
  moved.insert(moved.end(), later.begin(), later.end());
  std::vector<std::uint32_t> ranks(moved.size());
  std::ranges::transform(moved, ranks.begin(), rank_of);
  std::ranges::sort(ranks);
  for (std::size_t k = 0; k < moved.size(); ++k) rank_[moved[k]] = ranks[k];
}

}  // namespace copyproof::ge
