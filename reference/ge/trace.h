// GE's search for the source of a copy's operand.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "reference/layout/symbols.h"

namespace copyproof::ge {

// Whether some result of the node has, for GE, the address of this operand.
bool Forwards(const Graph& graph, Use use);

// From the copy's producer up to the source. A wrapper that the trace leaves a body through has index kNone.
// Empty where GE would fail the whole compilation.
std::vector<Port> Trace(const Graph& graph, NodeId copy);

}  // namespace copyproof::ge
