#include <algorithm>
#include <chrono>
#include <map>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/assumptions.h"
#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "graph/traversal.h"
#include "reference/pass.h"

namespace copyproof::cli {
namespace {

constexpr std::size_t kWidestNameColumn = 40;

// Adds its lifetime to `seconds`.
class Stopwatch {
 public:
  explicit Stopwatch(double& seconds) : seconds_(seconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double& seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

template <typename Work>
auto Timed(double& seconds, Work work) {
  const Stopwatch stopwatch(seconds);
  return work();
}

struct Seconds {
  double reading = 0;
  double pass = 0;
  double proofs = 0;
  double writing = 0;
};

// What one run of the pass did.
struct PassRun {
  std::vector<std::optional<std::uint64_t>> bytes;  // By node, for the copies.
  std::vector<Decision> decisions;
  std::map<NodeId, Verdict> rejections;
  std::map<NodeId, Assumptions> assumed;  // For each copy that was judged on some.
  Tally deleted;
  std::optional<Tally> deleted_by_maximal;  // After `basic`, for comparison.
  bool proved = false;
  Seconds seconds;

  Tally Deleted(const std::vector<Decision>& among) const {
    Tally tally;
    for (const Decision& decision : among) {
      if (decision.fate == Fate::kDeleted) tally.Add(bytes[decision.copy]);
    }
    return tally;
  }

  Assumptions AssumedFor(NodeId copy) const {
    const auto found = assumed.find(copy);
    return found == assumed.end() ? Assumptions() : found->second;
  }

  Assumptions AllAssumed() const {
    Assumptions all;
    for (const auto& [copy, assumptions] : assumed) all.insert(assumptions.begin(), assumptions.end());
    return all;
  }

  bool DeletedInARace(const Decision& decision) const {
    return decision.fate == Fate::kDeleted && AssumesRace(AssumedFor(decision.copy));
  }

  Outcome outcome() const {
    const bool refuted = std::ranges::any_of(
        rejections, [](const auto& rejection) { return rejection.second.outcome == Outcome::kRefuted; });
    if (refuted) return Outcome::kRefuted;
    return rejections.empty() ? Outcome::kProved : Outcome::kUnknown;
  }
};

std::string CopyLines(const PassRun& run, const NameIndex& names, const Console& console) {
  const Graph& graph = names.graph();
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
                        run.DeletedInARace(decision) ? fmt::format("; proved {}", kOnlyNoWorse) : "");
  }
  for (const auto& [copy, verdict] : run.rejections) {
    text +=
        fmt::format("\nThe deletion of {} is {}", Quoted(graph.node(copy).name), VerdictText(verdict, names));
  }
  return text.empty() ? text : text + "\n";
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
  if (!run.proved) return ", WITHOUT proof";
  const auto racing = std::ranges::count_if(
      run.decisions, [&](const Decision& decision) { return run.DeletedInARace(decision); });
  return racing == 0 ? ", with proof" : fmt::format(", with proof, but {} of them {}", racing, kOnlyNoWorse);
}

std::string Summary(const PassRun& run, std::string_view out) {
  std::string text = "The graph has no TensorMove.";
  if (!run.decisions.empty()) {
    text = fmt::format("Deleted {}{}; kept {}.", TallyText(run.deleted), ProofText(run),
                       run.decisions.size() - run.deleted.copies);
  }
  if (!IsStandardOutput(out)) text += fmt::format(" Wrote {}.", Printable(out));
  const Seconds& seconds = run.seconds;
  return fmt::format("{}\n{}{}Time: reading {:.3f} s, pass {:.3f} s, proofs {:.3f} s, writing {:.3f} s.\n",
                     text, AssumptionsText(run.AllAssumed()), MaximalLine(run), seconds.reading, seconds.pass,
                     seconds.proofs, seconds.writing);
}

void SetRun(Json& object, const PassRun& run, const NameIndex& names) {
  const Graph& graph = names.graph();
  Json deleted = Json::Array();
  Json copies = Json::Array();
  for (const Decision& decision : run.decisions) {
    if (decision.fate == Fate::kDeleted) deleted.Append(graph.node(decision.copy).name);
    Json copy = DecisionJson(decision, graph);
    SetName(copy, graph.node(decision.copy));
    copy.Set("bytes", run.bytes[decision.copy]);
    if (decision.fate == Fate::kRejected) SetVerdict(copy, run.rejections.at(decision.copy), names);
    if (run.proved && decision.fate != Fate::kKept) SetAssumptions(copy, run.AssumedFor(decision.copy));
    copies.Append(std::move(copy));
  }
  const Seconds& seconds = run.seconds;
  object.Set("verified", run.proved);
  SetAssumptions(object, run.AllAssumed());
  object.Set("saved", TallyJson(run.deleted));
  if (run.deleted_by_maximal) object.Set("maximal_would_save", TallyJson(*run.deleted_by_maximal));
  object.Set("seconds", Json::Object({{"reading", seconds.reading},
                                      {"pass", seconds.pass},
                                      {"proofs", seconds.proofs},
                                      {"writing", seconds.writing}}));
  object.Set("deleted", std::move(deleted));
  object.Set("copies", std::move(copies));
}

class Optimize : public Command {
 public:
  Usage Describe() override {
    return {.name = "optimize",
            .summary = "Delete a graph's needless TensorMoves, and prove each deletion",
            .arguments = proof_flags_.After(
                {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                 {"-o,--output", &out_, "The file to write: .graph, .txt or .air", "OUT", /*required=*/true},
                 {"--rules", &rules_, "The rule set", "SET", /*required=*/false, {"basic", "ge", "maximal"}},
                 {"--add-edges", &add_edges_, "Let maximal order a reader before a writer to free a copy"},
                 {"--no-verify", &no_verify_, "Skip the proofs"}}),
            .examples = {"copyproof optimize dump.txt -o smaller.txt",
                         "copyproof optimize model.air -o smaller.air --rules maximal --add-edges"}};
  }

