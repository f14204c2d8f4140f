// The obligations that need no schedule: `protected`, `layout` and `order`.
#pragma once

#include <optional>
#include <set>

#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// The counterexample for deleting a copy that is protected or converts; empty for any other node.
std::optional<Counterexample> MustStay(const Graph& graph, NodeId copy, const std::set<Obligation>& waived);

// A copy of the second graph that converts, where the first had no such conversion on the way. Else kNone.
NodeId NewConversion(const Graph& before, const Graph& after, const Matching& matching);

std::optional<Counterexample> BreaksStructure(const Graph& before, const Graph& after,
                                              const Matching& matching, const std::set<Obligation>& waived);

}  // namespace copyproof::prover
