#include "cli/show/judgement.h"

#include <array>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/assumptions.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"
#include "explain/explanation.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

using explain::Changes;

struct NodeKind {
  Changes::Nodes Changes::* counts;
  std::string_view key;
  std::string_view one;
  std::string_view many;
};

constexpr std::array<NodeKind, 5> kNodeKinds = {
    {{&Changes::copies, "copies", "copy", "copies"},
     {&Changes::write_backs, "write_backs", "write-back", "write-backs"},
     {&Changes::views, "views", "view", "views"},
     {&Changes::unused_readers, "unused_readers", "unused reader", "unused readers"},
     {&Changes::constants, "constants", "constant", "constants"}}};

struct ResultKind {
  std::size_t Changes::* count;
  std::string_view key;
  std::string_view words;
};

constexpr std::array<ResultKind, 3> kResultKinds = {
    {{&Changes::made_in_place, "made_in_place", "made in place"},
     {&Changes::made_fresh, "made_fresh", "made fresh"},
     {&Changes::handed_a_store, "handed_a_store", "handed a store"}}};

// "2 copies deleted and 1 inserted, 1 view inserted, 1 result made in place".
std::string ChangesText(const Changes& changes) {
  std::vector<std::string> clauses;
  for (const NodeKind& kind : kNodeKinds) {
    const auto [deleted, inserted] = changes.*kind.counts;
    if (deleted > 0 || (inserted > 0 && kind.counts == &Changes::copies)) {
      clauses.push_back(fmt::format("{} deleted{}", Counted(deleted, kind.one, kind.many),
                                    inserted == 0 ? "" : fmt::format(" and {} inserted", inserted)));
    } else if (inserted > 0) {
      clauses.push_back(Counted(inserted, kind.one, kind.many) + " inserted");
    }
  }
  for (const ResultKind& kind : kResultKinds) {
    if (const std::size_t count = changes.*kind.count; count > 0)
      clauses.push_back(fmt::format("{} {}", Counted(count, "result"), kind.words));
  }
  return clauses.empty() ? "0 copies deleted" : fmt::format("{}", fmt::join(clauses, ", "));
}

Json ChangesJson(const Changes& changes) {
  Json json = Json::Object();
  for (const NodeKind& kind : kNodeKinds) {
    const auto [deleted, inserted] = changes.*kind.counts;
    json.Set(kind.key, Json::Object({{"deleted", deleted}, {"inserted", inserted}}));
  }
  for (const ResultKind& kind : kResultKinds) json.Set(kind.key, changes.*kind.count);
  return json;
}

Colour ColourOf(Outcome outcome) {
  if (outcome == Outcome::kProved) return Colour::kGreen;
  return outcome == Outcome::kRefuted ? Colour::kRed : Colour::kYellow;
}

// The wrong deletions that the verdict's own story is not about. Past the first few, each gets one line.
std::string OtherWrongDeletions(const Judgement& judgement, const NameIndex& before) {
  constexpr std::size_t kMostStories = 10;
  const std::vector<WrongDeletion>& wrong = judgement.verdict.wrong;
  std::string text;
  const std::size_t told = TellsOfAWrongDeletion(judgement.verdict) ? 1 : 0;
  if (wrong.size() == told) return text;
  for (std::size_t k = told; k < wrong.size(); ++k) {
    const Story story = TellStory(wrong[k].counterexample, before, wrong[k].copy);
    text += fmt::format("wrong ({}): {}\n{}", ToString(wrong[k].counterexample.obligation), story.headline,
                        k < kMostStories ? StoryLines(story, "  ") : "");
  }
  return fmt::format("{}{} wrong by {}.{}\n", text, Counted(wrong.size(), "deletion is", "deletions are"),
                     wrong.size() == 1 ? "itself" : "themselves",
                     wrong.size() > kMostStories ? " --json and --html have the story of each." : "");
}

// Follows the outcome's word.
std::string Findings(const Judgement& judgement, const NameIndex& before) {
  if (judgement.verdict.outcome != Outcome::kProved) {
    const bool only_copies = judgement.changes == Changes{.copies = judgement.changes.copies};
    return VerdictText(judgement.verdict, before, judgement.rewiring)
               .substr(ToString(judgement.verdict.outcome).size()) +
           OtherWrongDeletions(judgement, before) +
           (only_copies ? "" : fmt::format("  In all: {}.\n", ChangesText(judgement.changes)));
  }
  const std::optional<Confirmation>& confirmation = judgement.verdict.confirmation;
  const std::string meaning = AssumesRace(AssumptionsOf(judgement.verdict))
                                  ? fmt::format("but {}: the first graph has a race", kOnlyNoWorse)
                                  : fmt::format("{}safe for all inputs, schedules, branches and trip counts",
                                                judgement.waived.empty() ? "" : "otherwise ");
  const std::string waiver =
      judgement.waived.empty() ? "" : fmt::format(" with {} waived", Listed(judgement.waived, kNone));
  return fmt::format(": {}{}, {}{}\n", ChangesText(judgement.changes), waiver, meaning,
                     confirmation ? "; " + ConfirmationText(*confirmation) : "");
}

