#include <filesystem>
#include <memory>
#include <optional>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/dump_files.h"
#include "cli/commands/dump_folder.h"
#include "cli/commands/gate_flags.h"
#include "cli/commands/verification.h"
#include "cli/commands/verify_each.h"
#include "cli/show/text.h"
#include "graph/parallel.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

void VerifyPair(const std::string& before, const std::string& after, Verification& verification) {
  Trial trial(verification.context(), verification.progress());
  trial.ReadBefore(before);
  trial.Judge(after, [&](bool from_ge) { return verification.Settings(from_ge); });
  verification.Account(trial);
  verification.Report(trial, trial.results().front(), "", verification.context().json());
}

struct Tried {
  const Compilation& compilation;
  std::unique_ptr<Context> quiet;
  std::unique_ptr<Trial> trial;
  std::optional<std::string> error;
};

const fs::path& SomeDump(const Compilation& compilation) {
  if (!compilation.after.empty()) return compilation.after;
  return compilation.before.empty() ? compilation.later : compilation.before;
}

Tried Try(const Compilation& compilation, bool later, const ProverSettings& settings,
          const Verification& verification) {
  const auto require = [&](const fs::path& dump, std::string_view stage) {
    if (!dump.empty()) return;
    throw Stop(fmt::format("there is no dump of stage {} to go with {}; run GE again with: {}", stage,
                           SomeDump(compilation).string(), DumpLevelLine()));
  };
  Tried tried = {compilation, std::make_unique<Context>(verification.context().Quiet())};
  tried.trial = std::make_unique<Trial>(*tried.quiet, verification.progress());
  const auto judge = [&](const fs::path& path) { tried.trial->Judge(path, [&](bool) { return settings; }); };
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

Json ReportCompilation(const Tried& tried, Verification& verification) {
  const Trial& trial = *tried.trial;
  const std::string& title = tried.compilation.title;
  verification.context().PassOn(*tried.quiet);
  verification.Account(trial);
  Json json = Json::Object({{"name", title}});
  if (!trial.before_path().empty()) json.Set("before", trial.before_path());
  if (trial.has_read_before()) json.Set("after", tried.compilation.after.string());
  const std::vector<Trial::Result>& results = trial.results();
  if (!results.empty()) verification.Report(trial, results[0], title, json);
  if (results.size() > 1) {
    Json next = Json::Object({{"after", results[1].path}});
    verification.Report(trial, results[1], title + ", after GE's next step", next);
    json.Set("later", next);
  }
  if (tried.error) {
    verification.NoteError(title, SomeDump(tried.compilation), *tried.error);
    json.Set("error", *tried.error);
  }
  return json;
}

void VerifyTensorMovePass(const fs::path& folder, bool later, Verification& verification) {
  Context& context = verification.context();
  const auto [compilations, warnings] = ReadDumpFolder(folder);
  for (const std::string& warning : warnings) context.Warn(warning);
  if (compilations.empty()) {
    throw Stop(fmt::format(
        "{}: holds no ge_proto_*_{}.txt; add --each to judge other numbered dumps, or run GE again with: {}",
        folder.string(), kBeforeStage, DumpLevelLine()));
  }
  Json graphs = Json::Array();
  const ProverSettings settings = verification.Settings(/*from_ge=*/true);
  ParallelInOrder(
      compilations.size(), verification.JobsFor(settings),
      [&](std::size_t k) { return Try(compilations[k], later, settings, verification); },
      [&](const Tried& tried) { graphs.Append(ReportCompilation(tried, verification)); });
  if (verification.worst() == Exit::kRefuted && !later) {
    context.Print(
        "GE's next step may put a copy back, though it orders no reader before a writer. To judge its "
        "result too, add --later.\n");
  }
  if (compilations.size() == 1 && verification.worst() == Exit::kError)
    throw Stop(verification.errors().front());
  verification.ConcludeFolder();
  context.json().Set("graphs", std::move(graphs));
}

class Verify : public Command {
 public:
  Usage Describe() override {
    return {.name = "verify",
            .summary = "Judge what any pass did to a graph's copies",
            .arguments = proof_flags_.After(gate_flags_.After(
                {{"BEFORE", &before_, "The graph before the pass, or a folder of dumps", "",
                  /*required=*/true},
                 {"AFTER", &after_, "The graph after the pass; leave it out with a folder"},
                 {"--later", &later_, "With a folder: also judge the dump after GE's next step"},
                 {"--each", &each_, "With a folder: judge each numbered dump against the one before"},
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}})),
            .examples = {"copyproof verify before.txt after.txt",
                         "copyproof verify dumps/ --later --html report.html",
                         "copyproof verify dumps/ --each --junit results.xml"}};
  }

  Exit Run(Context& context) override {
    CheckOutputs(context);
    std::vector<CiResult> results;
    Exit exit = Exit::kError;
    try {
      exit = Judge(context, results);
    } catch (const std::exception& error) {
      // Or the reports of an earlier run would stand for this one.
      gate_flags_.WriteReports(kSuite,
                               {ErrorResult(Subject(), after_.empty() ? before_ : after_, error.what())});
      throw;
    }
    gate_flags_.WriteReports(kSuite, results);
    return exit;
  }

 private:
  static constexpr std::string_view kSuite = "copyproof.verify";

  std::string Subject() const { return after_.empty() ? before_ : before_ + " → " + after_; }

  Exit Judge(Context& context, std::vector<CiResult>& results) {
    CheckUsage();
    std::optional<Page> page;
    if (!html_.empty()) page.emplace(html_, Printable(Subject()));
    Progress progress(context.console(), "reading");
    Verification verification(context, proof_flags_, gate_flags_.Waived(), progress, page ? &*page : nullptr);
    if (!after_.empty()) {
      VerifyPair(before_, after_, verification);
    } else if (each_) {
      VerifyEachStep(before_, verification);
    } else {
      VerifyTensorMovePass(before_, later_, verification);
    }
    progress.Begin("writing");
    verification.Conclude();
    if (page) page->Write(context);
    results = verification.results();
    return verification.worst();
  }

  void CheckOutputs(const Context& context) const {
    std::vector<fs::path> files = {context.flags().effects};
    for (const std::string& input : {before_, after_})
      files.emplace_back(input == "-" ? "/dev/stdin" : input);
    if (std::error_code ignored; fs::is_directory(before_, ignored)) {
      std::vector<std::string> told_later;
      ForEachFile(before_, told_later, [&](const fs::path& path) {
        if (HasGraphExtension(path)) files.push_back(path);
      });
    }
    CheckReplacesNone("--html", html_, files);
    files.emplace_back(html_);
    gate_flags_.CheckReports(context, files);
  }

  void CheckUsage() const {
    std::error_code ignored;
    const bool folder = fs::is_directory(before_, ignored);
    if (folder && !after_.empty())
      throw Stop(fmt::format("{}: is a folder; give a folder alone, or two files", before_));
    if (!folder && after_.empty()) {
      throw Stop(fmt::format("{}: is no folder; give two files, or one folder of GE's dumps", before_));
    }
    if (later_ && !folder) throw Stop("--later needs a folder of GE's dumps");
    if (each_ && !folder) throw Stop("--each needs a folder of numbered dumps");
    if (each_ && later_) throw Stop("--later cannot go with --each, which judges the later dumps anyway");
    if (before_ == "-" && after_ == "-")
      throw Stop("only one of the two graphs can come from standard input");
  }

  std::string before_;
  std::string after_;
  std::string html_;
  bool later_ = false;
  bool each_ = false;
  ProofFlags proof_flags_;
  GateFlags gate_flags_;
};

}  // namespace

std::unique_ptr<Command> VerifyCommand() { return std::make_unique<Verify>(); }

}  // namespace copyproof::cli
