// Which buffers exchange contents, by copies and copy-backs, with one that is beyond the memory model.
//
// Where a deletion is safe only because of what the buffers hold, it could rest on that approximation too.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "reference/analysis/symbol_table.h"

namespace copyproof::maximal {

// By port: the cause, or null. Empty if the graph is all within the model. Deleting a copy cuts no such link.
std::vector<const std::string*> FindApproximations(const Graph& graph, const SymbolTable& symbols);

}  // namespace copyproof::maximal
