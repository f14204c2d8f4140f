// Whether one node reaches another within a body, without GE's walk of the whole graph for each question.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace copyproof::ge {

class Reachability {
 public:
  explicit Reachability(const Graph& graph);

  // The first of `targets` that is `from` or is reached from it; or kNone.
  NodeId FirstReached(NodeId from, std::span<const NodeId> targets);

  // Call after adding `edges`. No head of one may reach the tail of any.
  void NoteEdges(std::span<const ControlEdge> edges);

 private:
  enum class Direction : std::uint8_t { kForward, kBackward };

  // `starts` and all that they reach without passing the rank `bound`. Leaves them marked.
  std::vector<NodeId> Search(std::span<const NodeId> starts, Direction direction, std::uint32_t bound);

  const Graph& graph_;
  std::vector<std::uint32_t> rank_;  // Rises along every edge; all zero if the graph has a cycle.
  std::vector<std::uint64_t> mark_;
  std::uint64_t searches_ = 0;
};

}  // namespace copyproof::ge
