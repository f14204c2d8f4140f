#pragma once

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

// Adds the control edges that make each body run in file order, and its NetOutput last. Data, variables and
// constants do nothing, and get none. Fails if an edge of the graph goes against that order.
Expected<void> ImposeFileOrder(Graph& graph);

}  // namespace copyproof
