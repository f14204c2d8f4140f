// The .graph notation (docs/notation.md).
#pragma once

#include <string>
#include <string_view>

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

// Returns a finished graph, with its nodes numbered in the order of the text. Errors name the line.
Expected<Graph> ParseNotation(std::string_view text);

// Parsing the result gives the same nodes, edges, bodies and options. The graph need not be finished.
std::string PrintNotation(const Graph& graph);

}  // namespace copyproof
