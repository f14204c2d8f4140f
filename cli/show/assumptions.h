// Assumptions in words that stay short however many there are, and in full as JSON.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/show/json.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

using Assumptions = std::set<Assumption>;

inline Assumptions AssumptionsOf(const Verdict& verdict) {
  return {verdict.assumes.begin(), verdict.assumes.end()};
}

// Then a proof says only that the change makes nothing worse.
bool AssumesRace(const Assumptions& assumptions);
// Follows "proved" wherever a race is assumed.
inline constexpr std::string_view kOnlyNoWorse = "only as no worse than before";

// Each is a printable clause, or empty if there is no assumption of its kind.
std::string RacesText(const Assumptions& assumptions);
std::string UnknownTypesText(const Assumptions& assumptions);
std::string UnstatedTypesText(const Assumptions& assumptions);
std::string BothFormsText(const Assumptions& assumptions);
std::string DistinctInputsText(const Assumptions& assumptions);

// A line for each kind, with what the user can do about it.
std::vector<std::string> AssumptionLines(const Assumptions& assumptions);
std::string AssumptionsText(const Assumptions& assumptions);  // Those lines, each ended.

// Sets "assumes".
void SetAssumptions(Json& object, const Assumptions& assumptions);

}  // namespace copyproof::cli