// The failures first, and then the deleted copies and the kept ones, each largest first.
void AddRows(const Judgement& judgement, const NameIndex& names, const std::string& title, Page& page) {
  const Graph& graph = names.graph();
  const Buffers buffers(graph);
  const auto row_of = [&](NodeId copy) {
    return PageRow{
        .name = title + Title(graph.node(copy)), .copy = copy, .bytes = explain::CopyBytes(graph, copy)};
  };
  std::set<NodeId> blamed;
  const auto add_failure = [&](NodeId copy, Story story, std::string_view status) {
    PageRow row = copy != kNone ? row_of(copy) : PageRow{.name = title + "(the change as a whole)"};
    row.status = status;
    row.colour = Colour::kRed;
    row.story = std::move(story);
    page.AddRow(graph, buffers, row);
    blamed.insert(copy);
  };
  const Verdict& verdict = judgement.verdict;
  if (const auto& failure = verdict.counterexample; failure && !TellsOfAWrongDeletion(verdict)) {
    add_failure(failure->copy.empty() ? kNone : names.Find(failure->copy),
                TellStory(*failure, names, kNone, judgement.rewiring), "refuted");
  }
  for (const auto& [copy, failure] : verdict.wrong)
    add_failure(copy, TellStory(failure, names, copy), verdict.counterexample ? "refuted" : "wrong");
  std::vector<NodeId> copies = Copies(graph);
  std::erase_if(copies, [&](NodeId copy) { return blamed.contains(copy); });
  const auto is_deleted = [&](NodeId copy) { return std::ranges::binary_search(judgement.deleted, copy); };
  std::ranges::sort(copies, std::greater(), [&](NodeId copy) {
    return std::tuple(is_deleted(copy), explain::CopyBytes(graph, copy), kNone - copy);
  });
  const bool proved = judgement.verdict.outcome == Outcome::kProved;
  const bool races = AssumesRace(AssumptionsOf(judgement.verdict));
  for (const NodeId copy : copies) {
    PageRow row = row_of(copy);
    row.status = is_deleted(copy) ? "deleted" : "kept";
    row.story.headline = "the second graph still has it";
    if (is_deleted(copy)) {
      row.colour = proved && !races ? Colour::kGreen : Colour::kYellow;
      row.story.headline =
          proved ? "it is gone, and the change as a whole is proved"
                 : "it is gone; the change as a whole is not proved, which need not be its fault";
      if (proved && races) row.story.headline += fmt::format(", but {}", kOnlyNoWorse);
    }
    page.AddRow(graph, buffers, row);
  }
}

}  // namespace

bool TellsOfAWrongDeletion(const Verdict& verdict) {
  if (!verdict.counterexample || verdict.wrong.empty()) return false;
  const auto gist = [](const Counterexample& failure) {
    return std::tie(failure.copy, failure.obligation, failure.at, failure.port, failure.schedule);
  };
  return gist(*verdict.counterexample) == gist(verdict.wrong.front().counterexample);
}

std::vector<std::string> NamesOf(const std::set<Obligation>& obligations) {
  std::vector<std::string> names;
  names.reserve(obligations.size());
  for (const Obligation obligation : obligations) names.emplace_back(ToString(obligation));
  return names;
}

std::string JudgementText(const Judgement& judgement, const NameIndex& before) {
  return std::string(ToString(judgement.verdict.outcome)) + Findings(judgement, before);
}

void ShowJudgement(const Judgement& judgement, const NameIndex& before, const std::string& title,
                   Context& context, Json& json, Page* page) {
  const Outcome outcome = judgement.verdict.outcome;
  const std::string findings = Findings(judgement, before);
  context.Print(title + context.console().Paint(ToString(outcome), ColourOf(outcome)) + findings);
  SetVerdict(json, judgement.verdict, before, judgement.rewiring);
  SetWrongDeletions(json, judgement.verdict, before);
  SetConfirmation(json, judgement.verdict.confirmation);
  SetAssumptions(json, AssumptionsOf(judgement.verdict));
  json.Set("waived", judgement.waived);
  json.Set("deleted", NamesOf(before.graph(), judgement.deleted));
  json.Set("inserted", judgement.inserted);
  json.Set("changes", ChangesJson(judgement.changes));
  if (page == nullptr) return;
  page->AddSummary(fmt::format("{}{}{}", title, ToString(outcome), findings.substr(0, findings.find('\n'))));
  AddRows(judgement, before, title, *page);
}

}  // namespace copyproof::cli
