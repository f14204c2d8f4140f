#include <memory>
#include <utility>

#include "cli/background.h"
#include "cli/commands/commands.h"
#include "cli/commands/comparison.h"
#include "cli/commands/judged_pass.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/pass_run.h"
#include "cli/stopwatch.h"
#include "explain/explanation.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

class Optimize : public Command {
 public:
  Usage Describe() override {
    return {.name = "optimize",
            .summary = "Delete a graph's needless TensorMoves, and prove each deletion",
            .arguments = proof_flags_.After(
                {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                 {"-o,--output", &out_, "The file to write: .graph, .txt or .air", "OUT", /*required=*/true},
                 {"--rules", &rules_, "The rule set; basic, unless --copies all asks for maximal", "SET",
                  /*required=*/false, RuleSetNames()},
                 scope_flag_.Describe(),
                 {"--add-edges", &add_edges_, "Let maximal order a reader before a writer to free a copy"},
                 {"--no-verify", &no_verify_, "Skip the proofs"}}),
            .examples = {"copyproof optimize dump.txt -o smaller.txt",
                         "copyproof optimize model.air -o smaller.air --rules maximal --add-edges"}};
  }

  Exit Run(Context& context) override {
    const PassSettings settings = ChosenSettings();
    if (no_verify_ && proof_flags_.strict()) throw Stop("--strict needs the proofs that --no-verify skips");
    context.CheckGraphOutput(out_);

    Progress progress(context.console(), "reading");
    document_ = Timed(run_.seconds.reading, [&] { return ReadFirstGraph(in_, context); });
    Graph& graph = document_.graph;
    run_.bytes.resize(graph.node_limit());
    for (const NodeId copy : Copies(graph)) run_.bytes[copy] = explain::CopyBytes(graph, copy);
    run_.coverage = CoverageOf(graph, scope_flag_.scope());

    progress.Begin("deleting copies");
    run_.decisions =
        no_verify_ ? Timed(run_.seconds.pass, [&] { return TensorMoveDeletePass(graph, settings).RunAll(); })
                   : RunWithProofs(settings, context, progress);
    run_.deleted = Deleted(run_.decisions);
    progress.Begin("writing");
    Timed(run_.seconds.writing,
          [&] { no_verify_ ? context.Write(document_, out_) : WriteChecked(context, progress); });
    if (settings.rules == RuleSet::kBasic && run_.deleted.copies < run_.decisions.size()) {
      progress.Begin("comparing with the maximal rules");
      trial_ = AsRead(*document_.original);
      run_.deleted_by_maximal = Deleted(TensorMoveDeletePass(trial_, {.rules = RuleSet::kMaximal}).RunAll());
    }

    if (context.flags().json) {
      SetPassRun(context.json(), run_, graph);
    } else {
      context.PrintBeside(out_, PassRunText(run_, graph, out_, context.console()));
    }
    return exit_;
  }

 private:
  PassSettings ChosenSettings() const {
    const bool all_copies = scope_flag_.scope() == explain::Scope::kAllCopies;
    const RuleSet rules = ParseRuleSet(rules_).value_or(all_copies ? RuleSet::kMaximal : RuleSet::kBasic);
    if (add_edges_ && rules != RuleSet::kMaximal) throw Stop("--add-edges needs --rules maximal");
    if (all_copies && rules != RuleSet::kMaximal)
      throw Stop("--copies all needs --rules maximal: the " + rules_ + " rules consider only TensorMoves");
    return {.rules = rules, .add_edges = add_edges_, .all_copies = all_copies};
  }

  Tally Deleted(const std::vector<Decision>& decisions) const {
    Tally tally;
    for (const Decision& decision : decisions) {
      if (decision.fate == Fate::kDeleted) tally.Add(run_.bytes[decision.copy]);
    }
    return tally;
  }

  std::vector<Decision> RunWithProofs(const PassSettings& settings, Context& context, Progress& progress) {
    std::optional<Prover> prover;
    std::size_t judged = 0;
    const auto make_judge = [&](const Graph& graph) -> Judge {
      prover.emplace(proof_flags_.Settings(context, IsGeFile(document_)));
      const auto session = std::make_shared<ProofSession>(*prover, graph);
      WarnOfRace(session->FindRace(), in_, context);
      return [&, session](const Deletion& deletion) {
        progress.Count(++judged, 0);
        return Accepts(deletion.copy, session->Step(deletion));
      };
    };
    JudgedRun run = RunJudged(document_, settings, make_judge, context.jobs());
    run_.seconds.pass = run.pass_seconds;
    run_.seconds.proofs = run.judge_seconds;
    proof_flags_.Finish(*prover, context);
    return std::move(run.decisions);
  }

  bool Accepts(NodeId copy, Verdict verdict) {
    if (!verdict.assumes.empty()) run_.assumed[copy] = AssumptionsOf(verdict);
    run_.assumes.insert(verdict.assumes.begin(), verdict.assumes.end());
    if (verdict.outcome == Outcome::kProved) return true;
    exit_ = Worst(exit_, ExitFor(verdict.outcome));
    run_.rejections.emplace(copy, std::move(verdict));
    return false;
  }

  // The very bytes that the file gets are read back, before the old file goes. The checker may start on the
  // graph in memory, but its word on that one counts only if the bytes turn out to hold an identical graph.
  void WriteChecked(Context& context, Progress& progress) {
    const auto confirm = [&](const Graph& after, double& seconds) {
      return Timed(seconds, [&] { return Confirm(AsRead(*document_.original), after); });
    };
    const bool keeps_format = FormatOfPath(out_).value_or(document_.format) == document_.format;
    double early_seconds = 0;
    auto early = InBackground(keeps_format && context.jobs() > 1,
                              [&] { return confirm(document_.graph, early_seconds); });
    double waiting = 0;
    const auto check = [&](std::string bytes, Format /*format*/) -> Expected<void> {
      const Stopwatch stopwatch(waiting);
      progress.Begin("checking");
      written_ = Timed(run_.seconds.checker, [&] { return ReadBack(std::move(bytes), document_, context); });
      run_.confirmation =
          written_.identical ? early.get() : confirm(written_.document.graph, run_.seconds.checker);
      if (written_.identical) run_.seconds.checker += early_seconds;
      return {};
    };
    for (const std::string& warning : OrStop(WriteFile(document_, out_, check))) context.Warn(warning);
    run_.seconds.writing -= waiting;
  }

  std::string in_;
  std::string out_;
  std::string rules_;
  ScopeFlag scope_flag_;
  bool add_edges_ = false;
  bool no_verify_ = false;
  ProofFlags proof_flags_;
  // Members, since freeing three large graphs is work that the end of the process spares.
  Document document_;
  Graph trial_;
  Written written_;
  PassRun run_;
  Exit exit_ = Exit::kSuccess;
};

}  // namespace

std::unique_ptr<Command> OptimizeCommand() { return std::make_unique<Optimize>(); }

}  // namespace copyproof::cli
