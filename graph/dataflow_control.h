// How far Switch/Merge-style control flow reaches.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

// By node: whether what waits for it may run less or more often than once in each run of its body. `order` is
// topological.
std::vector<bool> FindGoverningNodes(const Graph& graph, std::span<const NodeId> order);

}  // namespace copyproof
