#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace copyproof::cli {

// Finds control edges that a user could add to make one node run before another.
class Ordering {
 public:
  explicit Ordering(const Graph& graph);

  // The edges to add beyond `supposed`. Each joins two nodes of one body, and together they close no cycle.
  // Empty if there are none such, or if the order holds already.
  std::vector<ControlEdge> EdgesFor(NodeId first, NodeId second,
                                    const std::vector<ControlEdge>& supposed) const;

 private:
  enum class Reach : std::uint8_t { kNo, kYes, kTooFarToTell };

  Reach Reaches(NodeId from, NodeId to, const std::vector<ControlEdge>& supposed) const;

  const Graph& graph_;
  std::vector<std::uint32_t> rank_;   // In a topological order.
  std::vector<std::uint32_t> depth_;  // Of each body.
};

}  // namespace copyproof::cli
