// What several verdicts take on trust together.
#pragma once

#include <algorithm>
#include <set>

#include "verifier/verdict.h"

namespace copyproof::cli {

using Assumptions = std::set<Assumption>;

inline Assumptions AssumptionsOf(const Verdict& verdict) {
  return {verdict.assumes.begin(), verdict.assumes.end()};
}

inline bool IsRace(const Assumption& assumption) {
  return assumption.kind == Assumption::Kind::kRace || assumption.kind == Assumption::Kind::kPossibleRace;
}

// Then a proof says only that the change makes nothing worse.
inline bool AssumesRace(const Assumptions& assumptions) { return std::ranges::any_of(assumptions, IsRace); }

}  // namespace copyproof::cli
