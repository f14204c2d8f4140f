// The verdict on two whole graphs.
#pragma once

#include "graph/matching.h"
#include "verifier/prover/workspace.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

Verdict ProveAlongChain(Workspace& workspace, const Graph& before, const Graph& after, Matching matching);

}  // namespace copyproof::prover
