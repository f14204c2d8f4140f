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
  // By id. kNone for a copy or a NoOp that only its own graph has.
  std::vector<NodeId> in_after;
  std::vector<NodeId> in_before;
  // The same for lasting buffers. kNone for a variable that only one graph stores into.
  std::vector<LastingId> lasting_in_after;
  std::vector<LastingId> lasting_in_before;
  std::vector<std::string> warnings;  // About attributes that only one graph has.
};

// Bodies match by their place in their wrapper, NetOutputs by their body, and all else by name within its
// body. Fails, naming the first node that differs, unless the graphs differ only in copies, NoOps, edges,
// node order, and what only one of them states.
Expected<Matching> Match(const Graph& before, const Graph& after);

}  // namespace copyproof