  Expected<Exit> Run(Context& context) override {
    const RuleSet rules = *ParseRuleSet(rules_);
    if (add_edges_ && rules != RuleSet::kMaximal) return Fail("--add-edges needs --rules maximal");
    if (no_verify_ && proof_flags_.strict()) return Fail("--strict needs the proofs that --no-verify skips");
    if (const auto writable = context.CheckGraphOutput(out_); !writable)
      return tl::unexpected(writable.error());

    Progress progress(context.console(), "reading");
    Expected<Document> document = Timed(run_.seconds.reading, [&] { return context.Read(in_); });
    if (!document) return tl::unexpected(document.error());
    WarnOfMissingOptions(*document, in_, context);
    const Expected<void> done = RunPass(*document, rules, context, progress).and_then([&] {
      progress.Begin("writing");
      return Timed(run_.seconds.writing, [&] { return context.Write(*document, out_); });
    });
    if (!done) return tl::unexpected(done.error());
    Report(document->graph, context);
    return ExitFor(run_.outcome());
  }

 private:
  Expected<void> RunPass(Document& document, RuleSet rules, Context& context, Progress& progress) {
    Graph& graph = document.graph;
    const std::vector<NodeId> copies = TensorMoves(graph);
    run_.bytes.resize(graph.node_limit());
    for (const NodeId copy : copies) run_.bytes[copy] = CopyBytes(graph, copy);
    std::optional<Graph> spare = rules == RuleSet::kBasic ? std::optional(graph) : std::nullopt;

    progress.Begin("deleting copies");
    const PassSettings settings = {.rules = rules, .add_edges = add_edges_};
    if (no_verify_) {
      Decide(graph, settings);
    } else if (Expected<void> proved = DecideWithProofs(document, settings, context, progress); !proved) {
      return proved;
    }
    if (spare && run_.deleted.copies < copies.size()) {
      progress.Begin("comparing with the maximal rules");
      run_.deleted_by_maximal =
          run_.Deleted(TensorMoveDeletePass(*spare, {.rules = RuleSet::kMaximal}).RunAll());
    }
    return {};
  }

  void Decide(Graph& graph, const PassSettings& settings) {
    run_.decisions = Timed(run_.seconds.pass, [&] { return TensorMoveDeletePass(graph, settings).RunAll(); });
    run_.deleted = run_.Deleted(run_.decisions);
  }

  Expected<void> DecideWithProofs(Document& document, PassSettings settings, Context& context,
                                  Progress& progress) {
    Graph& graph = document.graph;
    const Expected<ProverSettings> prover_settings = proof_flags_.Settings(context, IsGeFile(document));
    if (!prover_settings) return tl::unexpected(prover_settings.error());
    double& proofs = run_.seconds.proofs;
    Prover prover = Timed(proofs, [&] { return Prover(*prover_settings); });
    ProofSession session = Timed(proofs, [&] { return ProofSession(prover, graph); });
    WarnOfRace(Timed(proofs, [&] { return session.FindRace(); }), in_, context);

    double judging = 0;
    std::size_t judged = 0;
    settings.judge = [&](const Deletion& deletion) {
      progress.Count(++judged, 0);
      Verdict verdict = Timed(judging, [&] { return session.Step(deletion); });
      if (!verdict.assumes.empty()) run_.assumed[deletion.copy] = AssumptionsOf(verdict);
      if (verdict.outcome == Outcome::kProved) return true;
      run_.rejections.emplace(deletion.copy, std::move(verdict));
      return false;
    };
    Decide(graph, settings);
    run_.seconds.pass -= judging;
    proofs += judging;
    run_.proved = true;
    return proof_flags_.Finish(prover, context);
  }

  void Report(const Graph& graph, Context& context) const {
    const NameIndex names(graph);
    if (context.flags().json) {
      SetRun(context.json(), run_, names);
      return;
    }
    const std::string text = CopyLines(run_, names, context.console()) + Summary(run_, out_);
    if (IsStandardOutput(out_)) {
      context.console().Diagnose(text);
    } else {
      context.Print(text);
    }
  }

  std::string in_;
  std::string out_;
  std::string rules_ = "basic";
  bool add_edges_ = false;
  bool no_verify_ = false;
  ProofFlags proof_flags_;
  PassRun run_;
};

}  // namespace

std::unique_ptr<Command> OptimizeCommand() { return std::make_unique<Optimize>(); }

}  // namespace copyproof::cli
