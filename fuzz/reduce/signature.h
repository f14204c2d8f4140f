// Tells findings apart by what went wrong, not by where.
#pragma once

#include <string>

#include "graph/graph.h"
#include "verifier/verdict.h"

namespace copyproof {

// The obligation and the shape of the conflict, such as "read/writer-behind-view" or "state/store-lost". It
// holds no node names. `before` is the first graph of the pair that `counterexample` refutes.
std::string Signature(const Graph& before, const Counterexample& counterexample);

}  // namespace copyproof
