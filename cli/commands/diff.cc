#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/features.h"
#include "cli/commands/gate_flags.h"
#include "cli/interrupt.h"
#include "cli/show/findings.h"
#include "cli/show/judgement.h"
#include "cli/show/replay_script.h"
#include "cli/show/text.h"
#include "fuzz/differential/differential.h"
#include "fuzz/differential/exchange.h"
#include "graph/formats/idle_settings.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultSeconds = 10;
constexpr double kLongestTimeout = 1e6;
// A small graph that needs more is a loop that stays unknown, and would take the time of thousands of others.
constexpr std::uint64_t kBudgetDivisorForRandomGraphs = 20;

// The folder is made only when there is something to put in it.
void CheckFolderCanBeMade(const fs::path& folder) {
  if (folder.empty()) throw Stop("--findings: the folder's name is empty");
  std::error_code ignored;
  fs::path existing = fs::absolute(folder, ignored);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (fs::is_directory(existing, ignored) && access(existing.c_str(), W_OK | X_OK) == 0) return;
  throw Stop(fmt::format("--findings {}: '{}' is not a folder that can be written in", folder.string(),
                         existing.string()));
}

// The campaign reads its files by itself, so no reader's warning reaches the user.
void WarnOfMisspeltOptions(Options overrides, Context& context) {
  overrides.erase(std::string(kDonateOption));  // Whether its inputs exist depends on the file.
  Graph empty;
  empty.SetOptions(std::move(overrides));
  for (const std::string& warning : formats::CheckForIdleSettings(empty, {})) context.Warn("--" + warning);
}

