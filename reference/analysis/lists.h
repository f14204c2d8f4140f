// What can be said of the elements that two tensors of one buffer list. Doubt gives the unsafe answer.
#pragma once

#include <cstddef>
#include <span>

#include "graph/graph.h"

namespace copyproof::analysis {

// The views with `at` on the way from a tensor up to its buffer, nearest first. None: all of the buffer.
using Views = std::span<const NodeId>;

bool MayRepeat(const Graph& graph, Views views);

// The last `common` views of both are the same runs of the same nodes, and so chose the same offsets.
bool MayMeet(const Graph& graph, Views a, Views b, std::size_t common);
bool IsSameList(const Graph& graph, Views a, Views b, std::size_t common);

}  // namespace copyproof::analysis
