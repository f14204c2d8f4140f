#include "cli/commands/verify_each.h"

#include <map>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "cli/commands/dump_series.h"
#include "cli/show/text.h"
#include "graph/parallel.h"

namespace copyproof::cli {
namespace {

// From one dump to the next.
struct Step {
  const DumpSeries* series = nullptr;
  std::size_t after = 0;

  const DumpSeries::Dump& dump() const { return series->dumps[after]; }
  std::string name() const {
    return fmt::format("dump {}{}", dump().number, dump().pass.empty() ? "" : " (" + dump().pass + ")");
  }
};

struct Tried {
  Step step;
  std::unique_ptr<Context> of_before;
  std::unique_ptr<Context> quiet;
  std::unique_ptr<Trial> trial;
  std::optional<std::string> error;
};

// Goes back past dumps that cannot be read, so that one bad file hides no mistake. Their own steps fail.
void ReadPredecessor(const Step& step, Trial& trial) {
  for (std::size_t k = step.after; k-- > 0;) {
    try {
      return trial.ReadBefore(step.series->dumps[k].path);
    } catch (const Stop&) {
      if (k == 0) throw;
    }
  }
}

class StepVerifier {
 public:
  explicit StepVerifier(Verification& verification)
      : verification_(verification), context_(verification.context()) {}

  void Judge(const std::vector<Step>& steps) {
    // Before the threads start, since it makes a folder.
    const ProverSettings settings = verification_.Settings(/*from_ge=*/true);
    ParallelInOrder(
        steps.size(), verification_.JobsFor(settings), [&](std::size_t k) { return Try(steps[k], settings); },
        [&](const Tried& tried) { Report(tried); });
  }

  void Conclude() {
    verification_.ConcludeFolder();
    verification_.Say(fmt::format(
        "{}: {} proved, {} refuted, {} unknown, {} not compared. Those that were judged delete {}.",
        Counted(steps_told_, "step"), counts_[Exit::kSuccess], counts_[Exit::kRefuted],
        counts_[Exit::kUnknown], counts_[Exit::kError], Counted(deleted_, "copy", "copies")));
    for (const std::string& line : culprit_lines_) verification_.Say(line);
    context_.json().Set("first_refuted", std::move(culprits_));
    context_.json().Set("steps", std::move(steps_));
  }

 private:
  Tried Try(const Step& step, const ProverSettings& settings) const {
    Tried tried = {step, std::make_unique<Context>(context_.Quiet()),
                   std::make_unique<Context>(context_.Quiet())};
    tried.trial = std::make_unique<Trial>(*tried.of_before, *tried.quiet, verification_.progress());
    try {
      ReadPredecessor(step, *tried.trial);
      tried.trial->Judge(step.dump().path, [&](bool from_ge) {
        ProverSettings own = settings;
        own.doubt_unknown_types = from_ge;
        return own;
      });
    } catch (const Stop& stop) {
      tried.error = stop.what();
    }
    return tried;
  }

  void Report(const Tried& tried) {
    const Step& step = tried.step;
    const Trial& trial = *tried.trial;
    if (step.after == 1) {
      so_far_ = Exit::kSuccess;
      reuse_.reset();
    }
    if (trial.has_read_before()) CheckSameOptions(step, trial);
    const Exit exit = tried.error ? Exit::kError : ExitFor(trial.results().front().judgement.verdict.outcome);
    // Each dump would repeat these, so they are told for the first, and where they may explain a failure.
    if (step.after == 1 || exit == Exit::kRefuted) context_.PassOn(*tried.of_before);
    context_.PassOn(*tried.quiet);
    verification_.Account(trial);
    Json json = Json::Object({{"graph", step.series->title},
                              {"pass", step.dump().pass},
                              {"before", trial.before_path()},
                              {"after", step.dump().path.string()}});
    if (exit == Exit::kRefuted && so_far_ != Exit::kRefuted) Blame(step, trial, json);
    const std::string title = step.series->title + ", " + step.name();
    if (tried.error) {
      context_.Print(Printable(title) + ": not compared\n");
      verification_.NoteError(title, step.dump().path, *tried.error);
      json.Set("error", *tried.error);
    } else {
      verification_.Report(trial, trial.results().front(), title, json);
      deleted_ += trial.results().front().judgement.deleted.size();
    }
    steps_.Append(std::move(json));
    ++steps_told_;
    ++counts_[exit];
    so_far_ = Worst(so_far_, exit);
  }

  // Steps add up to a proof only under one set of options.
  void CheckSameOptions(const Step& step, const Trial& trial) {
    const std::optional<Reuse> earlier = std::exchange(reuse_, trial.reuse());
    if (!earlier || earlier == reuse_) return;
    verification_.NoteError(
        step.series->title + ", options", trial.before_path(),
        trial.before_path() +
            ": its donations or pairs differ from those of the dump before it; say which hold with --option");
  }

  void Blame(const Step& step, const Trial& trial, const Json& json) {
    culprit_lines_.push_back(Printable(fmt::format(
        "{}: the first step that breaks something is {}: {} → {}.{}", step.series->title, step.name(),
        trial.before_path(), step.dump().path.string(),
        so_far_ == Exit::kSuccess ? "" : " But an earlier step has no verdict, and may be wrong too.")));
    culprits_.Append(json);
  }

  Verification& verification_;
  Context& context_;
  Exit so_far_ = Exit::kSuccess;  // The worst of this series.
  std::optional<Reuse> reuse_;    // Of its last step.
  std::map<Exit, std::size_t> counts_;
  std::size_t steps_told_ = 0;
  std::size_t deleted_ = 0;
  Json steps_ = Json::Array();
  Json culprits_ = Json::Array();
  std::vector<std::string> culprit_lines_;
};

}  // namespace

void VerifyEachStep(const std::filesystem::path& folder, Verification& verification) {
  Context& context = verification.context();
  const NumberedDumps found = FindNumberedDumps(folder);
  for (const std::string& warning : found.warnings) context.Warn(warning);
  Json passed_over = Json::Array();
  for (const auto& [path, why] : found.passed_over) {
    verification.NotePassedOver(path, why);
    passed_over.Append(Json::Object({{"file", path.string()}, {"why", why}}));
  }
  for (const auto& [path, why] : found.misplaced) verification.NoteError(path, path, why);
  std::vector<Step> steps;
  for (const DumpSeries& series : found.series) {
    for (std::size_t k = 1; k < series.dumps.size(); ++k) steps.push_back({&series, k});
  }
  if (steps.empty()) {
    throw Stop(
        fmt::format("{}: nothing was judged: it holds no two numbered dumps of one graph, such as GE's "
                    "ge_proto_00000007_graph_0_*.txt or torchair's 007_aot_forward_*.pbtxt",
                    folder.string()));
  }
  StepVerifier verifier(verification);
  verifier.Judge(steps);
  verifier.Conclude();
  context.json().Set("passed_over", std::move(passed_over));
}

}  // namespace copyproof::cli
