// The obligations that no run is needed for.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/verdict.h"

namespace copyproof::interpreter {

std::optional<Counterexample> FindLostOrder(const Graph& before, const Graph& after,
                                            const Matching& matching);
// Each way in which a copy that is protected or converts is gone, unmarked or gone round.
std::vector<Counterexample> FindLostCopies(const Graph& before, const Graph& after, const Matching& matching);

}  // namespace copyproof::interpreter
