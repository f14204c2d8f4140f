#include "cli/show/judgement.h"

#include <fmt/format.h>

#include "cli/show/assumptions.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "explain/explanation.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

Colour ColourOf(Outcome outcome) {
  if (outcome == Outcome::kProved) return Colour::kGreen;
  return outcome == Outcome::kRefuted ? Colour::kRed : Colour::kYellow;
}

// Follows the outcome's word.
std::string Findings(const Judgement& judgement, const NameIndex& before) {
  if (judgement.verdict.outcome != Outcome::kProved) {
    return VerdictText(judgement.verdict, before, judgement.rewiring)
        .substr(ToString(judgement.verdict.outcome).size());
  }
  const std::optional<Confirmation>& confirmation = judgement.verdict.confirmation;
  const std::string meaning = AssumesRace(AssumptionsOf(judgement.verdict))
                                  ? fmt::format("but {}: the first graph has a race", kOnlyNoWorse)
                                  : "safe for all inputs, schedules, branches and trip counts";
  return fmt::format(
      ": {} deleted{}, {}{}\n", Counted(judgement.deleted.size(), "copy", "copies"),
      judgement.inserted.empty() ? "" : fmt::format(" and {} inserted", judgement.inserted.size()), meaning,
      confirmation ? "; " + ConfirmationText(*confirmation) : "");
}

// The failure first, and then the deleted copies and the kept ones, each largest first.
void AddRows(const Judgement& judgement, const NameIndex& names, const std::string& title, Page& page) {
  const Graph& graph = names.graph();
  const Buffers buffers(graph);
  const auto row_of = [&](NodeId copy) {
    return PageRow{
        .name = title + Title(graph.node(copy)), .copy = copy, .bytes = explain::CopyBytes(graph, copy)};
  };
  const auto& failure = judgement.verdict.counterexample;
  const NodeId blamed = failure && !failure->copy.empty() ? names.Find(failure->copy) : kNone;
  if (failure) {
    PageRow row = blamed != kNone ? row_of(blamed) : PageRow{.name = title + "(the change as a whole)"};
    row.status = "refuted";
    row.colour = Colour::kRed;
    row.story = TellStory(*failure, names, kNone, judgement.rewiring);
    page.AddRow(graph, buffers, row);
  }
  std::vector<NodeId> copies;
  std::ranges::set_union(judgement.deleted, TensorMoves(graph), std::back_inserter(copies));
  std::erase(copies, blamed);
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

void ShowJudgement(const Judgement& judgement, const NameIndex& before, const std::string& title,
                   Context& context, Json& json, Page* page) {
  const Outcome outcome = judgement.verdict.outcome;
  const std::string findings = Findings(judgement, before);
  context.Print(title + context.console().Paint(ToString(outcome), ColourOf(outcome)) + findings);
  SetVerdict(json, judgement.verdict, before, judgement.rewiring);
  SetConfirmation(json, judgement.verdict.confirmation);
  SetAssumptions(json, AssumptionsOf(judgement.verdict));
  json.Set("deleted", NamesOf(before.graph(), judgement.deleted));
  json.Set("inserted", judgement.inserted);
  if (page == nullptr) return;
  page->AddSummary(fmt::format("{}{}{}", title, ToString(outcome), findings.substr(0, findings.find('\n'))));
  AddRows(judgement, before, title, *page);
}

}  // namespace copyproof::cli
