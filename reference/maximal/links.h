// Which buffers exchange contents, by copies, write-backs and copy-backs, with one of a special kind. No
// deletion makes a new link, so the answers last.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "reference/analysis/symbol_table.h"

namespace copyproof::maximal {

// By port: why a linked buffer is beyond the memory model, or null. Empty if none is. Where a deletion is
// safe only because of what the buffers hold, it could rest on that approximation too.
std::vector<const std::string*> FindApproximations(const Graph& graph, const SymbolTable& symbols);

// By port: whether a linked buffer can be in a slot of a loop that rebinds. Empty if none can.
std::vector<bool> FindRebinding(const Graph& graph, const SymbolTable& symbols);

}  // namespace copyproof::maximal
