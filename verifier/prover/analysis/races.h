// Races that a graph has already.
//
// A proof about a cone finds, for each schedule of the second graph, a match that may move steps. That
// carries over to the whole graph in two cases. If the cone does not race, all its schedules agree, so the
// match can be the one that moves nothing. And if nothing outside the cone races, moving steps changes
// nothing there.
//
// Where both race, it does not. A match that delays a reader of the cone may delay, along an edge, a writer
// outside it, and so change who wins that other race.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "verifier/prover/analysis/analysis.h"

namespace copyproof::prover {

// Two accesses to a group of aliases, the first a write, that no edge orders and no branch keeps apart.
struct UnorderedPair {
  Access write;
  Access other;
};
std::optional<UnorderedPair> FindUnorderedPair(Analysis& analysis, const std::vector<VertexId>& group,
                                               const std::function<bool(const Access&)>& counts = {});

// One vertex of each group of aliases that may race, among the groups of `vertices`, or all groups. Errs on
// the side of racing, and counts what is beyond the model as racing.
std::vector<VertexId> MayRace(Analysis& analysis, const std::set<VertexId>& vertices);
std::vector<VertexId> MayRace(Analysis& analysis);

}  // namespace copyproof::prover
