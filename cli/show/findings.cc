#include "cli/show/findings.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/judgement.h"
#include "cli/show/picture.h"
#include "cli/show/story.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"

namespace copyproof::cli {
namespace {

constexpr std::size_t kLargestWholePicture = 200;

struct KindNames {
  TrialKind kind;
  std::string_view one;
  std::string_view many;
};

constexpr std::array<KindNames, 10> kKinds = {{
    {TrialKind::kProved, "proved", "proved"},
    {TrialKind::kWrongDeletion, "wrong deletion", "wrong deletions"},
    {TrialKind::kWrongResult, "wrong result", "wrong results"},
    {TrialKind::kCrash, "crash", "crashes"},
    {TrialKind::kHang, "hang", "hangs"},
    {TrialKind::kUnreadable, "unreadable output", "unreadable outputs"},
    {TrialKind::kInsertion, "refuted insertion", "refuted insertions"},
    {TrialKind::kOddity, "error on an oddity", "errors on oddities"},
    {TrialKind::kUnknown, "unknown", "unknown"},
    {TrialKind::kSkipped, "skipped", "skipped"},
}};

const Graph& JudgedGraph(const Finding& finding) {
  return FirstGraph(finding.before.graph, finding.trial.result);
}

std::string RealRunText(const RealRun& run) {
  if (run.kind == RealRun::Kind::kAgrees) return "Not confirmed: a real run gives the right results.\n";
  return fmt::format("{}: {}\n", run.differs() ? "Confirmed by a real run" : "Not run for real",
                     Printable(run.detail));
}

std::string StoryOf(const Finding& finding) {
  const Trial& trial = finding.trial;
  std::string story = Printable(trial.result.detail) + "\n";
  if (trial.counterexample) {
    story = VerdictText({Outcome::kRefuted, trial.counterexample}, NameIndex(JudgedGraph(finding)));
    if (trial.real_run) story += RealRunText(*trial.real_run);
  }
  if (finding.reduction == Reduction::kNotReproduced) {
    story += "Not reduced: a second call, with only what before.graph holds, did not fail in this way.\n";
  }
  return story;
}

std::string FindingText(const Finding& finding, std::uint64_t hits, const SavedFolders& folders) {
  std::string text =
      fmt::format("{}: {}, {}{}, from {}\n", Printable(finding.trial.signature), Counted(hits, "graph"),
                  finding.reduction == Reduction::kMinimal ? "reduced to " : "",
                  Counted(finding.before.graph.Nodes().size(), "node"), Printable(finding.origin));
  const std::string story = StoryOf(finding);
  text += fmt::format("  {}\n", Replaced(story.substr(0, story.size() - 1), '\n', "\n  "));
  if (const auto folder = folders.find(finding.trial.signature); folder != folders.end()) {
    text += fmt::format("  saved in {}\n", Printable(folder->second.string()));
  }
  return text + "\n";
}

std::string MissedText(const DiffReport& report) {
  std::multimap<std::uint64_t, std::string_view, std::greater<>> by_count;
  std::uint64_t total = 0;
  for (const auto& [cause, count] : report.missed) {
    by_count.emplace(count, cause);
    total += count;
  }
  if (total == 0) return {};
  std::string text = fmt::format("{}, by cause:\n", Counted(total, "missed deletion"));
  for (const auto& [count, cause] : by_count) text += fmt::format("{:>8}  {}\n", count, Printable(cause));
  return text;
}

// What the run has tested.
std::string Coverage(const DiffReport& report) {
  std::string text = Counted(report.deletions, "deletion") + " judged";
  if (!report.waived.empty()) text += fmt::format(", waiving {}", fmt::join(NamesOf(report.waived), ", "));
  if (report.ran + report.not_run != 0)
    text += fmt::format("; {} run for real", Counted(report.ran, "proved graph"));
  if (report.not_run != 0) text += fmt::format(", and {} could not be", report.not_run);
  return text + "\n";
}

std::string Totals(const DiffReport& report) {
  std::vector<std::string> parts;
  for (const auto& [kind, one, many] : kKinds) {
    if (report.outcomes.contains(kind)) parts.push_back(Counted(report.outcomes.at(kind), one, many));
  }
  return fmt::format("{}{}{}; {}, {} known\n", Counted(report.graphs, "graph"), parts.empty() ? "" : ": ",
                     fmt::join(parts, ", "), Counted(report.findings.size(), "new finding"),
                     report.hits.size() - report.findings.size());
}

Json FindingJson(const Finding& finding, std::uint64_t hits, const SavedFolders& folders) {
  const Trial& trial = finding.trial;
  const auto folder = folders.find(trial.signature);
  Json object = Json::Object({{"signature", trial.signature},
                              {"kind", ToString(trial.result.kind)},
                              {"graphs", hits},
                              {"origin", finding.origin},
                              {"nodes", finding.before.graph.Nodes().size()},
                              {"reduction", ToString(finding.reduction)},
                              {"folder", folder == folders.end() ? Json() : Json(folder->second.string())}});
  if (trial.counterexample) {
    SetVerdict(object, {Outcome::kRefuted, trial.counterexample}, NameIndex(JudgedGraph(finding)));
  } else {
    object.Set("detail", trial.result.detail);
  }
  if (trial.real_run) {
    object.Set("confirmed", trial.real_run->differs());
    object.Set("difference", trial.real_run->differs() ? trial.real_run->detail : "");
    if (trial.real_run->kind == RealRun::Kind::kNotRun) object.Set("not_run", trial.real_run->detail);
  }
  return object;
}

// The user's own file if one showed it, as that is what a viewer can open.
std::string FileOf(const Finding& finding, const SavedFolders& folders,
                   const std::vector<std::string>& files) {
  if (std::ranges::count(files, finding.origin) != 0) return finding.origin;
  const auto folder = folders.find(finding.trial.signature);
  return folder == folders.end() ? "" : (folder->second / ReplayFileOf(finding)).string();
}

}  // namespace

std::string DiffText(const DiffReport& report, const SavedFolders& folders) {
  std::string text;
  for (const auto& [signature, finding] : report.findings) {
    text += FindingText(finding, report.hits.at(signature), folders);
  }
  for (const auto& [signature, hits] : report.hits) {
    if (report.findings.contains(signature)) continue;
    text += fmt::format("known: {} ({})\n", Printable(signature), Counted(hits, "graph"));
  }
  for (const auto& [kind, first] : report.first_undecided) {
    text +=
        fmt::format("first {}: {}: {}\n", ToString(kind), Printable(first.first), Printable(first.second));
  }
  if (report.not_run != 0) {
    text += fmt::format("first not run: {}: {}\n", Printable(report.first_not_run.first),
                        Printable(report.first_not_run.second));
  }
  for (const std::string& signature : report.unseen)
    text += fmt::format("known, but not seen: {}\n", Printable(signature));
  return text + MissedText(report) + Coverage(report) + Totals(report);
}

void SetDiffReport(Json& object, const DiffReport& report, const SavedFolders& folders) {
  Json outcomes = Json::Object();
  for (const auto& [kind, count] : report.outcomes) outcomes.Set(ToString(kind), count);
  Json findings = Json::Array();
  Json known = Json::Object();
  for (const auto& [signature, hits] : report.hits) {
    if (const auto found = report.findings.find(signature); found != report.findings.end()) {
      findings.Append(FindingJson(found->second, hits, folders));
    } else {
      known.Set(signature, hits);
    }
  }
  Json missed = Json::Object();
  for (const auto& [cause, count] : report.missed) missed.Set(cause, count);
  object.Set("graphs", report.graphs);
  object.Set("outcomes", std::move(outcomes));
  object.Set("findings", std::move(findings));
  object.Set("known", std::move(known));
  object.Set("missed", std::move(missed));
  object.Set("deletions", report.deletions);
  object.Set("ran", report.ran);
  object.Set("not_run", report.not_run);
  object.Set("unseen", std::vector<std::string>(report.unseen.begin(), report.unseen.end()));
  object.Set("waived", NamesOf(report.waived));
}

std::vector<CiResult> CiResults(const DiffReport& report, const SavedFolders& folders,
                                const std::vector<std::string>& files, const std::string& shortfall) {
  using Status = CiResult::Status;
  std::vector<CiResult> results = {
      {.name = "deletions judged", .message = Coverage(report) + Totals(report)}};
  if (!shortfall.empty()) {
    results.front().status = Status::kFailed;
    results.front().rule = "too-little-tested";
    results.front().message.insert(0, shortfall + "\n");
  }
  for (const auto& [signature, hits] : report.hits) {
    if (const auto found = report.findings.find(signature); found != report.findings.end()) {
      results.push_back({signature, FileOf(found->second, folders, files), Status::kFailed, signature,
                         FindingText(found->second, hits, folders)});
    } else {
      results.push_back({signature, "", Status::kSkipped, signature, "known: " + Counted(hits, "graph")});
    }
  }
  for (const auto& [kind, first] : report.first_undecided) {
    const std::string name(ToString(kind));
    results.push_back({name, "", Status::kSkipped, name,
                       fmt::format("{}; the first is {}: {}", Counted(report.outcomes.at(kind), "graph"),
                                   Printable(first.first), Printable(first.second))});
  }
  return results;
}

std::map<std::string, std::string> Illustrations(const Finding& finding) {
  std::map<std::string, std::string> files = {{"story.txt", StoryOf(finding)}};
  const Graph& graph = JudgedGraph(finding);
  const auto& counterexample = finding.trial.counterexample;
  if (!counterexample && graph.node_limit() > kLargestWholePicture) return files;
  files["picture.dot"] = counterexample ? DrawCounterexample(graph, *counterexample) : DrawGraph(graph);
  if (auto svg = RenderSvg(files["picture.dot"])) files["picture.svg"] = *std::move(svg);
  return files;
}

}  // namespace copyproof::cli
