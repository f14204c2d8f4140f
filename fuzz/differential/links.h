// What makes a wrongly deleted copy's buffers more than two plain tensors.
//
// A pass that is blind to one way of sharing a buffer breaks now one obligation and now another, as chance
// has it. So the ways that are left in a minimal graph tell its faults apart better than the obligation does.
#pragma once

#include <set>
#include <string_view>

#include "graph/graph.h"
#include "verifier/verdict.h"

namespace copyproof {

// The links of the blamed copy's buffers, or of all deleted copies' if no single one is to blame: string
// literals such as "source-view", "call" and "paired-output". docs/differential.md lists them.
std::set<std::string_view> LinksOf(const Graph& before, const Graph& after,
                                   const Counterexample& counterexample);

// Only a failure of such an obligation has links.
bool IsAboutBuffers(Obligation obligation);

}  // namespace copyproof
