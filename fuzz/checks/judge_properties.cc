#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "fuzz/checks/properties.h"
#include "fuzz/generate/draft.h"
#include "fuzz/generate/ordering.h"
#include "fuzz/mutate/edits.h"
#include "graph/beyond_model.h"
#include "graph/comparable.h"
#include "graph/deletion.h"
#include "graph/formats/notation.h"
#include "reference/pass.h"

namespace copyproof::checks {
namespace {

// `unknown` differs from nothing: the budget may end sooner for one spelling of a query than for another.
bool Contradict(const Verdict& a, const Verdict& b) {
  return a.outcome != b.outcome && a.outcome != Outcome::kUnknown && b.outcome != Outcome::kUnknown;
}

Graph Without(const Graph& graph, NodeId copy) { return AfterDeletion(graph, PlanDeletion(graph, copy)); }

bool FeedsWhatIsBeyond(const Graph& graph, const BeyondModel& beyond, NodeId copy) {
  if (graph.result_count(copy) == 0) return false;
  const auto uses = graph.uses({copy, 0});
  return std::any_of(uses.begin(), uses.end(), [&](Use use) { return beyond.OfUse(use) != nullptr; });
}

Verdict Verify(Prover& prover, const Graph& before, const Graph& after) {
  const auto failure = [&](const char* signature, std::string_view what) {
    return Failure{signature, fmt::format("{}\nfirst graph:\n{}second graph:\n{}", what,
                                          PrintNotation(before), PrintNotation(after))};
  };
  try {
    Expected<Verdict> verdict = prover.Verify(before, after);
    if (!verdict) throw failure("incomparable", verdict.error().message);
    return *std::move(verdict);
  } catch (const InternalError& error) {
    throw failure("internal-error", error.what());
  } catch (const std::exception& error) {
    throw failure("exception", error.what());
  }
}

void AskSupposing(ProofSession& session, const Graph& graph, NodeId copy, Choices& choices,
                  Harness& harness) {
  Supposition supposition{.edges = ArbitraryEdges(graph, choices, choices.Below(3))};
  const NodeId node = choices.Pick(graph.NodesIn(kRoot));
  for (const NodeId id : graph.NodesIn(kRoot)) {
    const std::uint32_t input = graph.node(id).index;
    if (graph.role(id) != Role::kInput || input == kNone || id > node || !choices.Percent(40)) continue;
    if (graph.output_count() > 0 && choices.Percent(50)) {
      supposition.reuse.pairs.emplace(input, choices.Below(graph.output_count()));
    } else {
      supposition.reuse.donated.insert(input);
    }
  }
  Graph supposed = graph;
  for (const ControlEdge edge : supposition.edges) supposed.AddControl(edge);
  Reuse reuse = graph.reuse();
  reuse.donated.insert(supposition.reuse.donated.begin(), supposition.reuse.donated.end());
  reuse.pairs.insert(supposition.reuse.pairs.begin(), supposition.reuse.pairs.end());
  Options options = graph.options();
  reuse.WriteTo(options);
  supposed.SetOptions(std::move(options));
  Require(supposed.Finish().has_value(), "invalid-supposition");
  // Without a copy that stated a type, an Assign may be known to cast. The session keeps the role that it
  // met.
  if (std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.role(id) != supposed.role(id); }))
    return;
  // So it does a doubt about sizes that only a deleted copy contradicted.
  if (!BeyondModel(graph).empty() && BeyondModel(supposed).empty()) return;
  harness.Confirm(session.JudgeSupposing(copy, supposition), supposed, Without(supposed, copy));
}

void AskAfter(ProofSession& session, const Graph& graph, NodeId first, NodeId second, Harness& harness) {
  // The session's doubts about a node outlast the supposition that it is gone.
  if (BeyondModel(graph).OfNode(first) != nullptr) return;
  const Graph between = Without(graph, first);
  harness.Confirm(session.JudgeAfter(first, second), between, Without(between, second));
}

