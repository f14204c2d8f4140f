// The prover's public interface. The cases in corpus/ and the properties check its verdicts at large.
#include "verifier/prover.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/traversal.h"
#include "tests/parse.h"
#include "tests/verifier/shapes.h"

namespace copyproof {
namespace {

using test::Parse;
using test::Without;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Without the copy, `w` races with `r`.
constexpr std::string_view kGuardedWriter = R"(
  x = Data(0); f = Transpose(x); m = TensorMove(f)
  w = InplaceRelu(inout m); r = Transpose(f)
  return r, w)";

constexpr std::string_view kTwinOutputs =
    "x = Data(0); f = Relu(x); a = TensorMove(f); b = TensorMove(f); return a, b";

// "proved", "unknown", or the obligation that is broken.
std::string_view Summary(const Verdict& verdict) {
  EXPECT_EQ(verdict.counterexample.has_value(), verdict.outcome == Outcome::kRefuted);
  EXPECT_EQ(!verdict.reason.empty(), verdict.outcome == Outcome::kUnknown);
  return verdict.counterexample ? ToString(verdict.counterexample->obligation) : ToString(verdict.outcome);
}

Deletion Deleting(const Graph& graph, std::string_view copy) { return PlanDeletion(graph, graph.Find(copy)); }

Verdict JudgeDeleting(const Graph& graph, std::string_view copy, ProverSettings settings = {}) {
  Prover prover(std::move(settings));
  return ProofSession(prover, graph).Judge(Deleting(graph, copy));
}

ProverStatistics DeleteEveryCopy(Graph graph, ProverSettings settings) {
  Prover prover(std::move(settings));
  ProofSession session(prover, graph);
  for (const NodeId copy : TensorMoves(graph)) {
    const Deletion deletion = PlanDeletion(graph, copy);
    if (session.Step(deletion).outcome == Outcome::kProved) Apply(deletion, graph);
  }
  EXPECT_THAT(TensorMoves(graph), IsEmpty());
  return prover.statistics();
}

TEST(ProofSession, ARefutationNamesTheCopyTheWriterAndTheReader) {
  const Counterexample story = JudgeDeleting(Parse(kGuardedWriter), "m").counterexample.value();
  EXPECT_EQ(story.copy, "m");
  EXPECT_EQ(story.at.node, "r");
  EXPECT_EQ(story.expected.value().moment.node, "f");
  EXPECT_EQ(story.overwriter.value().node, "w");
  EXPECT_EQ(story.frequency, Frequency::kSomeSchedules);
}

TEST(ProofSession, JudgeForgetsADeletionAndStepRemembersIt) {
  Graph graph = Parse(kTwinOutputs);
  Prover prover;
  ProofSession session(prover, graph);
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "a"))), "proved");
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "b"))), "proved");
  ASSERT_EQ(Summary(session.Step(Deleting(graph, "a"))), "proved");
  Apply(Deleting(graph, "a"), graph);
  EXPECT_EQ(Summary(session.Step(Deleting(graph, "b"))), "output-alias");
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "b"))), "output-alias");
}

TEST(ProofSession, JudgeAfterFindsCopiesThatExcludeEachOther) {
  const Graph graph = Parse(kTwinOutputs);
  Prover prover;
  ProofSession session(prover, graph);
  EXPECT_EQ(Summary(session.JudgeAfter(graph.Find("a"), graph.Find("b"))), "output-alias");
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "b"))), "proved");
}

TEST(ProofSession, JudgesTheEdgesThatItIsGiven) {
  const Graph graph = Parse("x = Data(0); a = Foo(x); f = Foo(x); m = TensorMove(f) after a; b = Foo(m)");
  Prover prover;
  ProofSession session(prover, graph);
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "m"))), "proved");
  EXPECT_EQ(Summary(session.Judge({.copy = graph.Find("m")})), "order");
  EXPECT_EQ(Summary(session.Judge({graph.Find("m"), {{graph.Find("a"), graph.Find("f")}}})), "proved");
}

TEST(ProofSession, RefusesToDeleteAProtectedCopy) {
  EXPECT_EQ(Summary(JudgeDeleting(Parse("f = Foo(); m = TensorMove(f) pinned; return m"), "m")), "protected");
}

TEST(ProofSession, SupposesAnEdgeAndThenForgetsIt) {
  const Graph graph = Parse(kGuardedWriter);
  const NodeId copy = graph.Find("m");
  const NodeId reader = graph.Find("r");
  const NodeId writer = graph.Find("w");
  Prover prover;
  ProofSession session(prover, graph);
  EXPECT_EQ(Summary(session.JudgeSupposing(copy, {.edges = {{reader, writer}}})), "proved");
  EXPECT_EQ(Summary(session.JudgeSupposing(copy, {.edges = {{writer, reader}}})), "read");
  EXPECT_EQ(Summary(session.Judge(Deleting(graph, "m"))), "read");
}

