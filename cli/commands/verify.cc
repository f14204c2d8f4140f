#include <filesystem>
#include <memory>
#include <optional>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/dump_folder.h"
#include "cli/commands/proof_flags.h"
#include "cli/commands/trial.h"
#include "cli/show/assumptions.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "graph/parallel.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

// Reports trials, and keeps what holds of them all.
class Verification {
 public:
  Verification(Context& context, ProofFlags& flags, Progress& progress, Page* page)
      : context_(context), flags_(flags), progress_(progress), page_(page) {}

  void ReportPair(const std::string& before, const std::string& after) {
    Trial trial(context_, progress_);
    trial.ReadBefore(before);
    trial.Judge(after, [&](bool from_ge) { return Settings(from_ge); });
    Account(trial);
    Report(trial.results().front().judgement, trial.names(), "", context_.json());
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
    const ProverSettings settings = Settings(/*from_ge=*/true);
    // Queries are numbered as they come.
    ParallelInOrder(
        compilations.size(), settings.on_query ? 1 : context_.jobs(),
        [&](std::size_t k) { return Try(compilations[k], later, settings); },
        [&](const Tried& tried) { graphs.Append(ReportCompilation(tried, errors)); });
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
    flags_.Finish(statistics_, context_);
    return worst_;
  }

 private:
  struct Tried {
    const Compilation& compilation;
    std::unique_ptr<Context> quiet;
    std::unique_ptr<Trial> trial;
    std::optional<std::string> error;
  };

  ProverSettings Settings(bool from_ge) {
    ProverSettings settings = flags_.Settings(context_, from_ge);
    settings.on_progress = [&](std::size_t done, std::size_t total) { progress_.Count(done, total); };
    return settings;
  }

  Tried Try(const Compilation& compilation, bool later, const ProverSettings& settings) const {
    const auto require = [&](const fs::path& dump, std::string_view stage) {
      if (!dump.empty()) return;
      const fs::path& alone = !compilation.after.empty()    ? compilation.after
                              : !compilation.before.empty() ? compilation.before
                                                            : compilation.later;
      throw Stop(fmt::format("there is no dump of stage {} to go with {}; run GE again with: {}", stage,
                             alone.string(), DumpLevelLine()));
    };
    Tried tried = {compilation, std::make_unique<Context>(context_.Quiet())};
    tried.trial = std::make_unique<Trial>(*tried.quiet, progress_);
    const auto judge = [&](const fs::path& path) {
      tried.trial->Judge(path, [&](bool) { return settings; });
    };
    try {
      require(compilation.before, kBeforeStage);
      require(compilation.after, kAfterStage);
      tried.trial->ReadBefore(compilation.before);
      judge(compilation.after);
      if (later) require(compilation.later, kLaterStage);
      if (later) judge(compilation.later);
    } catch (const Stop& stop) {
      tried.error = stop.what();
    }
    return tried;
  }

  Json ReportCompilation(const Tried& tried, std::vector<std::string>& errors) {
    const Trial& trial = *tried.trial;
    context_.PassOn(*tried.quiet);
    Account(trial);
    Json json = Json::Object({{"name", tried.compilation.title}});
    if (!trial.before_path().empty()) json.Set("before", trial.before_path());
    if (trial.has_read_before()) json.Set("after", tried.compilation.after.string());
    const std::vector<Trial::Result>& results = trial.results();
    if (!results.empty())
      Report(results[0].judgement, trial.names(), Printable(tried.compilation.title) + ": ", json);
    if (results.size() > 1) {
      Json next = Json::Object({{"after", results[1].path}});
      Report(results[1].judgement, trial.names(),
             Printable(tried.compilation.title) + ", after GE's next step: ", next);
      json.Set("later", next);
    }
    if (tried.error) {
      errors.push_back(fmt::format("{}: {}", tried.compilation.title, *tried.error));
      json.Set("error", *tried.error);
      worst_ = Worst(worst_, Exit::kError);
    }
    return json;
  }

  void Account(const Trial& trial) {
    statistics_.solver_calls += trial.statistics().solver_calls;
    statistics_.memo_hits += trial.statistics().memo_hits;
  }

  // `title` is empty, or ends with ": ".
  void Report(const Judgement& judgement, const NameIndex& names, const std::string& title, Json& json) {
    const Verdict& verdict = judgement.verdict;
    ShowJudgement(judgement, names, title, context_, json, page_);
    assumes_.merge(AssumptionsOf(verdict));
    worst_ = Worst(worst_, ExitFor(verdict.outcome));
    if (confirmation_ && confirmation_->accepted) confirmation_ = verdict.confirmation;
  }

  Context& context_;
  ProofFlags& flags_;
  Progress& progress_;
  Page* page_;  // Null without --html.
  Assumptions assumes_;
  ProverStatistics statistics_;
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
    Verification verification(context, proof_flags_, progress, page ? &*page : nullptr);
    folder ? verification.ReportFolder(before_, later_) : verification.ReportPair(before_, after_);
    progress.Begin("writing");
    const Exit exit = verification.Conclude();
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
