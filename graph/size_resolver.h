// The last part of `Graph::Finish`: the size of each tensor of a graph with parts.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/matching.h"

namespace copyproof {

// Refuses a view that does not fit its shape or its operand.
std::optional<Invalid> ResolveSizes(Graph& graph);

// Gives each of two matched graphs the sizes that only the other knows. Here only the second has one for f:
//   x = Data(0) -> float[8]; m = TensorMove(x); f = Neg(m)      x = Data(0) -> float[8]; f = Neg(reuse x)
std::optional<Invalid> ResolveSizesTogether(Graph& before, Graph& after, const Matching& matching);

}  // namespace copyproof
