// Which node of one graph is which node of the other. Both judges start here; it knows no semantics.
#pragma once

#include <vector>

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

struct Matching {
  // By id. kNone for a copy or a NoOp that only its own graph has.
  std::vector<NodeId> in_after;
  std::vector<NodeId> in_before;
};

// Bodies match by their place in their wrapper, NetOutputs by their body, and all else by name within its
// body. Fails, naming the first node that differs, unless the graphs differ only in copies, NoOps, edges,
// node order and attributes that have no effect on memory.
Expected<Matching> Match(const Graph& before, const Graph& after);

}  // namespace copyproof
