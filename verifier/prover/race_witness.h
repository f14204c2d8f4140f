// Shows that a race changes what a graph computes. No proof rests on this: it serves warnings and `assumes`.
#pragma once

#include <optional>
#include <vector>

#include "verifier/prover/analysis/races.h"
#include "verifier/prover/workspace.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

struct RaceSearch {
  Answer answer;  // kSat: two schedules differ. kUnsat: none do.
  Race race;      // For kOutOfBudget, the pair that was suspected.
};

RaceSearch ConfirmRace(Workspace& workspace, Analysis& analysis, const std::vector<VertexId>& group,
                       const UnorderedPair& pair);

// Asks Z3 about only so many groups, and only small ones.
std::optional<Race> FindRace(Workspace& workspace, Analysis& analysis);

}  // namespace copyproof::prover
