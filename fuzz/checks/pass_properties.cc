#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "fuzz/checks/properties.h"
#include "fuzz/mutate/edits.h"
#include "fuzz/reduce/signature.h"
#include "graph/formats/notation.h"
#include "graph/traversal.h"
#include "reference/analysis/symbol_table.h"
#include "reference/layout/layout.h"
#include "reference/pass.h"

namespace copyproof::checks {
namespace {

void CountRules(const std::vector<Decision>& decisions, RuleSet rules, Harness& harness) {
  for (const Decision& decision : decisions) {
    Require(!decision.rule.empty() && !decision.reason.empty(), "decision-without-reason");
    harness.Count(fmt::format("rule/{}/{}", ToString(rules), decision.rule));
  }
}

void RequireValid(Graph graph) {
  const auto finished = graph.Finish();
  if (!finished) throw Failure{"invalid-result", finished.error().message};
}

// Proves each deletion as `optimize` does, and has the interpreter confirm it.
void IsSound(Graph graph, PassSettings settings, Harness& harness) {
  ProofSession session(harness.ProverFor(graph), graph);
  settings.judge = [&](const Deletion& deletion) {
    const std::string& name = graph.node(deletion.copy).name;
    const Graph after = AfterDeletion(graph, deletion);
    RequireValid(after);
    Require(settings.add_edges || deletion.edges == PlanDeletion(graph, deletion.copy).edges, "new-edge",
            name);
    Require(settings.rules != RuleSet::kMaximal || !Layout(graph).NewConflict(deletion.copy),
            "layout-conflict", name);
    const Verdict verdict = session.Step(deletion);
    harness.Confirm(verdict, graph, after);
    if (verdict.outcome == Outcome::kRefuted) {
      throw Failure{"refuted/" + Signature(graph, *verdict.counterexample),
                    fmt::format("deleting '{}' from:\n{}", name, PrintNotation(graph))};
    }
    // A rule set must keep clear of what is beyond the model. The prover may be left in doubt only by a loop,
    // a large race, a view of some part, or such things near the copy.
    Require(verdict.cause != Cause::kBeyondModel, "deleted-beyond-model", verdict.reason);
    const bool near_the_edge =
        verdict.cause == Cause::kReachesBeyondModel || verdict.cause == Cause::kSomePart;
    Require(verdict.outcome == Outcome::kProved || HasLoop(graph) || harness.RanOutOfSmallBudget(verdict) ||
                near_the_edge,
            "unproved", verdict.reason);
    harness.Count(fmt::format("deletion/{}", ToString(verdict.outcome)));
    return verdict.outcome == Outcome::kProved;
  };
  const std::vector<Decision> decisions = TensorMoveDeletePass(graph, settings).RunAll();
  CountRules(decisions, settings.rules, harness);
  const DecisionPreview again(graph, settings.rules, settings.add_edges);
  for (const Decision& decision : decisions) {
    Require(graph.contains(decision.copy) == (decision.fate != Fate::kDeleted), "wrong-fate");
    Require(decision.fate != Fate::kKept || again.Decide(decision.copy).fate == Fate::kKept, "no-fixed-point",
            graph.node(decision.copy).name);
  }
}

}  // namespace

void BasicIsSound(const Graph& graph, Choices& /*choices*/, Harness& harness) {
  IsSound(graph, {.rules = RuleSet::kBasic}, harness);
}

void MaximalIsSound(const Graph& graph, Choices& choices, Harness& harness) {
  IsSound(graph, {.rules = RuleSet::kMaximal, .all_copies = choices.Percent(50)}, harness);
}

void MaximalWithEdgesIsSound(const Graph& graph, Choices& choices, Harness& harness) {
  IsSound(graph, {.rules = RuleSet::kMaximal, .add_edges = true, .all_copies = choices.Percent(50)}, harness);
}

// These rules make mistakes on purpose, which gives the judges wrong pairs of a realistic kind.
void JudgesAgreeOnGe(const Graph& graph, Choices& /*choices*/, Harness& harness) {
  Graph after = graph;
  CountRules(TensorMoveDeletePass(after, {.rules = RuleSet::kGe}).RunAll(), RuleSet::kGe, harness);
  RequireValid(after);
  const Expected<Verdict> verdict = harness.ProverFor(graph).Verify(graph, after);
  if (!verdict) throw Failure{"incomparable", verdict.error().message};
  harness.Confirm(*verdict, graph, after);
}

void SymbolTableFollowsDeletions(const Graph& original, Choices& choices, Harness& /*harness*/) {
  Graph graph = original;
  SymbolTable table(graph);
  std::vector<NodeId> copies = TensorMoves(graph);
  choices.Shuffle(copies);
  for (const NodeId copy : copies) {
    if (table.Approximation(copy) != nullptr) continue;
    std::vector<Port> sources;
    for (std::uint32_t k = 0; k < graph.operand_count(copy); ++k) sources.push_back(graph.source({copy, k}));
    Apply(PlanDeletion(graph, copy), graph);
    table.FollowDeletion(copy, sources);
    Require(table == SymbolTable(graph), "stale-table", graph.node(copy).name);
  }
}

// Copies come in any order, and the judge refuses some. Each decision must be the one that a rule set makes
// that has just built its symbol table and its other analyses from the graph as it is.
void AnalysesFollowDeletions(const Graph& original, Choices& choices, Harness& /*harness*/) {
  for (const auto& [rules, add_edges] :
       std::array{std::pair(RuleSet::kBasic, false), std::pair(RuleSet::kMaximal, false),
                  std::pair(RuleSet::kMaximal, true)}) {
    Graph graph = original;
    TensorMoveDeletePass pass(graph,
                              {rules, add_edges, [&](const Deletion&) { return !choices.Percent(10); }});
    std::vector<NodeId> copies = TensorMoves(graph);
    choices.Shuffle(copies);
    for (const NodeId copy : copies) {
      const Decision fresh = DecisionPreview(graph, rules, add_edges).Decide(copy);
      const Decision followed = pass.Run(copy).value();
      if ((fresh.fate == Fate::kKept) == (followed.fate == Fate::kKept)) continue;
      throw Failure{fmt::format("stale-analysis/{}", ToString(rules)),
                    fmt::format("on '{}': {}; but rebuilt: {}\n{}", graph.node(copy).name, followed.reason,
                                fresh.reason, PrintNotation(graph))};
    }
  }
}

}  // namespace copyproof::checks
