// Gives views their parts. That comes after a graph has grown, since only then is it known which tensors must
// have one size.
#pragma once

#include "fuzz/choices.h"
#include "fuzz/generate/grower.h"
#include "graph/graph.h"

namespace copyproof {

// Whether a view is only known to be some part of its operand.
bool HasVaguePart(const Graph& graph);

// Draws anew the offset and the strides of every view with `at`, and the types of all tensors that are tied
// to such a view or to its operand. Draws nothing if there is no such view.
Graph WithFittingParts(const Graph& graph, Choices& choices, const Mix& mix);

}  // namespace copyproof
