// Proves that many copies can go at once. That each can go alone does not show it.
#pragma once

#include <vector>

#include "explain/buffers.h"
#include "explain/explanation.h"

namespace copyproof::explain {

// Each is removable or remediable. Where two cannot both go, the earlier one does.
using Candidates = std::vector<const ExplainedCopy*>;

// The plan holds the remedies of just the copies that it frees. With several candidates, it takes time that
// grows with the whole graph.
Plan ProvePlan(const Graph& graph, const Buffers& buffers, Prover& prover, Candidates candidates);

}  // namespace copyproof::explain
