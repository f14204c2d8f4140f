#include "verifier/verdict.h"

#include <array>

#include <fmt/format.h>

namespace copyproof {

std::string_view ToString(Outcome outcome) {
  constexpr std::array kNames = {"proved", "refuted", "unknown"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view ToString(Obligation obligation) {
  constexpr std::array kNames = {"read",    "output", "state",     "output-alias",
                                 "overlap", "order",  "protected", "layout"};
  return kNames.at(static_cast<std::size_t>(obligation));
}

std::optional<Obligation> ParseObligation(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(Obligation::kLayout); ++number) {
    const auto obligation = static_cast<Obligation>(number);
    if (ToString(obligation) == name) return obligation;
  }
  return std::nullopt;
}

std::string_view ToString(Cause cause) {
  constexpr std::array kNames = {"budget",       "trips",      "beyond-model", "reaches-beyond-model",
                                 "replay-limit", "assumption", "some-part",    "memory"};
  return kNames.at(static_cast<std::size_t>(cause));
}

std::string ToString(const Assumption& assumption) {
  const auto& [kind, first, second] = assumption;
  if (kind == Assumption::Kind::kOperatorType)
    return fmt::format("{} is an unknown type, taken to do only what its markers say", first);
  if (kind == Assumption::Kind::kBothForms)
    return fmt::format("{} has a kernel for each place that the two graphs give its result", first);
  if (kind == Assumption::Kind::kUnstatedType)
    return fmt::format("the types and shapes that are not stated in full agree at '{}'", first);
  if (kind == Assumption::Kind::kNoSideEffect) return fmt::format("{} has no side effect", first);
  if (kind == Assumption::Kind::kDistinctInputs)
    return fmt::format("inputs '{}' and '{}' are distinct buffers", first, second);
  return fmt::format("'{}' and '{}' {} already, so a proof means only no worse than before", first, second,
                     kind == Assumption::Kind::kRace ? "race" : "may race");
}

}  // namespace copyproof