class Diff : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "diff",
        .summary = "Test another pass on files or random graphs, and reduce what it gets wrong",
        .arguments = gate_.After(
            {{"FILES", &files_, "The graphs to try; without any, random ones"},
             {"--pass", &pass_,
              "Run this for each graph, with no shell; it may use {in}, {out} and {options}", "CMD"},
             {"--worker", &worker_, "Or start this once, and speak JSON Lines to it", "CMD"},
             {"--rules", &rules_, "Or test one of copyproof's rule sets", "NAME", false, RuleSetNames()},
             {"--format", &format_, "Of {in} and {out}", "NAME", false, {"txt", "air", "graph"}},
             {"--timeout", &timeout_, "Seconds after which a call is a hang", "N"},
             {"--seed", &seed_, "Of the random graphs", "S"},
             {"--seconds", &seconds_, "How long to try random graphs (default: 10, unless --count is given)",
              "N"},
             {"--count", &count_, "How many random graphs to try", "N"},
             {"--profile", &profile_, "What they may hold", "NAME", false, {"full", "functional", "values"}},
             {"--with", &with_, "Allow them a further feature, such as parts or write-backs", "FEATURE"},
             {"--without", &without_, "Leave this feature out, such as loops or oddities", "FEATURE"},
             {"--run-every", &run_every_,
              "Have a worker run one in so many proved graphs for real; 0 for none", "N"},
             {"--require", &require_, "Fail if fewer deletions than this are judged", "N"},
             {"--findings", &findings_, "Where each new finding gets a folder", "DIR"},
             {"--no-save", &no_save_, "Only report findings"},
             {"--known", &known_, "Signatures that do not fail the run, one a line", "FILE"},
             {"--reduce-seconds", &reduce_seconds_, "The longest reduction of one finding; 0 for none",
              "N"}}),
        .examples = {
            "copyproof diff --pass './my-pass {in} {out} {options}' --seconds 60 --findings findings",
            "copyproof diff --pass './my-pass {in} {out}' --known known.txt dumps/*.txt",
            "copyproof diff --rules ge --seconds 60",
            "copyproof diff --worker scripts/inductor/worker --profile functional"}};
  }

  Exit Run(Context& context) override {
    ClearReports(context);
    const SubjectFactory subject = MakeSubject(context);
    DiffSettings settings = MakeSettings(context);

    const Interrupt interrupt;
    settings.stop = interrupt.token();
    const DiffReport report = OrStop(RunShowingProgress(subject, settings, context));
    context.Print(DiffText(report, folders_));
    SetDiffReport(context.json(), report, folders_);
    const std::string shortfall =
        interrupt.happened() ? "interrupted: the run is not complete" : Shortfall(report);
    gate_.WriteReports("copyproof diff", CiResults(report, folders_, files_, shortfall));
    if (interrupt.happened()) {
      context.Warn(shortfall);
      return interrupt.exit();
    }
    if (report.outcomes.size() == 1 && report.outcomes.contains(TrialKind::kSkipped)) {
      context.Warn("every graph was skipped, so nothing was tested");
    } else if (report.deletions == 0) {
      context.Warn(
          "NO DELETION WAS JUDGED, so this run says nothing of the pass's deletions; --require 1 fails such "
          "a run");
    }
    if (!shortfall.empty()) context.Complain(shortfall);
    return report.findings.empty() && shortfall.empty() ? Exit::kSuccess : Exit::kRefuted;
  }

 private:
  // However the run ends, an earlier run's green report must not stay.
  void ClearReports(const Context& context) const {
    std::vector<fs::path> inputs(files_.begin(), files_.end());
    inputs.emplace_back(known_);
    gate_.CheckReports(context, std::move(inputs));
    gate_.WriteReports("copyproof diff", {{.name = "the run",
                                           .status = CiResult::Status::kUnknown,
                                           .rule = "not-judged",
                                           .message = "it did not finish"}});
  }

  std::string Shortfall(const DiffReport& report) const {
    if (report.deletions >= require_) return {};
    return fmt::format("{} judged, and --require asks for {}", Counted(report.deletions, "deletion"),
                       require_);
  }

  SubjectFactory MakeSubject(Context& context) const {
    if (std::ranges::count(std::array{pass_.empty(), worker_.empty(), rules_.empty()}, false) != 1) {
      throw Stop("name the pass to test with exactly one of --pass, --worker and --rules");
    }
    if (!rules_.empty()) return RuleSetSubject(*ParseRuleSet(rules_));
    const auto [flag, command] = Choice();
    const Expected<Words> words = SplitWords(command);
    if (!words) throw Stop(fmt::format("{}: {}", flag, words.error().message));
    for (const char* shell_word : {"<", ">", "|", "&&", ";"}) {
      if (std::ranges::count(*words, shell_word) == 0) continue;
      context.Warn(
          fmt::format("{}: no shell reads the command, so '{}' is a plain argument", flag, shell_word));
    }
    const Format format = FormatsByExtension().at(format_);
    if (!worker_.empty()) return WorkerSubject(*words, format);
    const std::string text = fmt::to_string(fmt::join(*words, " "));
    if (text.find("{in}") != text.npos && text.find("{out}") != text.npos)
      return CommandSubject(*words, format);
    throw Stop("--pass: the command needs {in}, the graph to read, and {out}, the file to write");
  }

  std::pair<std::string, std::string> Choice() const {
    if (!pass_.empty()) return {"--pass", pass_};
    return worker_.empty() ? std::pair("--rules", rules_) : std::pair("--worker", worker_);
  }

  void CheckFlags(const SharedFlags& shared) const {
    if (timeout_ <= 0 || timeout_ > kLongestTimeout)
      throw Stop("--timeout must be above 0 and at most 1000000");
    if (files_.empty() && !shared.options.empty())
      throw Stop("--option needs FILES: random graphs have their own options");
    if (files_.empty() && !shared.effects.empty())
      throw Stop("--effects needs FILES: random graphs use no effects file");
    if (!files_.empty() && !with_.empty())
      throw Stop("--with is for random graphs, and cannot go with FILES");
    if (!files_.empty() && !without_.empty())
      throw Stop("--without is for random graphs, and cannot go with FILES");
    for (const std::string& file : files_) {
      std::error_code ignored;
      if (file != "-" && !fs::exists(file, ignored))
        throw Stop(fmt::format("{}: there is no such file", file));
    }
    if (!no_save_) CheckFolderCanBeMade(findings_);
  }

  DiffSettings MakeSettings(Context& context) const {
    CheckFlags(context.flags());
    const ReadSettings reading = context.read_settings();
    WarnOfMisspeltOptions(reading.overrides, context);
    DiffSettings settings = {
        .duration = Seconds(std::numeric_limits<double>::infinity()),
        .jobs = context.jobs(),
        .call_limit = Seconds(timeout_),
        .reduction_limit = Seconds(reduce_seconds_),
        .known = known_.empty() ? std::set<std::string>() : OrStop(ReadKnownSignatures(known_)),
        .prover = context.prover_settings(),
        .run_every = run_every_,
        .confirm_findings = !no_save_};
    settings.prover.waived = gate_.Waived();
    if (!files_.empty()) {
      settings.specimens = FileSpecimens({files_.begin(), files_.end()}, reading);
      settings.count = files_.size();
      return settings;
    }
    settings.specimens = GeneratedSpecimens(seed_, ProfileNamed(profile_, with_, without_));
    settings.prover.budget /= kBudgetDivisorForRandomGraphs;
    if (count_ != 0) settings.count = count_;
    if (seconds_ != 0 || count_ == 0) settings.duration = Seconds(seconds_ != 0 ? seconds_ : kDefaultSeconds);
    return settings;
  }

  Expected<DiffReport> RunShowingProgress(const SubjectFactory& subject, DiffSettings settings,
                                          Context& context) {
    Progress progress(context.console(), "graphs tried");
    settings.on_progress = [&](std::uint64_t graphs) {
      progress.Count(graphs, files_.empty() ? count_ : files_.size());
    };
    settings.on_warning = [&](const std::string& warning) { context.Warn(warning); };
    settings.on_finding = [&](const Finding& finding) -> Expected<void> {
      context.console().Diagnose(fmt::format("found {} ({})\n", Printable(finding.trial.signature),
                                             Counted(finding.before.graph.Nodes().size(), "node")));
      if (no_save_) return {};
      auto extras = Illustrations(finding);
      extras["replay.sh"] = ReplayScript(MakeReplay(context.flags()), ReplayFileOf(finding));
      return SaveFinding(finding, findings_, extras).map([&](const fs::path& folder) {
        folders_[finding.trial.signature] = folder;
      });
    };
    return RunDifferential(subject, settings);
  }

  Replay MakeReplay(const SharedFlags& shared) const {
    const auto [flag, command] = Choice();
    Replay replay = {.pass_flag = flag,
                     .pass = OrStop(SplitWords(command)),
                     .effects = shared.effects,
                     .waived = fmt::to_string(fmt::join(NamesOf(gate_.Waived()), ",")),
                     .defaults = {{"--reduce-seconds", "0"},
                                  {"--format", format_},
                                  {"--timeout", fmt::to_string(timeout_)}},
                     .findings = findings_};
    if (shared.budget != SharedFlags().budget)
      replay.defaults.emplace_back("--budget", fmt::to_string(shared.budget));
    if (run_every_ == 0) replay.defaults.emplace_back("--run-every", "0");
    return replay;
  }

  std::vector<std::string> files_;
  std::string pass_;
  std::string worker_;
  std::string rules_;
  std::string format_ = "txt";
  double timeout_ = DiffSettings().call_limit.count();
  std::uint64_t seed_ = 0;
  double seconds_ = 0;
  std::uint64_t count_ = 0;
  std::string profile_ = "full";
  std::vector<std::string> with_;
  std::vector<std::string> without_;
  std::uint64_t run_every_ = DiffSettings().run_every;
  std::uint64_t require_ = 0;
  GateFlags gate_;
  std::string findings_ = "findings";
  bool no_save_ = false;
  std::string known_;
  double reduce_seconds_ = DiffSettings().reduction_limit.count();
  SavedFolders folders_;
};

}  // namespace

std::unique_ptr<Command> DiffCommand() { return std::make_unique<Diff>(); }

}  // namespace copyproof::cli
