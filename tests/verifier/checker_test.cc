#include "verifier/checker/checker.h"

#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <fmt/format.h>

#include "fuzz/generator.h"
#include "fuzz/mutate/edits.h"
#include "graph/formats/notation.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof::checker {
namespace {

using Answer = std::optional<Reason>;
constexpr Answer kAccepted;

Answer Judge(const Graph& before, const Graph& after) {
  const Outcome outcome = Check(before, after, Match(before, after).value());
  EXPECT_EQ(outcome.clause.empty(), outcome.accepted);
  return outcome.accepted ? kAccepted : outcome.reason;
}

Answer Pair(const std::string& before, const std::string& after) {
  return Judge(ParseNotation(before).value(), ParseNotation(after).value());
}

// Deletes the copy named m.
Answer Deleting(const std::string& text) {
  const Graph graph = ParseNotation("x = Data(0)\n" + text).value();
  return Judge(graph, AfterDeletion(graph, PlanDeletion(graph, graph.Find("m"))));
}

TEST(Checker, ComparesReadsAndState) {
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f); w = Scale(inout m); return w"), kAccepted);
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f); w = Scale(inout m); r = F(f, w)"), Reason::kContents);
  EXPECT_EQ(Deleting("m = TensorMove(x); w = Scale(inout m)"), Reason::kContents);
  EXPECT_EQ(Deleting("m = TensorMove(x); w = Step(writes m)"), Reason::kContents);
}

TEST(Checker, ComparesSharing) {
  EXPECT_EQ(Deleting("m = TensorMove(x); return m"), Reason::kSharing);
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f); return f, m"), Reason::kSharing);
  const std::string paired = "option ge.exec.outputReuseInputMemIndexes \"0,0\"\n";
  EXPECT_EQ(Deleting(paired + "f = Transpose(x); m = TensorMove(f); return m"), Reason::kSharing);
  EXPECT_EQ(Deleting(paired + "f = Neg(x); m = TensorMove(f); return m"), kAccepted);
}

TEST(Checker, NeedsTheSameNodesInTheSameOrder) {
  const std::string ordered = "x = Data(0); a = F(x); n = NoOp() after a; b = G(x) after n";
  EXPECT_EQ(Pair(ordered, "x = Data(0); a = F(x); b = G(x) after a"), kAccepted);
  EXPECT_EQ(Pair(ordered, "x = Data(0); a = F(x); b = G(x)"), Reason::kOrder);
  EXPECT_EQ(Pair(ordered, "x = Data(0); b = G(x); a = F(x) after b"), Reason::kOrder);
  EXPECT_FALSE(Confirm(ParseNotation(ordered).value(),
                       ParseNotation("x = Data(0); a = F(x); b = H(x) after a").value())
                   .accepted);
}

TEST(Checker, KeepsConvertingCopiesInPlace) {
  EXPECT_EQ(Deleting("m = TensorMove(x) converts; r = F(m)"), Reason::kGuardedCopy);
  const std::string call =
      "x = Data(0); c = PartitionedCall(x) { d = Data(0); m = TensorMove(d) converts; return m }\n";
  EXPECT_EQ(Pair(call + "r = F(c)", call + "n = TensorMove(c); r = F(n)"), kAccepted);
  EXPECT_EQ(Pair(call + "r = F(c)", call + "r = F(x) after c"), Reason::kGuardedCopy);
}

TEST(Checker, PassesOnlyRacesThatNoChangeIsLinkedTo) {
  const std::string race = "w = Scale(inout x); p = TensorMove(x); f = Exp(p)\n";
  EXPECT_EQ(Deleting(race + "m = TensorMove(f); r = F(m)"), kAccepted);
  EXPECT_EQ(Deleting(race + "m = TensorMove(p); r = F(m)"), Reason::kRace);
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f); r = F(m); w = Scale(inout f) after m"), Reason::kRace);
}

TEST(Checker, AbstainsOnWhatIsBeyondTheModel) {
  const std::string join = "f = Exp(x); j = PhonyConcat(f); g = Exp(j)\n";
  EXPECT_EQ(Deleting(join + "m = TensorMove(j); r = F(m)"), Reason::kBeyondModel);
}

