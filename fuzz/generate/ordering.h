// Makes a graph free of races by adding control edges. It errs toward too much order, and judges nothing:
// a property holds it against the interpreter.
#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

struct OrderingSettings {
  // Copies to take for views as well. The accesses on both their sides are then ordered, so that only the
  // contents decide whether they can go: such copies are safe, or nearly so.
  std::vector<NodeId> transparent;
  // Asked for each unordered conflict; true leaves it a race.
  std::function<bool()> skip;
  // An operand that is no result counts as written only if the node is marked so, whatever the table says.
  bool marked_writes_only = false;
  // A loop counts as one that copies back unless it says `rebinds` itself, whatever its graph's flags say.
  bool marked_rebinding_only = false;
};

// Control edges, closing no cycle, that order any two accesses to one buffer of which one writes. Each runs
// along `TopologicalOrder`. Takes time quadratic in the accesses to one buffer.
std::vector<ControlEdge> EdgesAgainstRaces(const Graph& graph, const OrderingSettings& settings = {});

// False also where no edge can help: nothing waits for the body of a call that has no NetOutput.
bool IsOrdered(const Graph& graph);

}  // namespace copyproof
