// The two obligations that no run is needed for.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "verifier/matching.h"
#include "verifier/verdict.h"

namespace copyproof::interpreter {

std::optional<Counterexample> FindLostOrder(const Graph& before, const Graph& after,
                                            const Matching& matching);
std::optional<Counterexample> FindLostProtectedCopy(const Graph& before, const Matching& matching);

}  // namespace copyproof::interpreter
