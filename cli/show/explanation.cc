#include "cli/show/explanation.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/assumptions.h"
#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"

namespace copyproof::cli {
namespace {

using explain::Effect;
using explain::ExplainedCopy;
using explain::Status;

constexpr std::array kStatuses = {Status::kRemovable, Status::kRemediable, Status::kNeeded,
                                  Status::kProtected, Status::kUnknown};
// A longer option is not repeated for each copy: the remedy says what to add to it.
constexpr std::size_t kLongestOption = 64;  // Entries.

struct StatusWords {
  std::string_view key;
  std::string_view title;
  Colour colour;
};

const StatusWords& WordsFor(Status status) {
  static constexpr std::array<StatusWords, kStatuses.size()> kWords = {
      {{"removable", "removable now", Colour::kGreen},
       {"remediable", "removable with a remedy", Colour::kYellow},
       {"needed", "needed", Colour::kRed},
       {"protected", "protected", Colour::kFaint},
       {"unknown", "unknown", Colour::kFaint}}};
  return kWords.at(static_cast<std::size_t>(status));
}

struct EffectWords {
  std::string_view key;
  std::string_view one;
  std::string_view many;
};

const EffectWords& WordsFor(Effect::Kind kind) {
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

// The one option that a remedy changes.
struct OptionChange {
  std::string key;
  std::string value;
  bool whole = true;  // Else `value` is to be appended.
};

std::optional<OptionChange> ChangeOf(const Graph& graph, const Reuse& added) {
  if (added == Reuse()) return std::nullopt;
  const bool pair = !added.pairs.empty();
  const Reuse& present = graph.reuse();
  const bool whole = (pair ? present.pairs.size() : present.donated.size()) <= kLongestOption;
  Reuse merged = added;
  if (whole && pair) merged.pairs.insert(present.pairs.begin(), present.pairs.end());
  if (whole && !pair) merged.donated.insert(present.donated.begin(), present.donated.end());
  Options options;
  merged.WriteTo(options);
  const auto& [key, value] = *options.begin();
  return OptionChange{key, whole ? value : (pair ? "|" : ",") + value, whole};
}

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
  const std::string text = ChangeText(graph, remedy);
  const std::optional<OptionChange> change = ChangeOf(graph, remedy.reuse);
  if (!change) return text;
  if (!change->whole) return fmt::format("{}: append '{}' to {}", text, change->value, change->key);
  // A shell would take the bar for a pipe.
  const std::string_view quote = change->value.find('|') == std::string::npos ? "" : "'";
  return fmt::format("{0}: --option {1}{2}={3}{1}", text, quote, change->key, change->value);
}

std::string HandOverText(const Graph& graph, const explain::HandOver& hand_over) {
  const auto [producer, result] = hand_over.result;
  return fmt::format("let {} write {} {}{}", Quoted(graph.node(producer).name),
                     graph.result_count(producer) == 1 ? "its result" : fmt::format("result {}", result),
                     hand_over.store.empty() ? fmt::format("in place, over operand {}", hand_over.operand)
                                             : "straight into " + Quoted(hand_over.store),
                     hand_over.edges.empty() ? "" : ", and add " + EdgesText(graph, hand_over.edges));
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
    const EffectWords& words = WordsFor(effect.kind);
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
  if (remedies.after_deleting != kNone)
    offer(fmt::format("delete {} first, which is removable now",
                      Quoted(graph.node(remedies.after_deleting).name)),
          {});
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

PageRow Describe(const ExplainedCopy& entry, const NameIndex& names) {
  const Graph& graph = names.graph();
  PageRow row{.name = Title(graph.node(entry.copy)),
              .copy = entry.copy,
              .bytes = entry.bytes,
              .status = std::string(WordsFor(entry.status).title),
              .colour = WordsFor(entry.status).colour};
  if (entry.status == Status::kProtected) {
    row.story.headline = "it is marked _cannot_be_deleted or no_need_constant_folding";
    return row;
  }
  if (entry.verdict.counterexample) {
    row.story = TellStory(*entry.verdict.counterexample, names, entry.copy);
  } else {
    row.story.headline = Headline(entry);
  }
  NoteRemedies(entry, names, row);
  if (entry.put_back) row.notes.push_back({"layout", "GE would put it back: " + Printable(*entry.put_back)});
  if (!entry.excludes.empty()) {
    row.notes.push_back({"excludes", NamesText(graph, entry.excludes) + ": either can go, but not both"});
  }
  for (std::size_t k = 0; k < entry.decisions.size(); ++k) {
    row.notes.push_back(
        {std::string(ToString(static_cast<RuleSet>(k))), DecisionText(entry.decisions.at(k), entry, graph)});
  }
  for (PageRow::Note note : {PageRow::Note{"rests on", RestsOnText(entry)},
                             {"assumes", UnknownTypesText(entry.assumes)},
                             {"assumes", UnstatedTypesText(entry.assumes)},
                             {"assumes", BothFormsText(entry.assumes)},
                             {"assumes", RacesText(entry.assumes)}}) {
    if (!note.text.empty()) row.notes.push_back(std::move(note));
  }
  return row;
}

Tally TotalOf(const Explanation& explanation, Status status) {
  Tally tally;
  for (const ExplainedCopy& entry : explanation.copies) {
    if (entry.status == status) tally.Add(entry.bytes);
  }
  return tally;
}

std::vector<std::string> StatusLines(const Explanation& explanation) {
  std::vector<std::string> lines;
  for (const Status status : kStatuses) {
    const Tally tally = TotalOf(explanation, status);
    if (tally.copies == 0 && status > Status::kNeeded) continue;
    lines.push_back(fmt::format("{:<25}{}", fmt::format("{}:", WordsFor(status).title), TallyText(tally)));
  }
  const auto deleted = [&](std::size_t rules) {
    return std::ranges::count(explanation.copies, Fate::kDeleted,
                              [&](const ExplainedCopy& entry) { return entry.decisions.at(rules).fate; });
  };
  lines.push_back(
      fmt::format("Of these, basic deletes {}, ge {} and maximal {}.", deleted(0), deleted(1), deleted(2)));
  return lines;
}

std::vector<std::string> TotalLines(const Explanation& explanation, const Coverage& coverage) {
  std::vector<std::string> lines =
      explanation.copies.empty() ? std::vector{NoCopiesText(coverage)} : StatusLines(explanation);
  if (std::string left_out = LeftOutText(coverage); !left_out.empty()) lines.push_back(std::move(left_out));
  std::ranges::move(AssumptionLines(explanation.assumes), std::back_inserter(lines));
  return lines;
}

Json RemedyJson(const Graph& graph, const Supposition& remedy) {
  Json pairs = Json::Array();
  for (const auto& [input, output] : remedy.reuse.pairs) pairs.Append(std::vector{input, output});
  const std::optional<OptionChange> change = ChangeOf(graph, remedy.reuse);
  return Json::Object(
      {{"edges", EdgesJson(graph, remedy.edges)},
       {"donate", std::vector(remedy.reuse.donated.begin(), remedy.reuse.donated.end())},
       {"pairs", pairs},
       {"option", change && change->whole ? Json(change->key + "=" + change->value) : Json()}});
}

Json RemediesJson(const Graph& graph, const explain::Remedies& remedies) {
  Json list = Json::Array();
  if (remedies.after_deleting != kNone) {
    Json json = RemedyJson(graph, {});
    json.Set("delete", graph.node(remedies.after_deleting).name);
    list.Append(std::move(json));
  }
  if (const auto& hand_over = remedies.hand_over) {
    Json place = Json::Object(
        {{"node", graph.node(hand_over->result.node).name}, {"result", hand_over->result.index}});
    hand_over->store.empty() ? place.Set("operand", hand_over->operand) : place.Set("into", hand_over->store);
    Json json = RemedyJson(graph, {.edges = hand_over->edges});
    json.Set("hand_over", std::move(place));
    list.Append(std::move(json));
  }
  for (const Supposition& remedy : remedies.proved) list.Append(RemedyJson(graph, remedy));
  return list;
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
        {{"type", effect.type}, {"effect", WordsFor(effect.kind).key}, {"origin", effect.origin}}));
  }
  json.Set("effects", std::move(effects));
  return json;
}

}  // namespace

