#include "cli/show/remedy.h"

#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/assumptions.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

// A longer option is not repeated for each copy: the remedy says what to add to it.
constexpr std::size_t kLongestOption = 64;  // Entries.
constexpr std::size_t kAnyLength = std::numeric_limits<std::size_t>::max();

// The one option that a remedy changes.
struct OptionChange {
  std::string key;
  std::string value;
  bool whole = true;  // Else `value` is to be appended.
};

std::optional<OptionChange> ChangeOf(const Graph& graph, const Reuse& added, std::size_t longest) {
  if (added == Reuse()) return std::nullopt;
  const bool pair = !added.pairs.empty();
  const Reuse& present = graph.reuse();
  const bool whole = (pair ? present.pairs.size() : present.donated.size()) <= longest;
  Reuse merged = added;
  if (whole && pair) merged.pairs.insert(present.pairs.begin(), present.pairs.end());
  if (whole && !pair) merged.donated.insert(present.donated.begin(), present.donated.end());
  Options options;
  merged.WriteTo(options);
  const auto& [key, value] = *options.begin();
  return OptionChange{key, whole ? value : (pair ? "|" : ",") + value, whole};
}

// To follow the change in words.
std::string OptionText(const std::optional<OptionChange>& change) {
  if (!change) return "";
  if (!change->whole) return fmt::format(": append '{}' to {}", change->value, change->key);
  // A shell would take the bar for a pipe.
  const std::string_view quote = change->value.find('|') == std::string::npos ? "" : "'";
  return fmt::format(": --option {0}{1}={2}{0}", quote, change->key, change->value);
}

Json RemedyJson(const Graph& graph, const Supposition& remedy, std::size_t longest = kLongestOption) {
  Json pairs = Json::Array();
  for (const auto& [input, output] : remedy.reuse.pairs) pairs.Append(std::vector{input, output});
  const std::optional<OptionChange> change = ChangeOf(graph, remedy.reuse, longest);
  return Json::Object(
      {{"edges", EdgesJson(graph, remedy.edges)},
       {"donate", std::vector(remedy.reuse.donated.begin(), remedy.reuse.donated.end())},
       {"pairs", pairs},
       {"option", change && change->whole ? Json(change->key + "=" + change->value) : Json()}});
}

Json PlaceJson(const Graph& graph, const explain::HandOver& hand_over) {
  Json place =
      Json::Object({{"node", graph.node(hand_over.result.node).name}, {"result", hand_over.result.index}});
  hand_over.store.empty() ? place.Set("operand", hand_over.operand) : place.Set("into", hand_over.store);
  return place;
}

}  // namespace

std::string ChangeText(const Graph& graph, const Supposition& remedy) {
  std::vector<std::string> parts;
  if (!remedy.edges.empty()) parts.push_back("add " + EdgesText(graph, remedy.edges));
  for (const std::uint32_t input : remedy.reuse.donated)
    parts.push_back(fmt::format("donate input {}", input));
  for (const auto& [input, output] : remedy.reuse.pairs) {
    parts.push_back(fmt::format("give input {} and output {} one address", input, output));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string RemedyText(const Graph& graph, const Supposition& remedy) {
  return ChangeText(graph, remedy) + OptionText(ChangeOf(graph, remedy.reuse, kLongestOption));
}

std::string HandOverText(const Graph& graph, const explain::HandOver& hand_over) {
  const auto [producer, result] = hand_over.result;
  return fmt::format("let {} write {} {}{}", Quoted(graph.node(producer).name),
                     graph.result_count(producer) == 1 ? "its result" : fmt::format("result {}", result),
                     hand_over.store.empty() ? fmt::format("in place, over operand {}", hand_over.operand)
                                             : "straight into " + Quoted(hand_over.store),
                     hand_over.edges.empty() ? "" : ", and add " + EdgesText(graph, hand_over.edges));
}

std::string DeleteFirstText(const Graph& graph, const std::vector<NodeId>& copies) {
  return fmt::format("delete {} first, which {} removable now", NamesText(graph, copies),
                     copies.size() == 1 ? "is" : "are");
}

std::string PlanText(const Graph& graph, const explain::Plan& plan, std::size_t most) {
  std::vector<std::string> parts;
  if (!plan.deleted_first.empty()) parts.push_back(DeleteFirstText(graph, plan.deleted_first));
  for (const explain::HandOver& hand_over :
       std::span(plan.hand_overs).first(std::min(most, plan.hand_overs.size())))
    parts.push_back(HandOverText(graph, hand_over));
  if (plan.hand_overs.size() > most)
    parts.push_back("likewise " + Counted(plan.hand_overs.size() - most, "more producer"));
  const auto& [edges, reuse] = plan.supposition;
  if (!edges.empty()) parts.push_back("add " + EdgesText(graph, edges, most));
  if (!reuse.donated.empty()) {
    parts.push_back(reuse.donated.size() == 1 ? fmt::format("donate input {}", *reuse.donated.begin())
                                              : fmt::format("donate {} inputs", reuse.donated.size()));
  }
  return fmt::format("{}{}", fmt::join(parts, "; "), OptionText(ChangeOf(graph, reuse, kAnyLength)));
}

Json RemediesJson(const Graph& graph, const explain::Remedies& remedies) {
  Json list = Json::Array();
  if (remedies.after_deleting != kNone) {
    Json json = RemedyJson(graph, {});
    json.Set("delete", graph.node(remedies.after_deleting).name);
    list.Append(std::move(json));
  }
  if (const auto& hand_over = remedies.hand_over) {
    Json json = RemedyJson(graph, {.edges = hand_over->edges});
    json.Set("hand_over", PlaceJson(graph, *hand_over));
    list.Append(std::move(json));
  }
  for (const Supposition& remedy : remedies.proved) list.Append(RemedyJson(graph, remedy));
  return list;
}

Json PlanJson(const Graph& graph, const explain::Plan& plan) {
  Supposition changes = plan.supposition;
  Json places = Json::Array();
  for (const explain::HandOver& hand_over : plan.hand_overs) {
    places.Append(PlaceJson(graph, hand_over));
    changes.edges.insert(changes.edges.end(), hand_over.edges.begin(), hand_over.edges.end());
  }
  Json json = RemedyJson(graph, changes, kAnyLength);
  json.Set("delete", NamesOf(graph, plan.deleted_first));
  json.Set("hand_overs", std::move(places));
  json.Set("frees", NamesOf(graph, plan.freed));
  json.Set("saves", TallyJson(TallyOf(graph, plan.freed)));
  SetAssumptions(json, plan.assumes);
  return json;
}

}  // namespace copyproof::cli
