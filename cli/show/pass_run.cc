#include "cli/show/pass_run.h"

#include <fmt/format.h>

#include "cli/context.h"
#include "cli/show/story.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"

namespace copyproof::cli {
namespace {

constexpr std::size_t kWidestNameColumn = 40;

Assumptions AssumedFor(const PassRun& run, NodeId copy) {
  return run.assumed.contains(copy) ? run.assumed.at(copy) : Assumptions();
}

bool DeletedInARace(const PassRun& run, const Decision& decision) {
  return decision.fate == Fate::kDeleted && AssumesRace(AssumedFor(run, decision.copy));
}

std::string CopyLines(const PassRun& run, const Graph& graph, const Console& console) {
  std::size_t name_width = 0;
  std::size_t size_width = 0;
  for (const Decision& decision : run.decisions) {
    name_width = std::max(name_width, std::min(Width(Title(graph.node(decision.copy))), kWidestNameColumn));
    if (run.bytes[decision.copy])
      size_width = std::max(size_width, SizeText(run.bytes[decision.copy]).size() + 2);
  }
  std::string text;
  for (const Decision& decision : run.decisions) {
    constexpr std::array kColours = {Colour::kGreen, Colour::kFaint, Colour::kRed};
    const std::string name = Title(graph.node(decision.copy));
    const auto bytes = run.bytes[decision.copy];
    text += fmt::format("{} {}{:{}}{:>{}}  {}{}\n",
                        console.Paint(fmt::format("{:<8}", ToString(decision.fate)),
                                      kColours.at(static_cast<std::size_t>(decision.fate))),
                        name, "", name_width - std::min(name_width, Width(name)),
                        bytes            ? SizeText(bytes)
                        : size_width > 0 ? "?"
                                         : "",
                        size_width, ReasonText(decision, graph),
                        DeletedInARace(run, decision) ? fmt::format("; proved {}", kOnlyNoWorse) : "");
  }
  if (run.rejections.empty()) return text.empty() ? text : text + "\n";
  const NameIndex names(graph);
  for (const auto& [copy, verdict] : run.rejections) {
    text +=
        fmt::format("\nThe deletion of {} is {}", Quoted(graph.node(copy).name), VerdictText(verdict, names));
  }
  return text + "\n";
}

std::string MaximalLine(const PassRun& run) {
  if (!run.deleted_by_maximal) return "";
  const Tally& best = *run.deleted_by_maximal;
  std::vector<std::string> gains;
  if (best.copies > run.deleted.copies)
    gains.push_back(Counted(best.copies - run.deleted.copies, "more copy", "more copies"));
  if (best.bytes > run.deleted.bytes) gains.push_back(SizeText(best.bytes - run.deleted.bytes) + " more");
  if (gains.empty()) return "--rules maximal would save no more; 'copyproof explain' says why.\n";
  return fmt::format("--rules maximal would save {}.\n", Listed(gains));
}

std::string ProofText(const PassRun& run) {
  if (run.deleted.copies == 0) return "";
  if (!run.confirmation) return ", WITHOUT proof";
  const auto racing = std::ranges::count_if(
      run.decisions, [&](const Decision& decision) { return DeletedInARace(run, decision); });
  return racing == 0 ? ", with proof" : fmt::format(", with proof, but {} of them {}", racing, kOnlyNoWorse);
}

}  // namespace

std::string PassRunText(const PassRun& run, const Graph& graph, std::string_view out,
                        const Console& console) {
  std::string text = NoCopiesText(run.coverage);
  if (!run.decisions.empty()) {
    text = fmt::format("Deleted {}{}; kept {}.", TallyText(run.deleted), ProofText(run),
                       run.decisions.size() - run.deleted.copies);
  }
  if (!IsStandardOutput(out)) text += fmt::format(" Wrote {}.", Printable(out));
  if (run.confirmation) text += " " + Sentence(ConfirmationText(*run.confirmation));
  if (const std::string left_out = LeftOutText(run.coverage); !left_out.empty()) text += "\n" + left_out;
  const PassRun::Seconds& seconds = run.seconds;
  return fmt::format(
      "{}{}\n{}{}Time: reading {:.3f} s, pass {:.3f} s, proofs {:.3f} s, checker {:.3f} s, writing {:.3f} "
      "s.\n",
      CopyLines(run, graph, console), text, AssumptionsText(run.assumes), MaximalLine(run), seconds.reading,
      seconds.pass, seconds.proofs, seconds.checker, seconds.writing);
}

void SetPassRun(Json& object, const PassRun& run, const Graph& graph) {
  const NameIndex names(graph);
  Json deleted = Json::Array();
  Json copies = Json::Array();
  for (const Decision& decision : run.decisions) {
    if (decision.fate == Fate::kDeleted) deleted.Append(graph.node(decision.copy).name);
    Json copy = DecisionJson(decision, graph);
    SetName(copy, graph.node(decision.copy));
    copy.Set("bytes", run.bytes[decision.copy]);
    if (decision.fate == Fate::kRejected) SetVerdict(copy, run.rejections.at(decision.copy), names);
    if (run.confirmation && decision.fate != Fate::kKept)
      SetAssumptions(copy, AssumedFor(run, decision.copy));
    copies.Append(std::move(copy));
  }
  const PassRun::Seconds& seconds = run.seconds;
  object.Set("verified", run.confirmation.has_value());
  SetConfirmation(object, run.confirmation);
  SetAssumptions(object, run.assumes);
  object.Set("saved", TallyJson(run.deleted));
  object.Set("left_out", TallyJson(run.coverage.left_out));
  if (run.deleted_by_maximal) object.Set("maximal_would_save", TallyJson(*run.deleted_by_maximal));
  object.Set("seconds", Json::Object({{"reading", seconds.reading},
                                      {"pass", seconds.pass},
                                      {"proofs", seconds.proofs},
                                      {"checker", seconds.checker},
                                      {"writing", seconds.writing}}));
  object.Set("deleted", std::move(deleted));
  object.Set("copies", std::move(copies));
}

}  // namespace copyproof::cli
