#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/show/story.h"
#include "cli/show/text.h"
#include "cli/show/verdict_json.h"
#include "fuzz/differential/process.h"
#include "fuzz/differential/scratch.h"
#include "fuzz/mutate/named_edit.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/signature.h"
#include "graph/traversal.h"
#include "reference/pass.h"

namespace copyproof::cli {
namespace {

// Gives the second graph of the pair to judge; empty if there is none for this graph.
using Edit = std::function<std::optional<Graph>(const Graph&)>;

Edit Replaying(NamedEdit edit) {
  return [edit = std::move(edit)](const Graph& graph) { return edit.AppliedTo(graph); };
}

Edit Optimizing(RuleSet rules) {
  return [rules](Graph graph) {
    TensorMoveDeletePass(graph, {.rules = rules}).RunAll();
    return std::optional(std::move(graph));
  };
}

// Empty unless the edit is refuted.
std::optional<Verdict> Refutation(Prover& prover, const Graph& graph, const Edit& edit) {
  const std::optional<Graph> after = edit(graph);
  if (!after) return std::nullopt;
  const Expected<Verdict> verdict = prover.Verify(graph, *after);
  return verdict && verdict->counterexample ? std::optional(*verdict) : std::nullopt;
}

class ReduceGraph : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "reduce",
        .summary = "Shrink a graph to a few nodes that fail in the same way",
        .arguments =
            {{"IN", &in_, "The graph, or a folder with before.graph and after.graph", "", /*required=*/true},
             {"AFTER", &after_, "What a pass made of it, if that is what is refuted"},
             {"-o,--output", &out_, "The file to write: .graph, .txt or .air", "OUT", /*required=*/true},
             {"--after-output", &after_out_, "Also write the refuted form of the reduced graph", "FILE"},
             {"--copy", &copy_, "Keep deleting this copy wrong; by default, the first that cannot go",
              "NAME"},
             {"--rules", &rules_, "Keep the result of this rule set wrong", "RULES", false, RuleSetNames()},
             {"--test", &test_, "Keep this command exiting with 0; {in} is the graph, in OUT's format",
              "CMD"},
             {"--timeout", &timeout_, "Seconds for one run of the command", "N"},
             {"--seconds", &seconds_, "Stop after this long, with the best graph so far; 0 means never",
              "N"}},
        .examples = {"copyproof reduce before.txt after.txt -o small.graph",
                     "copyproof reduce dump.txt --copy TensorMove_7 -o small.graph",
                     "copyproof reduce dump.txt --test './still-crashes {in}' -o small.txt"}};
  }

  Exit Run(Context& context) override {
    CheckArguments(context);
    const Graph graph = context.Read(in_).graph;
    const Graph reduced = test_.empty() ? KeepRefuted(context, graph) : KeepPassingTest(context, graph);
    context.Write({reduced}, out_);
    const std::size_t nodes = graph.Nodes().size();
    if (cut_short_) context.Warn("the time ran out, so the graph may shrink further");
    context.PrintBeside(out_,
                        fmt::format("reduced {} to {}\n", Counted(nodes, "node"), reduced.Nodes().size()));
    context.json().Set("output", out_);
    context.json().Set("nodes_before", nodes);
    context.json().Set("nodes", reduced.Nodes().size());
    context.json().Set("minimal", !cut_short_);
    return Exit::kSuccess;
  }

 private:
  void CheckArguments(const Context& context) {
    int ways = 0;
    for (const std::string* way : {&after_, &copy_, &rules_, &test_}) ways += way->empty() ? 0 : 1;
    if (ways > 1) throw Stop("give only one of AFTER, --copy, --rules and --test");
    if (!test_.empty() && !after_out_.empty()) throw Stop("with --test there is no graph for --after-output");
    if (std::error_code ignored; std::filesystem::is_directory(in_, ignored)) {
      if (ways == 0) after_ = std::filesystem::path(in_) / "after.graph";
      in_ = std::filesystem::path(in_) / "before.graph";
    }
    context.CheckGraphOutput(out_);
    if (!after_out_.empty()) context.CheckGraphOutput(after_out_);
  }

  // The names stay, so that the result can be found in the original.
  Graph Shrink(Context& context, const Graph& graph, const Interesting& interesting) {
    Progress progress(context.console(), "reducing, nodes left");
    const auto start = std::chrono::steady_clock::now();
    const auto keep_going = [&](std::size_t nodes) {
      progress.Count(nodes, 0);
      cut_short_ = seconds_ > 0 && std::chrono::steady_clock::now() - start > Seconds(seconds_);
      return !cut_short_;
    };
    return Reduce(graph, interesting, {.rename = false, .keep_going = keep_going});
  }

  Edit ChooseEdit(Context& context, Prover& prover, const Graph& graph) const {
    if (!rules_.empty()) return Optimizing(ParseRuleSet(rules_).value());
    if (!after_.empty()) {
      ReadSettings settings = context.read_settings();
      settings.replacement = graph.options();
      return Replaying(OrStop(NamedEdit::Between(graph, context.Read(after_, settings).graph)));
    }
    if (!copy_.empty()) {
      const NodeId copy = graph.Find(copy_);
      if (copy == kNone || !IsCopy(graph.role(copy))) {
        throw Stop(fmt::format("{}: there is no copy named '{}'", in_, copy_));
      }
      return Replaying({.deleted = {copy_}});
    }
    ProofSession session(prover, graph);
    for (const NodeId copy : TensorMoves(graph)) {
      if (!graph.node(copy).pinned && session.Judge(PlanDeletion(graph, copy)).counterexample) {
        return Replaying({.deleted = {graph.node(copy).name}});
      }
    }
    throw Stop(fmt::format(
        "{}: no deletion of one copy is refuted; say what fails with AFTER, --rules or --test", in_));
  }

  Graph KeepRefuted(Context& context, const Graph& graph) {
    Prover prover(context.prover_settings());
    const Edit edit = ChooseEdit(context, prover, graph);
    std::optional<Verdict> verdict = Refutation(prover, graph, edit);
    if (!verdict) {
      throw Stop(fmt::format("{}: nothing to reduce: {}", in_,
                             after_.empty()
                                 ? "the deletion is not refuted"
                                 : "the deletions and control edges of AFTER are not refuted. If the "
                                   "pass goes wrong in another way, use 'copyproof diff' or --test"));
    }
    const std::string signature = Signature(graph, *verdict->counterexample);
    Graph reduced = Shrink(context, graph, [&](const Graph& candidate) {
      std::optional<Verdict> again = Refutation(prover, candidate, edit);
      if (!again || Signature(candidate, *again->counterexample) != signature) return false;
      verdict = std::move(again);
      return true;
    });
    const NameIndex names(reduced);
    context.PrintBeside(out_, fmt::format("{}signature: {}\n", VerdictText(*verdict, names), signature));
    SetVerdict(context.json(), *verdict, names);
    context.json().Set("signature", signature);
    if (!after_out_.empty()) context.Write({edit(reduced).value()}, after_out_);
    return reduced;
  }

  bool Passes(const Words& command, const Graph& graph) const {
    const ScratchFolder folder = OrStop(ScratchFolder::Make());
    std::filesystem::path file = folder.path() / "candidate.graph";
    if (FormatOfPath(out_)) file.replace_extension(std::filesystem::path(out_).extension());
    OrStop(WriteFile({graph}, file));
    const std::unique_ptr<Process> process = OrStop(Process::Start(Substitute(command, {{"{in}", file}})));
    const bool ended = process->Await({.time = Seconds(timeout_)}) == Process::Event::kEnded;
    return ended && process->ending().signal == 0 && process->ending().status == 0;
  }

  Graph KeepPassingTest(Context& context, const Graph& graph) {
    Words command = OrStop(SplitWords(test_));
    if (test_.find("{in}") == std::string::npos) command.emplace_back("{in}");
    if (!Passes(command, graph)) {
      throw Stop(fmt::format("{}: nothing to reduce: the command does not exit with 0 on it within {} s", in_,
                             timeout_));
    }
    std::string trouble;
    Graph reduced = Shrink(context, graph, [&](const Graph& candidate) {
      try {
        return Passes(command, candidate);
      } catch (const Stop& stop) {
        trouble = stop.what();
        return false;
      }
    });
    if (!trouble.empty()) context.Warn("some smaller graphs could not be tried: " + trouble);
    return reduced;
  }

  std::string in_;
  std::string after_;
  std::string out_;
  std::string after_out_;
  std::string copy_;
  std::string rules_;
  std::string test_;
  double timeout_ = 60;
  double seconds_ = 0;
  bool cut_short_ = false;
};

}  // namespace

std::unique_ptr<Command> ReduceCommand() { return std::make_unique<ReduceGraph>(); }

}  // namespace copyproof::cli
