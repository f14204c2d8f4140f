// Which node of one graph is which node of the other. All three judges start here; it knows no semantics.
#pragma once

#include <string>
#include <vector>

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

// One of the two graphs that are compared.
enum class Side : std::uint8_t { kBefore, kAfter };

struct Matching {
  // By id. kNone for a node that only its own graph has.
  std::vector<NodeId> in_after;
  std::vector<NodeId> in_before;
  // The same for lasting buffers. kNone for a variable that only one graph stores into.
  std::vector<LastingId> lasting_in_after;
  std::vector<LastingId> lasting_in_before;
  std::vector<NodeId> relocated;  // The first graph's nodes that have a result elsewhere in the second.
  // The first graph's nodes that get an operand by way of other views or write-backs in the second, where the
  // files do not show that it keeps its type. `Comparable` finds them.
  std::vector<NodeId> retyped;
  std::vector<std::string> warnings;  // About attributes that only one graph has.
};

// Bodies match by their place in their wrapper, NetOutputs by their body, and all else by name within its
// body. Fails, naming the first node that differs, unless the graphs differ only in edges, in node order, in
// where results live, in what only one of them states, and in these nodes: copies, write-backs, NoOps, views
// other than `at ?`, and constants and operators that only read and that nothing else needs.
Expected<Matching> Match(const Graph& before, const Graph& after);

}  // namespace copyproof
