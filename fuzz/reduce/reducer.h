// Shrinks a graph while it stays interesting.
#pragma once

#include <cstddef>
#include <functional>

#include "graph/graph.h"

namespace copyproof {

// Is only ever given finished graphs.
using Interesting = std::function<bool(const Graph&)>;

struct ReduceSettings {
  // End with plain names, in topological order, so that one root cause tends to give one text.
  bool rename = true;
  // Called before each try with the size of the best graph so far. Returning false ends the search.
  std::function<bool(std::size_t nodes)> keep_going;
};

// `graph` must be interesting. So is the result, and no single simplification of it is (see
// fuzz/reduce/simplifications.h). No operand is ever left unconnected that was not, and a graph whose
// conflicting accesses are all ordered stays so: a finding does not turn into one about a race.
Graph Reduce(const Graph& graph, const Interesting& interesting, const ReduceSettings& settings = {});

}  // namespace copyproof
