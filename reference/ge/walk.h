// The order in which GE offers nodes to a pass. It decides which of two copies that exclude each other goes,
// and which copies get a second look.
#pragma once

#include "graph/graph.h"
#include "reference/rules.h"

namespace copyproof::ge {

void Walk(const Graph& graph, const Rules::Offer& offer);

// The distinct nodes at the far ends of a node's edges, data before control.
std::vector<NodeId> Predecessors(const Graph& graph, NodeId id);
std::vector<NodeId> Successors(const Graph& graph, NodeId id);

}  // namespace copyproof::ge
