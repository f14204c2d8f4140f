// Arbitrary edits, right or wrong, such as any pass might make. The judges can compare the result with the
// original.
#pragma once

#include "fuzz/choices.h"
#include "graph/deletion.h"
#include "graph/graph.h"

namespace copyproof {

// One to four of: delete a copy or a NoOp, with or without its order; insert one; move an operand to another
// tensor; add or remove a control edge; move a result; remove a view or an unused operator. At times, a copy
// that is pinned or converts is then gone round, or loses its marker.
Graph EditArbitrarily(const Graph& graph, Choices& choices);

// Up to `most` new control edges that together close no cycle, and touch neither `except` nor a root's input.
std::vector<ControlEdge> ArbitraryEdges(const Graph& graph, Choices& choices, std::uint32_t most,
                                        NodeId except = kNone);

// The planned deletion of `copy`, at times with new edges, and at times without one that it needs.
Deletion ArbitraryDeletion(const Graph& graph, NodeId copy, Choices& choices);

// The nodes that a `Deletion` can name: copies of every type, write-backs and NoOps.
std::vector<NodeId> Deletables(const Graph& graph);

Graph AfterDeletion(Graph graph, const Deletion& deletion);

}  // namespace copyproof
