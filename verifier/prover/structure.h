// The two obligations that need no schedule: `protected` and `order`.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "verifier/matching.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// The counterexample for a protected copy that is gone.
Counterexample Gone(const Graph& graph, NodeId copy);

std::optional<Counterexample> BreaksStructure(const Graph& before, const Graph& after,
                                              const Matching& matching);

}  // namespace copyproof::prover