// Deletes about half of the copies at once, as a careless pass would. Each that `Verify` lists must fail
// alone.
void AskWhichAreWrong(const Graph& graph, Choices& choices, Harness& harness) {
  Graph after = graph;
  Graph ordered = graph;
  for (const NodeId copy : Deletables(graph)) {
    if (choices.Percent(50)) after = Without(after, copy);
  }
  for (const NodeId to : after.Nodes()) {
    for (const NodeId from : after.control_in(to)) ordered.AddControl({from, to});
  }
  const Verdict verdict = Verify(harness.ProverFor(graph), graph, after);
  harness.Confirm(verdict, graph, after);
  // Two graphs may give a node another role, or a tensor another size, than either does alone.
  if (&Comparable::Make(graph, after).value().before() != &graph) return;
  for (const auto& [copy, failure] : verdict.wrong) {
    Require(!after.contains(copy) && failure.copy == graph.node(copy).name, "wrong-copy-listed",
            failure.copy);
    harness.Confirm({Outcome::kRefuted, failure}, ordered, Without(ordered, copy));
  }
}

std::string NewName(NodeId id) { return fmt::format("renamed {}", ~id); }

// The same graph under other names, in another order, with its branches in another order.
Graph Respelled(const Graph& graph, Choices& choices) {
  Draft draft(graph);
  for (const NodeId id : graph.Nodes()) {
    Draft::Item& item = draft.items[id];
    const bool storage = graph.role(id) == Role::kVariable || graph.role(id) == Role::kConstant;
    item.node.name = storage ? "storage " + item.node.name : NewName(id);
    for (Result& result : item.node.results) {
      if (result.store.empty()) continue;
      const NodeId input = graph.InputNamed(result.store);
      result.store = input == kNone ? "storage " + result.store : NewName(input);
    }
    choices.Shuffle(item.after);
    if (graph.role(id) == Role::kBranch) choices.Shuffle(item.bodies);
  }
  for (Draft::Scope& scope : draft.scopes) choices.Shuffle(scope.items);
  return draft.Build().value();
}

}  // namespace

void JudgesAgreeOnEachDeletion(const Graph& graph, Choices& /*choices*/, Harness& harness) {
  ProofSession session(harness.ProverFor(graph), graph);
  const BeyondModel beyond(graph);
  for (const NodeId copy : Deletables(graph)) {
    const Verdict verdict = session.Judge(PlanDeletion(graph, copy));
    harness.Confirm(verdict, graph, Without(graph, copy));
    // The interpreter knows only the model, and would agree.
    if (verdict.outcome != Outcome::kProved || !FeedsWhatIsBeyond(graph, beyond, copy)) continue;
    throw Failure{"false-proof/beyond-model",
                  fmt::format("deleting '{}'; the checker: {}", graph.node(copy).name,
                              harness.AskChecker(graph, Without(graph, copy)))};
  }
}

void JudgesAgreeOnArbitraryEdits(const Graph& graph, Choices& choices, Harness& harness) {
  const Graph edited = EditArbitrarily(graph, choices);
  harness.Confirm(Verify(harness.ProverFor(graph), graph, edited), graph, edited);
  // Backwards, deletions are insertions, of copies that may be protected or store into a variable.
  if (choices.Percent(30)) harness.Confirm(Verify(harness.ProverFor(edited), edited, graph), edited, graph);
  if (choices.Percent(30)) AskWhichAreWrong(graph, choices, harness);
}

// With no solver. What `maximal` leaves is right by a narrow margin, so one more edit is often just wrong.
void CheckerIsSound(const Graph& graph, Choices& choices, Harness& harness) {
  for (const NodeId copy : Deletables(graph))
    harness.ConfirmChecker(graph, AfterDeletion(graph, ArbitraryDeletion(graph, copy, choices)));
  Graph optimized = graph;
  TensorMoveDeletePass(
      optimized,
      {.rules = RuleSet::kMaximal, .add_edges = choices.Percent(50), .all_copies = choices.Percent(50)})
      .RunAll();
  for (const Graph& other :
       {EditArbitrarily(graph, choices), optimized, EditArbitrarily(optimized, choices)}) {
    if (Comparable::Make(graph, other)) harness.ConfirmChecker(graph, other);
    if (choices.Percent(30) && Comparable::Make(other, graph)) harness.ConfirmChecker(other, graph);
  }
}

