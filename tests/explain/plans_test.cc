// Carries out the plans for random graphs, and has the interpreter judge the result.
#include <gtest/gtest.h>

#include "explain/explanation.h"
#include "fuzz/generator.h"
#include "verifier/interpreter.h"

namespace copyproof::explain {
namespace {

Graph WithSupposition(Graph graph, const Supposition& supposition) {
  for (const ControlEdge edge : supposition.edges) graph.AddControl(edge);
  Reuse reuse = graph.reuse();
  reuse.donated.insert(supposition.reuse.donated.begin(), supposition.reuse.donated.end());
  Options options = graph.options();
  reuse.WriteTo(options);
  graph.SetOptions(std::move(options));
  EXPECT_TRUE(graph.Finish());
  return graph;
}

Graph WithoutCopies(Graph graph, const Plan& plan) {
  for (const HandOver& hand_over : plan.hand_overs) {
    Node producer = graph.node(hand_over.result.node);
    producer.results[hand_over.result.index].alias = hand_over.operand;
    producer.results[hand_over.result.index].store = hand_over.store;
    graph.ReplaceNode(hand_over.result.node, std::move(producer));
    for (const ControlEdge edge : hand_over.edges) graph.AddControl(edge);
  }
  for (const std::vector<NodeId>& copies : {plan.deleted_first, plan.freed}) {
    for (const NodeId copy : copies) Apply(PlanDeletion(graph, copy), graph);
  }
  EXPECT_TRUE(graph.Finish());
  return graph;
}

TEST(Plans, BreakNothingWhenCarriedOut) {
  constexpr std::uint64_t kGraphs = 300;
  Prover prover({.budget = 200000});  // A few of the graphs would use up any budget.
  int joint = 0;
  int with_changes = 0;
  for (std::uint64_t index = 0; index < kGraphs; ++index) {
    const Graph graph = Generate(1, index, FullProfile());
    const Explanation explanation =
        Explain(graph, CopiesIn(graph, Scope::kAllCopies), prover, {}, Scope::kAllCopies);
    std::vector plans = {explanation.together, explanation.with_remedies};
    for (const Group& group : explanation.groups) plans.push_back(group.remedy);
    for (const std::optional<Plan>& plan : plans) {
      if (!plan || plan->freed.size() < 2) continue;
      ++joint;
      with_changes += plan->supposition.edges.empty() && plan->supposition.reuse == Reuse() ? 0 : 1;
      const Graph before = WithSupposition(graph, plan->supposition);
      const Expected<Enumeration> run =
          Interpret(before, WithoutCopies(before, *plan), {.max_trips = 2, .max_steps = 200000});
      ASSERT_TRUE(run) << "graph " << index << ": " << run.error().message;
      EXPECT_TRUE(run->broken.empty()) << "graph " << index;
    }
  }
  EXPECT_GT(joint, 50);
  EXPECT_GT(with_changes, 5);
}

}  // namespace
}  // namespace copyproof::explain
