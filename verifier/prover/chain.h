// The verdict on two whole graphs.
#pragma once

#include "graph/matching.h"
#include "verifier/prover/hazards/hazards.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

Verdict ProveAlongChain(Engine& engine, HazardMemo& memo, const Graph& before, const Graph& after,
                        Matching matching);

}  // namespace copyproof::prover