// A session keeps its analyses across steps and questions. Each answer is held against an interpreter that
// knows only the two graphs.
void JudgesAgreeThroughoutASession(const Graph& original, Choices& choices, Harness& harness) {
  Graph graph = original;
  std::vector<NodeId> copies = Deletables(graph);
  {
    ProofSession session(harness.ProverFor(graph), graph);
    for (std::size_t steps = copies.size() * 3 / 2; steps > 0 && !copies.empty(); --steps) {
      const NodeId copy = choices.Pick(copies);
      const NodeId other = choices.Pick(copies);
      if (choices.Percent(15)) AskSupposing(session, graph, other, choices, harness);
      if (other != copy && choices.Percent(15)) AskAfter(session, graph, other, copy, harness);
      const Deletion deletion = ArbitraryDeletion(graph, copy, choices);
      const Verdict verdict = session.Step(deletion);
      harness.Confirm(verdict, graph, AfterDeletion(graph, deletion));
      if (verdict.outcome != Outcome::kProved) continue;
      Apply(deletion, graph);
      std::erase(copies, copy);
    }
  }
  harness.Confirm(Verify(harness.ProverFor(original), original, graph), original, graph);
}

void JudgesAgreeOnRaces(const Graph& graph, Choices& /*choices*/, Harness& harness) {
  const std::optional<Race> race = ProofSession(harness.ProverFor(graph), graph).FindRace();
  const std::optional<bool> differ = SchedulesDiffer(graph, Harness::kLimits);
  if (!differ || !BeyondModel(graph).empty()) return;
  harness.Count(*differ ? "races/some" : "races/none");
  Require(!*differ || !IsOrdered(graph), "race-in-ordered-graph");
  if (HasLoop(graph)) return;  // A race may need more trips than either judge has tried.
  Require(*differ || !race, "false-race", race ? race->writer + " and " + race->other : "");
  if (!*differ || race) return;
  // The search has little budget, which a larger graph or a part can use up.
  constexpr std::size_t kSurelySearched = 20;
  Require(graph.Nodes().size() > kSurelySearched || graph.has_parts(), "missed-race");
  harness.Count("races/not-found");
}

void SpellingChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness) {
  const Graph respelled = Respelled(graph, choices);
  ProofSession session(harness.ProverFor(graph), graph);
  ProofSession respelled_session(harness.ProverFor(graph), respelled);
  for (const NodeId copy : Deletables(graph)) {
    const Verdict verdict = session.Judge(PlanDeletion(graph, copy));
    const Verdict again = respelled_session.Judge(PlanDeletion(respelled, respelled.Find(NewName(copy))));
    if (Contradict(verdict, again)) {
      throw Failure{"verdict-changed",
                    fmt::format("on '{}', in:\n{}", NewName(copy), PrintNotation(respelled))};
    }
  }
}

void MemoChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness) {
  ProofSession with(harness.ProverFor(graph), graph);
  ProofSession without(harness.ProverFor(graph, /*memo=*/false), graph);
  for (const NodeId copy : Deletables(graph)) {
    const Deletion deletion = ArbitraryDeletion(graph, copy, choices);
    const Verdict verdict = without.Judge(deletion);
    // The second time, at the latest, the memo has the answer.
    for (int time = 0; time < 2; ++time) {
      Require(!Contradict(verdict, with.Judge(deletion)), "verdict-changed", graph.node(copy).name);
    }
  }
}

// A search that is cut short at any point must end in `unknown`, not in a guess.
void BudgetChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness) {
  const Graph edited = EditArbitrarily(graph, choices);
  Prover& prover = harness.ProverWith(choices.Pick(std::array{1, 100, 1000, 3000, 10000}), /*memo=*/false);
  const Verdict verdict = Verify(prover, graph, edited);
  if (verdict.outcome != Outcome::kUnknown) return harness.Confirm(verdict, graph, edited);
  Require(verdict.cause && !verdict.reason.empty(), "malformed-verdict");
}

}  // namespace copyproof::checks
