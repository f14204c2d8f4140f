// Races that a graph has already.
//
// A proof about a cone finds, for each schedule of the second graph, a match that may move steps. That
// carries over to the whole graph in two cases. If the cone does not race, all its schedules agree, so the
// match can be the one that moves nothing. And if nothing outside the cone races, moving steps changes
// nothing there.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "verifier/prover/analysis.h"
#include "verifier/prover/engine.h"

namespace copyproof::prover {

// One vertex of each group of aliases that may race, among the groups of `vertices`, or all groups. Errs on
// the side of racing, and counts what is beyond the model as racing.
std::vector<VertexId> MayRace(Analysis& analysis, const std::set<VertexId>& vertices);
std::vector<VertexId> MayRace(Analysis& analysis);

// A race that Z3 shows to change what the graph computes. Tries only so many groups, and only small ones.
std::optional<Race> FindRace(Prover::Engine& engine, Analysis& analysis);

}  // namespace copyproof::prover
