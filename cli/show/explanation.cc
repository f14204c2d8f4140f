#include "cli/show/explanation.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/assumptions.h"
#include "cli/show/entry.h"
#include "cli/show/remedy.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

using explain::ExplainedCopy;
using explain::Group;
using explain::Plan;
using explain::Status;

constexpr std::array kStatuses = {Status::kRemovable, Status::kRemediable, Status::kNeeded,
                                  Status::kProtected, Status::kUnknown};
// Edges or hand-overs of a plan that the text names. The JSON and the page's groups have them all.
constexpr std::size_t kFewChanges = 4;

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

std::string FreedText(const Graph& graph, const Plan& plan) {
  return TallyText(TallyOf(graph, plan.freed)) +
         (AssumesRace(plan.assumes) ? fmt::format(", but {}", kOnlyNoWorse) : "");
}

// Each status is about one copy alone, so the counts above these lines do not add up to a saving.
void AddTogetherLines(const Explanation& explanation, const Graph& graph, bool after_groups,
                      std::vector<std::string>& lines) {
  const std::optional<Plan>& plain = explanation.together;
  if (plain && TotalOf(explanation, Status::kRemovable).copies > 1)
    lines.push_back(fmt::format("Proved to go together, with no remedy: {}.", FreedText(graph, *plain)));
  const std::optional<Plan>& remedied = explanation.with_remedies;
  if (!remedied) return;
  const std::string remedy = PlanText(graph, *remedied, kFewChanges);
  if (remedy.empty()) {
    lines.emplace_back("No remedy was proved to free a copy once the removable ones have gone.");
    return;
  }
  const auto remediable = [&](const Group& group) {
    return explanation.copies[group.members.front()].status == Status::kRemediable;
  };
  const std::optional<Plan>& first = std::ranges::find_if(explanation.groups, remediable)->remedy;
  const bool told = after_groups && std::ranges::count_if(explanation.groups, remediable) == 1 && first &&
                    PlanText(graph, *first, kNone) == PlanText(graph, *remedied, kNone);
  lines.push_back(fmt::format("Proved to go together, with {}: {}.",
                              told ? "the remedy above" : "this remedy", FreedText(graph, *remedied)));
  if (!told) lines.push_back("  " + remedy);
}

// What a user of torchair must know to apply the remedies. Empty if none changes an option.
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

std::vector<std::string> TotalLines(const Report& report, bool after_groups) {
  const Explanation& explanation = report.explanation;
  std::vector<std::string> lines =
      report.asked == 0 ? std::vector{NoCopiesText(report.coverage)} : StatusLines(explanation);
  AddTogetherLines(explanation, report.names.graph(), after_groups, lines);
  lines.push_back(LeftOutText(report.coverage));
  std::ranges::move(AssumptionLines(explanation.assumes), std::back_inserter(lines));
  if (report.from_torchair) lines.push_back(TorchairAdvice(explanation));
  if (report.partial) {
    lines.push_back(fmt::format("This report is partial: it covers {} of {}, each alone.",
                                explanation.copies.size(), Counted(report.asked, "copy", "copies")));
  }
  std::erase(lines, "");
  return lines;
}

std::string EntryText(const PageRow& row, const Console& console) {
  const std::string status = console.Paint(row.status, row.colour);
  std::string text;
  if (row.count == 1) {
    text = fmt::format("{} ({}): {}\n", console.Paint(row.name, Colour::kBold), SizeText(row.bytes), status);
  } else {
    const std::string tally = TallyText({row.count, row.bytes.value_or(0), row.unsized});
    text = fmt::format("{}, {}: {}\n  The first is {}.", console.Paint(tally, Colour::kBold), row.types,
                       status, console.Paint(row.name, Colour::kBold));
  }
  text += fmt::format("{}{}\n{}", row.count == 1 ? "  " : " ", Sentence(row.story.headline),
                      StoryLines(row.story, "    "));
  for (const PageRow::Note& note : row.notes)
    text +=
        fmt::format("  {}{}\n", console.Paint(fmt::format("{:<10}", note.label), Colour::kFaint), note.text);
  return text + '\n';
}

}  // namespace

std::string ReportText(const Report& report, Entries entries, const Console& console) {
  const Explanation& explanation = report.explanation;
  std::string text;
  if (entries == Entries::kCopies) {
    for (const ExplainedCopy& entry : explanation.copies)
      text += EntryText(CopyRow(entry, report.names), console);
  } else {
    for (const Group& group : explanation.groups)
      text += EntryText(GroupRow(explanation, group, report.names, kFewChanges), console);
  }
  text += fmt::format("{}\n", fmt::join(TotalLines(report, entries == Entries::kGroups), "\n"));
  if (entries == Entries::kGroups && explanation.groups.size() < explanation.copies.size())
    text += "For single copies, name them or add --all. --json has every remedy in full.\n";
  return text;
}

void SetReport(Json& object, const Report& report) {
  const Explanation& explanation = report.explanation;
  const Graph& graph = report.names.graph();
  Json totals = Json::Object();
  for (const Status status : kStatuses)
    totals.Set(WordsFor(status).key, TallyJson(TotalOf(explanation, status)));
  object.Set("totals", std::move(totals));
  object.Set("partial", report.partial);
  object.Set("left_out", TallyJson(report.coverage.left_out));
  SetAssumptions(object, explanation.assumes);
  const auto plan_json = [&](const std::optional<Plan>& plan) {
    return plan ? PlanJson(graph, *plan) : Json();
  };
  object.Set("together", plan_json(explanation.together));
  object.Set("with_remedies", plan_json(explanation.with_remedies));
  Json groups = Json::Array();
  for (const Group& group : explanation.groups) groups.Append(GroupJson(explanation, group, graph));
  object.Set("groups", std::move(groups));
  Json copies = Json::Array();
  for (const ExplainedCopy& entry : explanation.copies) copies.Append(CopyJson(entry, report.names));
  object.Set("copies", std::move(copies));
}

void AddReport(Page& page, const Report& report) {
  const Explanation& explanation = report.explanation;
  const Graph& graph = report.names.graph();
  const Buffers buffers(graph);
  for (std::string& line : TotalLines(report, /*after_groups=*/false)) page.AddSummary(std::move(line));
  for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal})
    page.AddRuleSet(ToString(rules));
  // All groups come first, since the page may run out of pictures.
  for (const Group& group : explanation.groups)
    page.AddRow(graph, buffers, GroupRow(explanation, group, report.names, /*most=*/kNone));
  for (std::size_t k = 0; k < explanation.groups.size(); ++k) {
    if (explanation.groups[k].members.size() == 1) continue;
    for (const std::size_t member : explanation.groups[k].members) {
      PageRow row = CopyRow(explanation.copies[member], report.names);
      row.group = k;
      page.AddRow(graph, buffers, row);
    }
  }
}

}  // namespace copyproof::cli