TEST(ProofSession, SupposesADonationOrAPairAndThenForgetsIt) {
  const Graph graph = Parse("x = Data(0); y = Data(1); m = TensorMove(x); w = Update(inout m, y); return w");
  const NodeId copy = graph.Find("m");
  Prover prover;
  ProofSession session(prover, graph);
  EXPECT_EQ(Summary(session.JudgeSupposing(copy, {.reuse = {.donated = {0}}})), "proved");
  EXPECT_EQ(Summary(session.JudgeSupposing(copy, {.reuse = {.pairs = {{0, 0}}}})), "proved");
  EXPECT_EQ(session.JudgeSupposing(copy, {.reuse = {.donated = {1}}}).outcome, Outcome::kRefuted);
  EXPECT_EQ(session.Judge(Deleting(graph, "m")).outcome, Outcome::kRefuted);
}

TEST(ProofSession, ASupposedPairJoinsSizesAsARealOneDoes) {
  for (const std::string type : {"", " -> float[4]", " -> float[8]", " -> float16[4]"}) {
    const std::string text =
        "x = Data(0) -> float[4]; y = Data(1)" + type +
        "; p = Slice(x) at 0 strides [1] -> float[2]; m = TensorMove(y) after p; return m";
    const Graph graph = Parse(text);
    const Graph paired = Parse("option ge.exec.outputReuseInputMemIndexes \"0,0\"\n" + text);
    Prover prover;
    EXPECT_EQ(
        Summary(ProofSession(prover, graph).JudgeSupposing(graph.Find("m"), {.reuse = {.pairs = {{0, 0}}}})),
        Summary(ProofSession(prover, paired).Judge(Deleting(paired, "m"))))
        << type;
  }
}

TEST(ProofSession, FindsARaceOnlyWhereThereIsOne) {
  Prover prover;
  const Graph guarded = Parse(kGuardedWriter);
  EXPECT_FALSE(ProofSession(prover, guarded).FindRace());
  const Graph racy = Without(guarded, "m");
  const Race race = ProofSession(prover, racy).FindRace().value();
  EXPECT_EQ(race.writer, "w");
  EXPECT_EQ(race.other, "r");
  const Graph harmless = Parse("x = Data(0); a = TensorMove(x) into s; b = TensorMove(x) into s");
  EXPECT_FALSE(ProofSession(prover, harmless).FindRace());
}

TEST(Prover, TheMemoSparesTheSolverOnRepeatedLayers) {
  const Graph graph = Parse(test::Layers(40));
  const ProverStatistics with = DeleteEveryCopy(graph, {.memo = true});
  const ProverStatistics without = DeleteEveryCopy(graph, {.memo = false});
  EXPECT_GT(with.memo_hits, 0);
  EXPECT_LT(with.solver_calls, without.solver_calls);
  EXPECT_EQ(without.memo_hits, 0);
  EXPECT_GE(without.solver_calls, 40);
}

TEST(Prover, TheMemoTellsWhereEachControlEdgeComesFrom) {
  const std::string rest = R"(
    x = Data(0) -> float[4]; f = Neg(x) -> float[4]; m = TensorMove(f)
    a = Slice(f) at 0 strides [1] -> float[2]; near = Relu(a)
    b = Slice(f) at 2 strides [1] -> float[2]; far = Relu(b)
    p = Slice(m) at 0 strides [1] -> float[2]; w = Update(inout p) after )";
  Prover prover;
  for (const auto& [reader, summary] : {std::pair("near", "proved"), std::pair("far", "read")}) {
    const Graph graph = Parse(rest + reader);
    EXPECT_EQ(Summary(ProofSession(prover, graph).Judge(Deleting(graph, "m"))), summary);
  }
}

TEST(Prover, HandsOutEachQueryWithItsAnswer) {
  std::vector<std::string> scripts;
  const auto keep = [&](std::string_view script) { scripts.emplace_back(script); };
  const ProverStatistics statistics = DeleteEveryCopy(Parse(test::Layers(2)), {.on_query = keep});
  EXPECT_EQ(scripts.size(), statistics.solver_calls);
  EXPECT_THAT(scripts,
              AllOf(Not(IsEmpty()), Each(AllOf(HasSubstr(":status unsat"), HasSubstr("(check-sat")))));
}

TEST(Prover, OutOfBudgetIsUnknown) {
  const Verdict verdict = JudgeDeleting(Parse(kGuardedWriter), "m", {.budget = 1});
  EXPECT_EQ(Summary(verdict), "unknown");
  EXPECT_THAT(verdict.reason, HasSubstr("budget"));
}

TEST(Prover, RefutesAmongDozensOfRacingWrites) {
  EXPECT_EQ(Summary(JudgeDeleting(Parse(test::RacingChains(5, 6)), "m")), "read");
}

// Written out in full, the formula would have a billion terms.
TEST(Prover, ChargesTheFormulaForARaceToTheBudget) {
  const Verdict verdict =
      JudgeDeleting(Parse(test::RacingChains(1000, 1)), "m", {.budget = 2000000, .small_cone = kNone});
  EXPECT_THAT(verdict.reason, HasSubstr("budget"));
}

