#include <chrono>
#include <utility>

#include "cli/commands/commands.h"
#include "cli/commands/comparison.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/pass_run.h"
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
    document_ = ReadFirstGraph(in_, context);
    Charge(run_.seconds.reading);
    Graph& graph = document_.graph;
    run_.bytes.resize(graph.node_limit());
    for (const NodeId copy : Copies(graph)) run_.bytes[copy] = explain::CopyBytes(graph, copy);
    run_.coverage = CoverageOf(graph, scope_flag_.scope());

    progress.Begin("deleting copies");
    run_.decisions = no_verify_ ? TensorMoveDeletePass(graph, settings).RunAll()
                                : RunWithProofs(settings, context, progress);
    run_.deleted = Deleted(run_.decisions);
    Charge(run_.seconds.pass);
    progress.Begin("writing");
    no_verify_ ? context.Write(document_, out_) : WriteChecked(context, progress);
    Charge(run_.seconds.writing);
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

  // Adds the time since the last charge.
  void Charge(double& seconds) {
    const auto before = std::exchange(charged_, std::chrono::steady_clock::now());
    seconds += std::chrono::duration<double>(charged_ - before).count();
  }

  Tally Deleted(const std::vector<Decision>& decisions) const {
    Tally tally;
    for (const Decision& decision : decisions) {
      if (decision.fate == Fate::kDeleted) tally.Add(run_.bytes[decision.copy]);
    }
    return tally;
  }

  std::vector<Decision> RunWithProofs(PassSettings settings, Context& context, Progress& progress) {
    Prover prover(proof_flags_.Settings(context, IsGeFile(document_)));
    ProofSession session(prover, document_.graph);
    WarnOfRace(session.FindRace(), in_, context);
    Charge(run_.seconds.proofs);
    std::size_t judged = 0;
    settings.judge = [&](const Deletion& deletion) {
      progress.Count(++judged, 0);
      Charge(run_.seconds.pass);
      Verdict verdict = session.Step(deletion);
      Charge(run_.seconds.proofs);
      if (!verdict.assumes.empty()) run_.assumed[deletion.copy] = AssumptionsOf(verdict);
      run_.assumes.insert(verdict.assumes.begin(), verdict.assumes.end());
      if (verdict.outcome == Outcome::kProved) return true;
      exit_ = Worst(exit_, ExitFor(verdict.outcome));
      run_.rejections.emplace(deletion.copy, std::move(verdict));
      return false;
    };
    std::vector<Decision> decisions = TensorMoveDeletePass(document_.graph, settings).RunAll();
    proof_flags_.Finish(prover, context);
    return decisions;
  }

  // The checker sees the very bytes that the file gets, and sees them before the old file goes.
  void WriteChecked(Context& context, Progress& progress) {
    const auto check = [&](std::string bytes, Format /*format*/) -> Expected<void> {
      Charge(run_.seconds.writing);
      progress.Begin("checking");
      written_ = ReadBack(std::move(bytes), document_, context);
      run_.confirmation = Confirm(AsRead(*document_.original), written_.graph);
      Charge(run_.seconds.checker);
      return {};
    };
    for (const std::string& warning : OrStop(WriteFile(document_, out_, check))) context.Warn(warning);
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
  Document written_;
  PassRun run_;
  Exit exit_ = Exit::kSuccess;
  std::chrono::steady_clock::time_point charged_ = std::chrono::steady_clock::now();
};

}  // namespace

std::unique_ptr<Command> OptimizeCommand() { return std::make_unique<Optimize>(); }

}  // namespace copyproof::cli