std::string TorchairAdvice(const Explanation& explanation) {
  const auto changes_an_option = [](const ExplainedCopy& entry) {
    return !entry.remedies.proved.empty() && entry.remedies.proved.front().reuse != Reuse();
  };
  if (std::ranges::none_of(explanation.copies, changes_an_option)) return "";
  return fmt::format(
      "torchair sets {} itself, for inputs that the model changes in place. --option only tells copyproof "
      "what was set.",
      kPairOption);
}

std::string ExplanationText(const Explanation& explanation, const Coverage& coverage, const NameIndex& names,
                            const Console& console) {
  std::string text;
  for (const ExplainedCopy& entry : explanation.copies) {
    const PageRow row = Describe(entry, names);
    text += fmt::format("{} ({}): {}\n", console.Paint(row.name, Colour::kBold), SizeText(row.bytes),
                        console.Paint(row.status, row.colour));
    text += fmt::format("  {}\n{}", Sentence(row.story.headline), StoryLines(row.story, "    "));
    for (const PageRow::Note& note : row.notes) {
      text += fmt::format("  {}{}\n", console.Paint(fmt::format("{:<10}", note.label), Colour::kFaint),
                          note.text);
    }
    text += '\n';
  }
  return text + fmt::format("{}\n", fmt::join(TotalLines(explanation, coverage), "\n"));
}

void SetExplanation(Json& object, const Explanation& explanation, const Coverage& coverage,
                    const NameIndex& names) {
  Json totals = Json::Object();
  for (const Status status : kStatuses)
    totals.Set(WordsFor(status).key, TallyJson(TotalOf(explanation, status)));
  object.Set("totals", std::move(totals));
  object.Set("left_out", TallyJson(coverage.left_out));
  SetAssumptions(object, explanation.assumes);
  Json copies = Json::Array();
  for (const ExplainedCopy& entry : explanation.copies) copies.Append(CopyJson(entry, names));
  object.Set("copies", std::move(copies));
}

void AddExplanation(Page& page, const Explanation& explanation, const Coverage& coverage,
                    const NameIndex& names) {
  const Buffers buffers(names.graph());
  for (std::string& line : TotalLines(explanation, coverage)) page.AddSummary(std::move(line));
  for (const ExplainedCopy& entry : explanation.copies)
    page.AddRow(names.graph(), buffers, Describe(entry, names));
}

}  // namespace copyproof::cli
