#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/comparison.h"
#include "cli/commands/dump_folder.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/assumptions.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

// Judges pairs of files, and keeps what holds of them all.
class Verification {
 public:
  Verification(Context& context, Prover& prover, Progress& progress, Page* page)
      : context_(context), prover_(prover), progress_(progress), page_(page) {}

  void WarnOfRaceIn(const Graph& before, const std::string& path) {
    progress_.Begin("looking for races");
    WarnOfRace(ProofSession(prover_, before).FindRace(), path, context_);
  }

  // `path` is where `after` came from. `title` is empty, or ends with ": ".
  void Report(const Graph& before, const Graph& after, const std::string& path, const std::string& title,
              Json& json) {
    progress_.Begin("proving");
    const NameIndex names(before);
    const Judgement judgement = Compare(names, after, path, prover_);
    const Verdict& verdict = judgement.verdict;
    for (const std::string& warning : verdict.warnings) context_.Warn(fmt::format("{}: {}", path, warning));
    ShowJudgement(judgement, names, title, context_, json, page_);
    assumes_.merge(AssumptionsOf(verdict));
    worst_ = Worst(worst_, ExitFor(verdict.outcome));
    if (confirmation_ && confirmation_->accepted) confirmation_ = verdict.confirmation;
  }

  void ReportFolder(const fs::path& folder, bool later) {
    const auto [compilations, warnings] = ReadDumpFolder(folder);
    for (const std::string& warning : warnings) context_.Warn(warning);
    if (compilations.empty()) {
      throw Stop(fmt::format("{}: holds no ge_proto_*_{}.txt; run GE again with: {}", folder.string(),
                             kBeforeStage, DumpLevelLine()));
    }
    std::vector<std::string> errors;
    Json graphs = Json::Array();
    for (const Compilation& compilation : compilations) {
      Json json = Json::Object({{"name", compilation.title}});
      try {
        ReportCompilation(compilation, later, json);
      } catch (const Stop& stop) {
        errors.push_back(fmt::format("{}: {}", compilation.title, stop.what()));
        json.Set("error", stop.what());
        worst_ = Worst(worst_, Exit::kError);
      }
      graphs.Append(std::move(json));
    }
    if (worst_ == Exit::kRefuted && !later) {
      context_.Print(
          "GE's next step may put a copy back, though it orders no reader before a writer. To judge its "
          "result too, add --later.\n");
    }
    if (compilations.size() == 1 && worst_ == Exit::kError) throw Stop(errors.front());
    for (const std::string& error : errors) {
      context_.Complain(error);
      if (page_ != nullptr) page_->AddSummary(Printable(error));
    }
    for (const Outcome outcome : {Outcome::kProved, Outcome::kRefuted, Outcome::kUnknown}) {
      if (ExitFor(outcome) == worst_) context_.json().Set("verdict", ToString(outcome));
    }
    if (!errors.empty()) context_.json().Set("error", errors.front());
    SetConfirmation(context_.json(), errors.empty() ? confirmation_ : std::nullopt);
    context_.json().Set("graphs", std::move(graphs));
  }

  // Tells the assumptions of all the verdicts, so that each piece of advice is given once.
  Exit Conclude() {
    context_.Print(AssumptionsText(assumes_));
    SetAssumptions(context_.json(), assumes_);
    if (page_ != nullptr) {
      for (std::string& line : AssumptionLines(assumes_)) page_->AddSummary(std::move(line));
    }
    return worst_;
  }

 private:
  void ReportCompilation(const Compilation& compilation, bool later, Json& json) {
    const auto require = [&](const fs::path& dump, std::string_view stage) {
      if (!dump.empty()) return;
      const fs::path& alone = !compilation.after.empty()    ? compilation.after
                              : !compilation.before.empty() ? compilation.before
                                                            : compilation.later;
      throw Stop(fmt::format("there is no dump of stage {} to go with {}; run GE again with: {}", stage,
                             alone.string(), DumpLevelLine()));
    };
    require(compilation.before, kBeforeStage);
    require(compilation.after, kAfterStage);
    json.Set("before", compilation.before.string());
    progress_.Begin("reading");
    const Document before = ReadFirstGraph(compilation.before, context_);
    WarnOfRaceIn(before.graph, compilation.before);
    const auto report = [&](const std::string& path, std::string_view when, Json& into) {
      into.Set("after", path);
      progress_.Begin("reading");
      Report(before.graph, ReadAfter(path, before, context_).graph, path,
             fmt::format("{}{}: ", Printable(compilation.title), when), into);
    };
    report(compilation.after, "", json);
    if (!later) return;
    require(compilation.later, kLaterStage);
    Json next = Json::Object();
    report(compilation.later, ", after GE's next step", next);
    json.Set("later", next);
  }

  Context& context_;
  Prover& prover_;
  Progress& progress_;
  Page* page_;  // Null without --html.
  Assumptions assumes_;
  Exit worst_ = Exit::kSuccess;
  std::optional<Confirmation> confirmation_ = Confirmation{.accepted = true};  // Or the first abstention.
};

class Verify : public Command {
 public:
  Usage Describe() override {
    return {.name = "verify",
            .summary = "Judge what any pass did to a graph's copies",
            .arguments = proof_flags_.After(
                {{"BEFORE", &before_, "The graph before the pass, or a folder of GE's dumps", "",
                  /*required=*/true},
                 {"AFTER", &after_, "The graph after the pass; leave it out with a folder"},
                 {"--later", &later_, "With a folder: also judge the dump after GE's next step"},
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}}),
            .examples = {"copyproof verify before.txt after.txt",
                         "copyproof verify dumps/ --later --html report.html"}};
  }

  Exit Run(Context& context) override {
    CheckUsage();
    const bool folder = after_.empty();
    std::optional<Page> page;
    if (!html_.empty()) page.emplace(html_, Printable(folder ? before_ : before_ + " → " + after_));
    Progress progress(context.console(), "reading");
    const Document before = folder ? Document() : ReadFirstGraph(before_, context);
    const Document after = folder ? Document() : ReadAfter(after_, before, context);

    ProverSettings settings = proof_flags_.Settings(context, folder || IsGeFile(before) || IsGeFile(after));
    settings.on_progress = [&](std::size_t done, std::size_t total) { progress.Count(done, total); };
    Prover prover(settings);
    Verification verification(context, prover, progress, page ? &*page : nullptr);
    if (folder) {
      verification.ReportFolder(before_, later_);
    } else {
      verification.WarnOfRaceIn(before.graph, before_);
      verification.Report(before.graph, after.graph, after_, "", context.json());
    }
    const Exit exit = verification.Conclude();
    progress.Begin("writing");
    proof_flags_.Finish(prover, context);
    if (page) page->Write(context);
    return exit;
  }

 private:
  void CheckUsage() const {
    std::error_code ignored;
    const bool folder = fs::is_directory(before_, ignored);
    if (folder && !after_.empty())
      throw Stop(fmt::format("{}: is a folder; give a folder alone, or two files", before_));
    if (!folder && after_.empty()) {
      throw Stop(fmt::format("{}: is no folder; give two files, or one folder of GE's dumps", before_));
    }
    if (later_ && !folder) throw Stop("--later needs a folder of GE's dumps");
    if (before_ == "-" && after_ == "-")
      throw Stop("only one of the two graphs can come from standard input");
  }

  std::string before_;
  std::string after_;
  std::string html_;
  bool later_ = false;
  ProofFlags proof_flags_;
};

}  // namespace

std::unique_ptr<Command> VerifyCommand() { return std::make_unique<Verify>(); }

}  // namespace copyproof::cli
