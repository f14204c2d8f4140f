// The last part of `Graph::Finish`: the size of each tensor of a graph with parts.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace copyproof {

// Refuses a view that does not fit its shape or its operand.
std::optional<Invalid> ResolveSizes(Graph& graph);

}  // namespace copyproof
