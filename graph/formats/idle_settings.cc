#include "graph/formats/idle_settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "graph/formats/nearest_name.h"
#include "graph/formats/notation/lexer.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

using Warnings = std::vector<std::string>;

// The two that we read, and GE's one other option whose name is like theirs.
constexpr std::array<std::string_view, 3> kReuseOptions = {kDonateOption, kPairOption,
                                                           "ge.exec.outputReuseMemIndexes"};

std::string_view LastPart(std::string_view key) { return key.substr(key.rfind('.') + 1); }

// GE has hundreds of options, which we do not list. So only a name that is like one of ours is a slip.
bool IsLikeAReuseOption(std::string_view key) {
  constexpr std::size_t kMostSlips = 4;
  std::string lower(key);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto says = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  return (says("reuse") && (says("input") || says("output"))) ||
         std::ranges::any_of(kReuseOptions, [&](std::string_view known) {
           return EditDistance(key, known) <= kMostSlips ||
                  EditDistance(LastPart(key), LastPart(known)) <= kMostSlips;
         });
}

void CheckOptionNames(const Options& options, Warnings& warnings) {
  for (const auto& [key, value] : options) {
    if (std::ranges::count(kReuseOptions, key) > 0 || !IsLikeAReuseOption(key)) continue;
    warnings.push_back(fmt::format("option {} has no effect; did you mean {}?", Spelled(key),
                                   NearestName(key, kReuseOptions)));
  }
}

// GE only warns of these, so its dumps hold them. One that is typed for this run is a slip to mend at once.
void CheckDonations(const Graph& graph, const ReadSettings& settings, Warnings& warnings) {
  std::set<std::uint32_t> missing = Reuse::Parse(graph.options()).value().donated;
  std::erase_if(missing, [&](std::uint32_t input) { return graph.reuse().donated.contains(input); });
  if (missing.empty()) return;
  const std::string fault = fmt::format("option {}: input {} is out of range: the graph has no such input",
                                        kDonateOption, *missing.begin());
  if (settings.overrides.contains(kDonateOption)) throw BadInput(fault);
  warnings.push_back(missing.size() == 1
                         ? fault + ", so it is passed over"
                         : fmt::format("{}, so it is passed over, with {} more", fault, missing.size() - 1));
}

void CheckDeclarations(const Graph& graph, Warnings& warnings) {
  std::set<std::string_view> types;
  for (const NodeId id : graph.Nodes()) types.insert({graph.node(id).type, EffectiveType(graph.node(id))});
  const auto entries = graph.operators().Entries();
  if (std::ranges::all_of(entries, [](const auto& entry) { return entry.second->built_in; }))
    warnings.emplace_back("the effects file that was given declares nothing");
  for (const auto& [type, effect] : entries) {
    if (effect->origin.empty() || types.contains(type)) continue;
    warnings.push_back(fmt::format("no node has the type {}, which {} declares; the nearest type here is {}",
                                   Spelled(type), effect->origin, Spelled(NearestName(type, types))));
  }
}

}  // namespace

Warnings CheckForIdleSettings(const Graph& graph, const ReadSettings& settings) {
  Warnings warnings;
  // With a replacement, this is the second graph of two. The first has had these warnings, and may have had
  // the only node of a declared type.
  const bool second = settings.replacement.has_value();
  CheckOptionNames(second ? settings.overrides : graph.options(), warnings);
  if (!second || settings.overrides.contains(kDonateOption)) CheckDonations(graph, settings, warnings);
  if (!second && graph.shared_operators() != OperatorTable::BuiltIn()) CheckDeclarations(graph, warnings);
  return warnings;
}

}  // namespace copyproof::formats