TEST(Prover, RefutesALargeRaceByRunningIt) {
  Prover prover;
  const Graph graph = Parse(test::RacingChains(200, 1));
  EXPECT_EQ(Summary(ProofSession(prover, graph).Judge(Deleting(graph, "m"))), "read");
  EXPECT_LE(prover.statistics().solver_calls, 1) << "only tier 1 may ask Z3";
}

// The whole cone is past what the budget allows, and each layer asks what the one before it did.
TEST(Prover, TellsEachLayerOfALongStreamItsOwnStory) {
  constexpr int kLayers = 3000;
  const Graph graph = Parse(test::WatchedStream(kLayers));
  Prover prover;
  ProofSession session(prover, graph);
  for (int k = 1; k <= kLayers; k += 100) {
    const Counterexample story = session.Judge(Deleting(graph, fmt::format("m{}", k))).counterexample.value();
    EXPECT_EQ(story.obligation, Obligation::kOutput);
    EXPECT_EQ(story.port, k - 1);
    EXPECT_EQ(story.expected->moment.node, fmt::format("w{}", k - 1));
  }
  EXPECT_LE(prover.statistics().exact_queries, 3);
}

TEST(Prover, AStoryHasTheWholeGraphsBranchAndSlots) {
  const Graph graph = Parse(R"(
    x = Data(0); f = Neg(x)
    c = Case(x, f) { return } { return } {
      d = Data(1); g = Abs(d); m = TensorMove(d)
      l = While(g, d, g, m) { return } { a = Data(0); b = Data(1); n = Neg(a); e = Data(2); k = Data(3); return a, n, e, k }
    })");
  Prover prover;
  const Counterexample story = ProofSession(prover, graph).Judge(Deleting(graph, "m")).counterexample.value();
  EXPECT_EQ(story.obligation, Obligation::kOverlap);
  EXPECT_EQ(std::pair(story.port, story.other_port), std::pair(1U, 3U));
  EXPECT_EQ(story.path.at(0).value, 2);
}

TEST(Prover, FindsARaceAmongAnyNumberOfCopies) {
  std::string text = "step = Variable(); count = AssignAdd(inout step)\n";
  for (int k = 0; k < 500; ++k) text += fmt::format("m{0} = TensorMove(step); r{0} = Relu(m{0})\n", k);
  const Graph graph = Parse(text);
  Prover prover;
  EXPECT_EQ(ProofSession(prover, graph).FindRace().value().writer, "count");
}

TEST(Prover, NestingIsNotLimitedByTheStack) {
  constexpr int kDepth = 20000;
  EXPECT_EQ(Summary(JudgeDeleting(test::Nested("PartitionedCall", kDepth, /*writes=*/false), "m")), "proved");
  EXPECT_EQ(Summary(JudgeDeleting(test::Nested("PartitionedCall", kDepth / 10, /*writes=*/true), "m")),
            "state");
}

TEST(Verify, BlamesTheOneWrongDeletionAmongSoundOnes) {
  const Graph before = Parse(R"(
    x = Data(0); f = Transpose(x); first = TensorMove(f); wrong = TensorMove(first)
    w = InplaceRelu(inout wrong); r = Transpose(first); last = TensorMove(r)
    return last)");
  const Graph after = Without(Without(Without(before, "first"), "wrong"), "last");
  EXPECT_EQ(Prover().Verify(before, after).value().counterexample.value().copy, "wrong");
}

TEST(Verify, JudgesInsertedCopies) {
  const Graph before = Parse("s = Variable(); r = Relu(s); w = Foo(inout s) after r");
  const Graph harmless = Parse("s = Variable(); i = Identity(s); r = Relu(i); w = Foo(inout s) after r");
  const Graph harmful = Parse("s = Variable(); i = Identity(s); r = Relu(s); w = Foo(inout i) after r");
  Prover prover;
  EXPECT_EQ(Summary(prover.Verify(before, harmless).value()), "proved");
  const Verdict verdict = prover.Verify(before, harmful).value();
  EXPECT_EQ(Summary(verdict), "state");
  EXPECT_EQ(verdict.counterexample.value().copy, "i");
}

TEST(Verify, ReportsItsProgress) {
  const Graph before = Parse(test::Layers(3));
  std::pair<std::size_t, std::size_t> last;
  Prover prover({.on_progress = [&](std::size_t done, std::size_t total) { last = {done, total}; }});
  EXPECT_EQ(Summary(prover.Verify(before, Without(Without(before, "m1"), "m3")).value()), "proved");
  EXPECT_EQ(last.second, 2);
  EXPECT_GE(last.first, 1);
}

TEST(Verify, FailsOnGraphsThatCannotBeCompared) {
  const Expected<Verdict> verdict = Prover().Verify(Parse("f = Foo()"), Parse("f = Bar()"));
  ASSERT_FALSE(verdict);
  EXPECT_THAT(verdict.error().message, HasSubstr("'f'"));
}

}  // namespace
}  // namespace copyproof