TEST(Checker, CoversEveryTripCount) {
  const std::string loop =
      "l = While(m) { c = Data(0); return c } { a = Data(0); w = Scale(inout a); return w }\n";
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f)\n" + loop + "return l"), kAccepted);
  EXPECT_EQ(Deleting("f = Exp(x); m = TensorMove(f)\n" + loop + "r = F(f, l)"), Reason::kContents);
  // The slots are one buffer, so the store puts back what is there.
  const std::string head =
      "s = Variable(); l = While(s, s) { c = Data(0); return c } { a = Data(0); b = Data(1)\n";
  const std::string tail = "}\nt = Neg(l) into v; return t";
  EXPECT_EQ(Pair(head + "m = TensorMove(a) into v; return b, m" + tail, head + "return b, a" + tail),
            kAccepted);
}

TEST(Checker, TellsPartsApartAtAnySize) {
  const auto halves = [](int other_row) {
    return fmt::format(
        "f = Exp(x) -> float[2, 4000000000]\n"
        "a = Slice(f) at 0 strides [1] -> float[4000000000]\n"
        "b = Slice(f) at {}000000000 strides [1] -> float[4000000000]\n"
        "m = TensorMove(a); w = Scale(inout m); r = F(b) after w",
        other_row);
  };
  EXPECT_EQ(Deleting(halves(4)), kAccepted);
  EXPECT_EQ(Deleting(halves(3)), Reason::kContents);
  EXPECT_EQ(Deleting("f = Exp(x) -> float[4]; v = Slice(f) at ? strides [1] -> float[2]; m = TensorMove(v)"),
            Reason::kBeyondModel);
  EXPECT_EQ(Deleting("f = Exp(x) -> float[4]; e = Expand(f) at 0 strides [0, 1] -> float[2, 4]\n"
                     "m = TensorMove(e); w = Scale(inout m)"),
            Reason::kSharing);
}

TEST(Checker, TakesAWriteBackForACopy) {
  const std::string update = "m = TensorMove(x); w = Scale(inout m); back = Assign(inout x, w)";
  EXPECT_EQ(Deleting(update + "; r = F(x) after back"), kAccepted);
  EXPECT_EQ(Deleting(update + " after r; r = F(x) after w"), Reason::kContents);
  EXPECT_EQ(Deleting("f = Exp(x); m = Assign(inout x, f)"), Reason::kContents);
}

TEST(Checker, FollowsSlotsThatRebind) {
  const auto loop = [](const char* source) {
    return fmt::format(
        "v = Variable(); f = Exp(x); l = While(f) rebinds {{ }} {{ d = Data(0); v = Variable()\n"
        "w = Scale(inout d); n = Neg(w); m = TensorMove({}) after n; return m }}\n"
        "r = F(l)",
        source);
  };
  EXPECT_EQ(Deleting(loop("n")), kAccepted);
  EXPECT_EQ(Deleting(loop("v")), Reason::kContents);
}

TEST(Checker, FollowsABufferThroughManyBranches) {
  const auto chain = [](int ifs) {
    std::string text = "f = Exp(x); m = TensorMove(f); t0 = Reshape(m)\n";
    for (int k = 0; k < ifs; ++k) {
      text +=
          fmt::format("t{} = If(x, t{}) {{ a = Data(1); return a }} {{ g = Fill(); return g }}\n", k + 1, k);
    }
    return text + fmt::format("w = Scale(inout t{})\n", ifs);
  };
  EXPECT_EQ(Deleting(chain(50) + "return w"), kAccepted);
  EXPECT_EQ(Deleting(chain(12) + "r = F(f) after w"), Reason::kContents);
  EXPECT_EQ(Deleting(chain(1000) + "r = F(f) after w"), Reason::kWorkLimit);
}

TEST(Checker, DoesNotPieceOrderTogetherFromEdgesThatDoNotMeet) {
  EXPECT_EQ(Pair("a = F(); m = NoOp() after a; n = NoOp() after m; b = G() after n",
                 "a = F(); m = NoOp(); n = NoOp() after a; b = G() after m"),
            Reason::kOrder);
}

TEST(Checker, AcceptsNothingThatTheInterpreterRefutes) {
  int accepted = 0;
  for (std::uint64_t index = 0; index < 1500; ++index) {
    SeededChoices choices(1, index);
    const Graph before = Generate(choices, {.racy = index % 3 == 0});
    const Graph after = EditArbitrarily(before, choices);
    if (!Confirm(before, after).accepted) continue;
    ++accepted;
    ASSERT_TRUE(Interpret(before, after, {.max_steps = 20000}).value().broken.empty())
        << PrintNotation(before) << "---\n"
        << PrintNotation(after);
  }
  EXPECT_GT(accepted, 200);
}

}  // namespace
}  // namespace copyproof::checker
