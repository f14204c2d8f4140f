#include "cli/show/entry.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/assumptions.h"
#include "cli/show/remedy.h"
#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"

namespace copyproof::cli {
namespace {

using explain::Effect;
using explain::ExplainedCopy;
using explain::Explanation;
using explain::Group;
using explain::Status;

struct EffectWords {
  std::string_view key;
  std::string_view one;
  std::string_view many;
};

const EffectWords& WordsForEffect(Effect::Kind kind) {
  static constexpr std::array<EffectWords, 12> kWords = {
      {{"in-place", "writes in place", "write in place"},
       {"clobbers", "overwrites its operands", "overwrite their operands"},
       {"writes", "overwrites an operand", "overwrite an operand"},
       {"stores", "writes into a variable", "write into variables"},
       {"write-back", "is a write-back", "are write-backs"},
       {"part", "is a view of a part", "are views of parts"},
       {"rebinds", "rebinds its slots", "rebind their slots"},
       {"view", "is a view", "are views"},
       {"copy", "is a copy", "are copies"},
       {"reads", "writes only other buffers", "write only other buffers"},
       {"elementwise", "is elementwise", "are elementwise"},
       {"reads", "only reads", "only read"}}};
  return kWords.at(static_cast<std::size_t>(kind));
}

std::string RestsOnText(const ExplainedCopy& entry) {
  const std::vector<Effect>& effects = entry.effects;
  std::vector<std::string> clauses;
  for (auto first = effects.begin(); first != effects.end();) {
    const Effect& effect = *first;
    std::vector<std::string> types;
    for (; first != effects.end() && first->kind == effect.kind && first->origin == effect.origin; ++first) {
      types.push_back(Printable(first->type));
    }
    const EffectWords& words = WordsForEffect(effect.kind);
    clauses.push_back(fmt::format("{} {} ({})", Listed(types), types.size() == 1 ? words.one : words.many,
                                  Printable(effect.origin)));
  }
  if (std::string distinct = DistinctInputsText(entry.assumes); !distinct.empty())
    clauses.push_back(std::move(distinct));
  return fmt::format("{}", fmt::join(clauses, "; "));
}

std::string DecisionText(const Decision& decision, const ExplainedCopy& entry, const Graph& graph) {
  if (decision.fate != Fate::kDeleted) return fmt::format("keeps it: {}", ReasonText(decision, graph));
  // With edges of its own, or after other deletions, a rule set can be right to delete it.
  const bool doubtful = entry.verdict.outcome == Outcome::kRefuted && decision.added_edges.empty() &&
                        entry.remedies.after_deleting == kNone;
  return fmt::format("deletes it{}: {}", doubtful ? " all the same" : "", ReasonText(decision, graph));
}

void NoteRemedies(const ExplainedCopy& entry, const NameIndex& names, PageRow& row) {
  const explain::Remedies& remedies = entry.remedies;
  const Graph& graph = names.graph();
  const auto offer = [&](std::string text, const std::vector<ControlEdge>& edges) {
    if (row.notes.empty()) row.proposed = edges;
    row.notes.push_back({row.notes.empty() ? "remedy" : "or", std::move(text)});
  };
  if (remedies.after_deleting != kNone) offer(DeleteFirstText(graph, {remedies.after_deleting}), {});
  if (remedies.hand_over) offer(HandOverText(graph, *remedies.hand_over), remedies.hand_over->edges);
  for (const Supposition& remedy : remedies.proved) offer(RemedyText(graph, remedy), remedy.edges);
  if (remedies.any() && AssumesRace(remedies.assumes))
    row.notes.push_back({"but", fmt::format("with a remedy it is proved {}", kOnlyNoWorse)});
  if (remedies.doubted) {
    row.notes.push_back(
        {"no remedy", fmt::format("if you {}, the proof needs an assumption that --strict refuses",
                                  ChangeText(names.graph(), *remedies.doubted))});
  } else if (remedies.gave_up) {
    row.notes.push_back({"remedy", "none was found within the search's limits"});
  } else if (remedies.dead_end) {
    Counterexample failure = remedies.dead_end->failure;
    failure.copy.clear();
    row.notes.push_back(
        {"no remedy", fmt::format("even if you {}, {}", ChangeText(names.graph(), remedies.dead_end->tried),
                                  TellStory(failure, names).headline)});
  }
}

// For a copy whose deletion is not refuted.
std::string Headline(const ExplainedCopy& entry) {
  if (entry.verdict.outcome == Outcome::kUnknown) return Printable(entry.verdict.reason);
  if (AssumesRace(entry.assumes)) return fmt::format("deleting it alone is proved, but {}", kOnlyNoWorse);
  return entry.put_back ? "deleting it alone is proved safe, but gains nothing"
                        : "deleting it alone is proved safe";
}

// "Data → TensorMove → ScatterUpdate".
std::string TypesText(const Graph& graph, NodeId copy) {
  const auto listed = [](const std::set<std::string_view>& types) {
    return types.empty() ? "nothing" : Printable(fmt::format("{}", fmt::join(types, ", ")));
  };
  std::set<std::string_view> producers;
  std::set<std::string_view> consumers;
  for (Port result = {copy, 0}; result.index < graph.result_count(copy); ++result.index) {
    if (const Port source = graph.source({copy, graph.copied_operand(result)}); source.connected())
      producers.insert(EffectiveType(graph.node(source.node)));
    for (const Use use : graph.uses(result)) consumers.insert(EffectiveType(graph.node(use.node)));
  }
  return fmt::format("{} → {} → {}", listed(producers), Printable(EffectiveType(graph.node(copy))),
                     listed(consumers));
}

// All but the notes.
PageRow Heading(const ExplainedCopy& entry, const NameIndex& names) {
  const Graph& graph = names.graph();
  PageRow row{.name = Title(graph.node(entry.copy)),
              .copy = entry.copy,
              .bytes = entry.bytes,
              .status = std::string(WordsFor(entry.status).title),
              .colour = WordsFor(entry.status).colour,
              .types = TypesText(graph, entry.copy)};
  for (const Decision& decision : entry.decisions)
    row.rulings.push_back({decision.fate == Fate::kDeleted, decision.rule});
  if (entry.status == Status::kProtected) {
    row.story.headline = "it is marked _cannot_be_deleted or no_need_constant_folding";
  } else if (entry.verdict.counterexample) {
    row.story = TellStory(*entry.verdict.counterexample, names, entry.copy);
  } else {
    row.story.headline = Headline(entry);
  }
  return row;
}

// The notes that follow the remedies.
void NoteReasons(const ExplainedCopy& entry, const Assumptions& assumes, const Graph& graph, PageRow& row) {
  if (entry.status == Status::kProtected) return;
  if (entry.put_back) row.notes.push_back({"layout", "GE would put it back: " + Printable(*entry.put_back)});
  if (!entry.excludes.empty()) {
    row.notes.push_back({"excludes", NamesText(graph, entry.excludes) + ": either can go, but not both"});
  }
  for (std::size_t k = 0; k < entry.decisions.size(); ++k) {
    row.notes.push_back(
        {std::string(ToString(static_cast<RuleSet>(k))), DecisionText(entry.decisions.at(k), entry, graph)});
  }
  for (PageRow::Note note : {PageRow::Note{"rests on", RestsOnText(entry)},
                             {"assumes", UnknownTypesText(assumes)},
                             {"assumes", UnstatedTypesText(assumes)},
                             {"assumes", BothFormsText(assumes)},
                             {"assumes", RacesText(assumes)}}) {
    if (!note.text.empty()) row.notes.push_back(std::move(note));
  }
}

void NotePlan(const explain::Plan& plan, std::size_t copies, const Graph& graph, std::size_t most,
              PageRow& row) {
  row.notes.push_back({"remedy", PlanText(graph, plan, most)});
  row.notes.push_back(
      {"frees", plan.freed.size() == copies
                    ? fmt::format("all {}, proved together", copies)
                    : fmt::format("{} of the {}, proved together: {}. Each of the others has a remedy for "
                                  "itself alone",
                                  plan.freed.size(), copies, NamesText(graph, plan.freed))});
  if (AssumesRace(plan.assumes))
    row.notes.push_back({"but", fmt::format("with this remedy it is proved {}", kOnlyNoWorse)});
}

// The first few. Copies in the branches of a Case often share their names.
std::string MembersText(const Graph& graph, const std::vector<NodeId>& copies) {
  constexpr std::size_t kMostNames = 5;
  std::vector<std::string> names;
  for (const NodeId copy : copies) {
    if (names.size() == kMostNames) break;
    if (std::string name = Quoted(graph.node(copy).name); std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  if (names.size() < copies.size()) {
    const bool namesakes = names.size() < kMostNames;
    names.push_back(fmt::format("{} more{}", copies.size() - names.size(), namesakes ? " so named" : ""));
  }
  return Listed(names, names.size());
}

std::vector<NodeId> CopiesOf(const Explanation& explanation, const Group& group) {
  std::vector<NodeId> copies;
  copies.reserve(group.members.size());
  for (const std::size_t member : group.members) copies.push_back(explanation.copies[member].copy);
  return copies;
}

}  // namespace

const StatusWords& WordsFor(Status status) {
  static constexpr std::array<StatusWords, 5> kWords = {
      {{"removable", "removable now", Colour::kGreen},
       {"remediable", "removable with a remedy", Colour::kYellow},
       {"needed", "needed", Colour::kRed},
       {"protected", "protected", Colour::kFaint},
       {"unknown", "unknown", Colour::kFaint}}};
  return kWords.at(static_cast<std::size_t>(status));
}

PageRow CopyRow(const ExplainedCopy& entry, const NameIndex& names) {
  PageRow row = Heading(entry, names);
  NoteRemedies(entry, names, row);
  NoteReasons(entry, entry.assumes, names.graph(), row);
  return row;
}

PageRow GroupRow(const Explanation& explanation, const Group& group, const NameIndex& names,
                 std::size_t most) {
  const Graph& graph = names.graph();
  const ExplainedCopy& first = explanation.copies[group.members.front()];
  if (group.members.size() == 1) return CopyRow(first, names);
  PageRow row = Heading(first, names);
  const std::vector<NodeId> copies = CopiesOf(explanation, group);
  const Tally tally = TallyOf(graph, copies);
  row.count = copies.size();
  row.bytes = tally.unsized == tally.copies ? std::nullopt : std::optional(tally.bytes);
  row.unsized = tally.unsized;
  NoteRemedies(first, names, row);
  Assumptions assumes;
  if (group.remedy) {
    row.notes.clear();
    NotePlan(*group.remedy, copies.size(), graph, most, row);
    assumes = group.remedy->assumes;
  } else if (first.status == Status::kRemediable) {
    row.notes.push_back(
        {"frees", "that one. Each of the others has its own remedy; they were not tried together"});
  }
  for (const std::size_t member : group.members)
    assumes.insert(explanation.copies[member].assumes.begin(), explanation.copies[member].assumes.end());
  NoteReasons(first, assumes, graph, row);
  row.notes.push_back({"copies", MembersText(graph, copies)});
  return row;
}

Json CopyJson(const ExplainedCopy& entry, const NameIndex& names) {
  const Graph& graph = names.graph();
  Json json = Json::Object();
  SetName(json, graph.node(entry.copy));
  json.Set("bytes", entry.bytes);
  json.Set("status", WordsFor(entry.status).key);
  json.Set("excludes", NamesOf(graph, entry.excludes));
  SetVerdict(json, entry.verdict, names);
  SetAssumptions(json, entry.assumes);
  if (entry.put_back) json.Set("put_back", *entry.put_back);
  json.Set("remedies", RemediesJson(graph, entry.remedies));
  if (entry.remedies.gave_up) json.Set("gave_up", true);
  Json rules = Json::Object();
  for (std::size_t k = 0; k < entry.decisions.size(); ++k) {
    rules.Set(ToString(static_cast<RuleSet>(k)), DecisionJson(entry.decisions.at(k), graph));
  }
  json.Set("rules", std::move(rules));
  Json effects = Json::Array();
  for (const Effect& effect : entry.effects) {
    effects.Append(Json::Object(
        {{"type", effect.type}, {"effect", WordsForEffect(effect.kind).key}, {"origin", effect.origin}}));
  }
  json.Set("effects", std::move(effects));
  return json;
}

Json GroupJson(const Explanation& explanation, const Group& group, const Graph& graph) {
  const std::vector<NodeId> copies = CopiesOf(explanation, group);
  const Tally tally = TallyOf(graph, copies);
  return Json::Object({{"count", tally.copies},
                       {"bytes", tally.bytes},
                       {"unsized", tally.unsized},
                       {"status", WordsFor(explanation.copies[group.members.front()].status).key},
                       {"types", TypesText(graph, copies.front())},
                       {"copies", NamesOf(graph, copies)},
                       {"places", group.members},
                       {"remedy", group.remedy ? PlanJson(graph, *group.remedy) : Json()}});
}

}  // namespace copyproof::cli
