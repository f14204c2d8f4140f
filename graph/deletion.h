// One step of a pass, as data, so that a judge can be asked about exactly the edit that will be made.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace copyproof {

struct Deletion {
  NodeId copy = kNone;  // A copy, a write-back or a NoOp. The consumers of its result k move to the source of
                        // its operand k.
  // The control edges to add: those that stand in for the copy's own, and any new order. None touches `copy`.
  std::vector<ControlEdge> edges;
};

// The deletion that keeps all order. The copy's control predecessors become control predecessors of all its
// successors, and its producer one of its control successors, even beside a data edge: a call's body waits
// only for control edges. The producer of what a write-back copies counts as one of its control predecessors.
Deletion PlanDeletion(const Graph& graph, NodeId copy);

void Apply(const Deletion& deletion, Graph& graph);

}  // namespace copyproof
