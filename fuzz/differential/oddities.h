// What a graph file can hold, and a compiler's own graphs seldom do. A pass may well refuse it.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace copyproof {

struct Mended {
  Graph graph;
  std::string oddity;  // The first, as in "operand 1 of 'f' is unconnected".
};

// Connects each operand, leaves one Data for each index, gives each Data an index and the root a NetOutput.
// Empty if there is nothing to mend, or the result would be no valid graph.
std::optional<Mended> WithoutOddities(const Graph& graph);

}  // namespace copyproof
