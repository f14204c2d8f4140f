// What a verdict says it takes on trust, and what `strict` makes of that.
#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "tests/parse.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

using test::Parse;
using test::Without;
using testing::ElementsAre;
using testing::IsEmpty;
using Kind = Assumption::Kind;

ProverSettings Listing(bool strict = false) {
  return {.list_assumptions = true, .doubt_unknown_types = true, .strict = strict};
}

Verdict Judge(const Graph& graph, std::string_view copy, const ProverSettings& settings,
              std::vector<ControlEdge> edges = {}) {
  Prover prover(settings);
  Deletion deletion = PlanDeletion(graph, graph.Find(copy));
  deletion.edges.insert(deletion.edges.end(), edges.begin(), edges.end());
  return ProofSession(prover, graph).Judge(deletion);
}

constexpr std::string_view kOwnOperators = R"(
  x = Data(0); f = Neg(x); v = Reshape(f); near = Mine(v)
  m = TensorMove(f); r = Relu(m); far = Theirs(r); k = TensorMove(x); s = Abs(k)
  return near, far, s)";

constexpr std::string_view kRacingSource = R"(
  x = Data(0); f = Neg(x); old = ReduceSum(f); w = ScatterUpdate(inout f)
  m = TensorMove(w); r = Relu(m)
  return old, r)";

TEST(Assumptions, NameOnlyTheUnknownTypesThatTouchTheCopysBuffers) {
  const Graph graph = Parse(kOwnOperators);
  EXPECT_THAT(Judge(graph, "m", Listing()).assumes, ElementsAre(Assumption{Kind::kOperatorType, "Mine"}));
  EXPECT_THAT(Judge(graph, "k", Listing()).assumes, IsEmpty());
  EXPECT_THAT(Judge(graph, "m", {.list_assumptions = true}).assumes, IsEmpty());
}

TEST(Assumptions, StrictTakesBackOnlyTheProofsThatTrustSomething) {
  const Graph graph = Parse(kOwnOperators);
  EXPECT_EQ(Judge(graph, "m", Listing()).outcome, Outcome::kProved);
  EXPECT_EQ(Judge(graph, "m", Listing(true)).cause, Cause::kAssumption);
  EXPECT_EQ(Judge(graph, "k", Listing(true)).outcome, Outcome::kProved);
  Prover prover(Listing(true));
  EXPECT_EQ(prover.Verify(graph, Without(graph, "m"))->cause, Cause::kAssumption);
  EXPECT_EQ(prover.Verify(graph, Without(graph, "k"))->outcome, Outcome::kProved);
  EXPECT_EQ(prover.Verify(Without(graph, "m"), graph)->cause, Cause::kAssumption);
}

TEST(Assumptions, NameAnOperandThatMayChangeItsShape) {
  const auto graph = [](const std::string& shape, const std::string& view) {
    return Parse("x = Data(0) -> float[4]; s = Data(1); " + view + " = Reshape(x, s) -> float" + shape +
                 "; r = SoftmaxV2(" + view + "); return r");
  };
  EXPECT_THAT(Prover(Listing()).Verify(graph("[-1, -1]", "v"), graph("[-1, -1]", "w"))->assumes,
              ElementsAre(Assumption{Kind::kUnstatedType, "r"}));
  EXPECT_EQ(Prover(Listing(true)).Verify(graph("[-1, -1]", "v"), graph("[-1, -1]", "w"))->cause,
            Cause::kAssumption);
  EXPECT_EQ(Prover(Listing(true)).Verify(graph("[2, 2]", "v"), graph("[2, 2]", "w"))->outcome,
            Outcome::kProved);
}

TEST(Assumptions, NameAWriteBackThatMayBroadcast) {
  const auto assumes = [](const std::string& source) {
    const Graph graph =
        Parse("x = Data(0) -> float[4]; s = " + source + "; m = TensorMove(s); a = Assign(inout x, m)");
    return Judge(graph, "m", Listing()).assumes;
  };
  EXPECT_THAT(assumes("Neg(x)"), ElementsAre(Assumption{Kind::kUnstatedType, "a"}));
  EXPECT_THAT(assumes("Neg(x) -> float[4]"), IsEmpty());
}

TEST(Assumptions, NameTheTypesOfDeadCodeThatIsNotElementwise) {
  const Graph with = Parse("x = Data(0); a = Neg(x); b = ReduceSum(a); r = Abs(x); return r");
  EXPECT_THAT(Prover(Listing()).Verify(with, Parse("x = Data(0); r = Abs(x); return r"))->assumes,
              ElementsAre(Assumption{Kind::kNoSideEffect, "ReduceSum"}));
}

TEST(Assumptions, NameARaceUnlessTheDeletionsEdgesEndIt) {
  const Graph graph = Parse(kRacingSource);
  EXPECT_THAT(Judge(graph, "m", Listing()).assumes, ElementsAre(Assumption{Kind::kRace, "w", "old"}));
  EXPECT_EQ(Judge(graph, "m", Listing(true)).outcome, Outcome::kUnknown);
  const ControlEdge edge = {graph.Find("old"), graph.Find("w")};
  EXPECT_EQ(Judge(graph, "m", Listing(true), {edge}).outcome, Outcome::kProved);
  Graph ordered = Without(graph, "m");
  ordered.AddControl(edge);
  EXPECT_EQ(Prover(Listing(true)).Verify(graph, ordered)->outcome, Outcome::kProved);
}

TEST(Assumptions, LeaveOutUnorderedAccessesThatChangeNothing) {
  const Graph graph = Parse(R"(
    s = Variable(); again = TensorMove(s) into s
    m = TensorMove(s); r = Relu(m)
    return r)");
  EXPECT_THAT(Judge(graph, "m", Listing()).assumes, IsEmpty());
}

TEST(Assumptions, FollowTheBuffersThatEarlierStepsMerged) {
  Graph graph =
      Parse("x = Data(0); f = Mine(x); a = TensorMove(f); b = TensorMove(a); r = Relu(b); return r");
  Prover prover(Listing());
  ProofSession session(prover, graph);
  for (const char* copy : {"a", "b"}) {
    const Deletion deletion = PlanDeletion(graph, graph.Find(copy));
    EXPECT_THAT(session.Step(deletion).assumes, ElementsAre(Assumption{Kind::kOperatorType, "Mine"})) << copy;
    Apply(deletion, graph);
  }
}

TEST(Assumptions, SayWhenAnotherInputMustBeDistinct) {
  const Graph written = Parse(R"(
    x = Data(0); y = Data(1); m = TensorMove(x)
    w = ScatterUpdate(inout y) after m; r = Add(m, w)
    return r)");
  const Verdict verdict = Judge(written, "m", Listing(true));
  EXPECT_EQ(verdict.outcome, Outcome::kProved);
  EXPECT_THAT(verdict.assumes, ElementsAre(Assumption{Kind::kDistinctInputs, "x", "y"}));
  const Graph read = Parse("x = Data(0); y = Data(1); m = TensorMove(x); r = Add(m, y); return r");
  EXPECT_THAT(Judge(read, "m", Listing()).assumes, IsEmpty());
}

}  // namespace
}  // namespace copyproof
