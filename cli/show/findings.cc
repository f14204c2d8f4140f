#include "cli/show/findings.h"

#include <array>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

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

constexpr std::array<KindNames, 7> kKinds = {{
    {TrialKind::kProved, "proved", "proved"},
    {TrialKind::kWrongDeletion, "wrong deletion", "wrong deletions"},
    {TrialKind::kCrash, "crash", "crashes"},
    {TrialKind::kHang, "hang", "hangs"},
    {TrialKind::kUnreadable, "unreadable output", "unreadable outputs"},
    {TrialKind::kUnknown, "unknown", "unknown"},
    {TrialKind::kSkipped, "skipped", "skipped"},
}};

std::string StoryOf(const Finding& finding) {
  const Trial& trial = finding.trial;
  std::string story = Printable(trial.result.detail) + "\n";
  if (trial.counterexample) {
    story = VerdictText({Outcome::kRefuted, trial.counterexample}, NameIndex(finding.before.graph));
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
    SetVerdict(object, {Outcome::kRefuted, trial.counterexample}, NameIndex(finding.before.graph));
  } else {
    object.Set("detail", trial.result.detail);
  }
  return object;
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
  return text + MissedText(report) + Totals(report);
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
}

std::map<std::string, std::string> Illustrations(const Finding& finding) {
  std::map<std::string, std::string> files = {{"story.txt", StoryOf(finding)}};
  const Graph& graph = finding.before.graph;
  const auto& counterexample = finding.trial.counterexample;
  if (!counterexample && graph.node_limit() > kLargestWholePicture) return files;
  files["picture.dot"] = counterexample ? DrawCounterexample(graph, *counterexample) : DrawGraph(graph);
  if (auto svg = RenderSvg(files["picture.dot"])) files["picture.svg"] = *std::move(svg);
  return files;
}

}  // namespace copyproof::cli
