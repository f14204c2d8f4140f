#include "cli/show/assumptions.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

using Kind = Assumption::Kind;

std::vector<Assumption> OfKind(const Assumptions& assumptions, Kind kind) {
  std::vector<Assumption> found;
  std::ranges::copy_if(assumptions, std::back_inserter(found),
                       [&](const Assumption& assumption) { return assumption.kind == kind; });
  return found;
}

bool IsRace(const Assumption& assumption) {
  return assumption.kind == Kind::kRace || assumption.kind == Kind::kPossibleRace;
}

std::vector<std::string> TypesOfKind(const Assumptions& assumptions, Kind kind) {
  std::vector<std::string> types;
  for (const Assumption& type : OfKind(assumptions, kind)) types.push_back(Printable(type.first));
  return types;
}

std::string NoSideEffectText(const Assumptions& assumptions) {
  const std::vector<std::string> types = TypesOfKind(assumptions, Kind::kNoSideEffect);
  if (types.empty()) return "";
  return fmt::format("{} {} no side effect", Listed(types), types.size() == 1 ? "has" : "have");
}

std::string OtherPairs(std::size_t pairs) {
  return pairs <= 1 ? "" : fmt::format(" (and {})", Counted(pairs - 1, "more pair"));
}

}  // namespace

bool AssumesRace(const Assumptions& assumptions) { return std::ranges::any_of(assumptions, IsRace); }

std::string RacesText(const Assumptions& assumptions) {
  const auto first = std::ranges::find_if(assumptions, IsRace);
  if (first == assumptions.end()) return "";
  return fmt::format("{} and {} {} already{}", Quoted(first->first), Quoted(first->second),
                     first->kind == Kind::kRace ? "race" : "may race",
                     OtherPairs(std::ranges::count_if(assumptions, IsRace)));
}

std::string UnknownTypesText(const Assumptions& assumptions) {
  const std::vector<std::string> types = TypesOfKind(assumptions, Kind::kOperatorType);
  if (types.empty()) return "";
  return types.size() == 1
             ? fmt::format("the unknown type {} does only what its markers say", types.front())
             : fmt::format("the unknown types {} do only what their markers say", Listed(types));
}

std::string BothFormsText(const Assumptions& assumptions) {
  const std::vector<std::string> types = TypesOfKind(assumptions, Kind::kBothForms);
  if (types.empty()) return "";
  return fmt::format("{} {} a kernel that can write its result in the new place", Listed(types),
                     types.size() == 1 ? "has" : "each have");
}

std::string UnstatedTypesText(const Assumptions& assumptions) {
  const std::vector<Assumption> nodes = OfKind(assumptions, Kind::kUnstatedType);
  if (nodes.empty()) return "";
  return Printable(ToString(nodes.front())) +
         (nodes.size() == 1 ? "" : fmt::format(" (and {})", Counted(nodes.size() - 1, "more node")));
}

std::string DistinctInputsText(const Assumptions& assumptions) {
  const std::vector<Assumption> pairs = OfKind(assumptions, Kind::kDistinctInputs);
  return pairs.empty() ? "" : Printable(ToString(pairs.front())) + OtherPairs(pairs.size());
}

std::vector<std::string> AssumptionLines(const Assumptions& assumptions) {
  std::vector<std::string> lines;
  if (const auto types = OfKind(assumptions, Kind::kOperatorType); !types.empty()) {
    lines.push_back(
        fmt::format("Assumes that {0}. Declare effects with --effects: '{1}: plain' if it only reads, or "
                    "'{1}: writes 0' if it overwrites operand 0.",
                    UnknownTypesText(assumptions), Printable(types.front().first)));
  }
  if (AssumesRace(assumptions)) {
    lines.push_back(fmt::format(
        "Assumes a race: {}. A real build picks one order, and a deletion may change which. A control edge "
        "between the two settles it.",
        RacesText(assumptions)));
  }
  for (const std::string& clause : {UnstatedTypesText(assumptions), BothFormsText(assumptions),
                                    NoSideEffectText(assumptions), DistinctInputsText(assumptions)}) {
    if (!clause.empty()) lines.push_back(fmt::format("Assumes that {}.", clause));
  }
  return lines;
}

std::string AssumptionsText(const Assumptions& assumptions) {
  std::string text;
  for (const std::string& line : AssumptionLines(assumptions)) text += line + '\n';
  return text;
}

void SetAssumptions(Json& object, const Assumptions& assumptions) {
  Json list = Json::Array();
  for (const Assumption& assumption : assumptions) list.Append(ToString(assumption));
  object.Set("assumes", std::move(list));
}

}  // namespace copyproof::cli
