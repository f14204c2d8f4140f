#include "fuzz/reduce/reducer.h"

#include <algorithm>
#include <string>

#include <gtest/gtest.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fuzz/generate/ordering.h"
#include "fuzz/generator.h"
#include "fuzz/mutate/edits.h"
#include "fuzz/mutate/named_edit.h"
#include "fuzz/reduce/signature.h"
#include "graph/formats/notation.h"
#include "graph/traversal.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

Graph Parse(std::string_view text) { return ParseNotation(text).value(); }
std::string Plain(std::string_view text) { return PrintNotation(Parse(text)); }

// Of the refutation of deleting `copy`; empty if there is none.
std::string SignatureOf(Prover& prover, const Graph& graph, NodeId copy) {
  const Verdict verdict = ProofSession(prover, graph).Judge(PlanDeletion(graph, copy));
  return verdict.counterexample ? Signature(graph, *verdict.counterexample) : "";
}

Interesting SomeDeletionHas(Prover& prover, std::string signature) {
  return [&prover, signature = std::move(signature)](const Graph& graph) {
    return std::ranges::any_of(TensorMoves(graph),
                               [&](NodeId copy) { return SignatureOf(prover, graph, copy) == signature; });
  };
}

TEST(Signature, NamesTheShapeOfTheConflict) {
  const std::pair<const char*, const char*> cases[] = {
      {"output/writer", "w = InplaceRelu(inout m); return f"},
      {"output/writer", "w = Update(x, writes m); return f"},
      {"output/writer-behind-view", "v = Squeeze(m); w = Update(x, writes v); return f"},
      {"output/writer-behind-view", "v = Squeeze(m); w = InplaceRelu(inout v); return f"},
      {"output/writer-across-body",
       "c = PartitionedCall(m) { d = Data(0); w = InplaceRelu(inout d); return w }; return f"},
      {"output/loop-slot",
       "c = While(m) { a = Data(0); return a } { b = Data(0); g = Neg(b); return g }; return f"},
      {"output-alias/two-outputs", "return f, m"},
      {"overlap/operator", "w = ScatterUpdate(inout m, f); return w"},
  };
  Prover prover;
  for (const auto& [signature, rest] : cases) {
    const Graph graph = Parse(fmt::format("x = Data(0); f = Transpose(x); m = TensorMove(f); {}", rest));
    EXPECT_EQ(SignatureOf(prover, graph, graph.Find("m")), signature);
  }
}

TEST(Reducer, GivesOneTextForOneRootCause) {
  Prover prover;
  const Interesting interesting = SomeDeletionHas(prover, "state/store-lost");
  const Graph flat = Parse(R"(
      option ge.exec.inputReuseMemIndexes "1"
      a = Data(0); b = Data(1) -> float[2]; f = Add(a, b); m = TensorMove(f) into weights; g = Neg(a) after m
      return g)");
  const Graph nested = Parse(R"(
      p = RefData(0)
      c = If(p, p) { d = Data(1); v = Squeeze(d); t = TensorMove(v) into_ref s; return d } { e = Data(1); return e }
      return c)");
  const std::string expected = Plain("x0 = Data(0); m0 = TensorMove(x0) into s0; return x0");
  EXPECT_EQ(PrintNotation(Reduce(flat, interesting)), expected);
  EXPECT_EQ(PrintNotation(Reduce(nested, interesting)), expected);
}

TEST(Reducer, LeavesNoWriteWithoutItsMarker) {
  for (const std::string writer : {"HcomAllReduce(clobber m)", "Assign(inout m, x)"}) {
    Prover prover;
    const Graph graph =
        Parse("x = Data(0); f = Transpose(x); m = TensorMove(f); w = " + writer + "; return f");
    const Graph reduced = Reduce(graph, SomeDeletionHas(prover, "output/writer"));
    EXPECT_THAT(PrintNotation(reduced), testing::ContainsRegex("\\((inout|clobber) m0")) << writer;
  }
}

TEST(Reducer, KeepsAnOrderedGraphOrdered) {
  Prover prover;
  const Graph graph = Parse(R"(
      x = Data(0); f = Transpose(x); m = TensorMove(f); w = InplaceRelu(inout f) after m
      r = Transpose(m) after w; return r)");
  const Graph reduced = Reduce(graph, SomeDeletionHas(prover, "read/writer"));
  EXPECT_EQ(SchedulesDiffer(reduced), false) << PrintNotation(reduced);
}

TEST(Reducer, TakesTenThousandNodesDownToAHandfulInFewTries) {
  const Graph graph = Generate(1, 0, {.min_nodes = 10000, .max_nodes = 10000});
  const std::vector<NodeId> copies = TensorMoves(graph);
  const std::vector<std::string> wanted = {graph.node(copies[copies.size() / 5]).name,
                                           graph.node(copies[copies.size() * 2 / 3]).name};
  int tries = 0;
  const Graph reduced = Reduce(graph, [&](const Graph& candidate) {
    ++tries;
    return std::ranges::all_of(wanted,
                               [&](const std::string& name) { return candidate.Find(name) != kNone; });
  });
  EXPECT_EQ(reduced.Nodes().size(), 4) << PrintNotation(reduced);
  EXPECT_LT(tries, 400);
}

TEST(Reducer, EndsWhenEverythingIsInterestingAndLeavesNoOperandUnconnected) {
  Profile profile = FullProfile();
  profile.features.erase(Feature::kOddities);
  for (int index = 0; index < 100; ++index) {
    SeededChoices choices(2, index);
    Reduce(Generate(choices, profile), [&](const Graph& candidate) {
      EXPECT_EQ(PrintNotation(candidate).find("(_)"), std::string::npos) << PrintNotation(candidate);
      return choices.Percent(index + 1);
    });
  }
}

TEST(Reducer, StopsWhenTold) {
  const Graph graph = Generate(1, 0);
  const Graph reduced =
      Reduce(graph, [](const Graph&) { return true; }, {.keep_going = [](std::size_t) { return false; }});
  EXPECT_EQ(PrintNotation(reduced), PrintNotation(graph));
}

TEST(NamedEdit, RepeatsDeletionsAndEdgesOnAnotherGraph) {
  const NamedEdit edit =
      NamedEdit::Between(
          Parse("x = Data(0); f = Neg(x); m = TensorMove(x) after f; g = Neg(m); h = Neg(x); return g"),
          Parse("x = Data(0); f = Neg(x); g = Neg(x); h = Neg(x) after g; return g"))
          .value();
  EXPECT_EQ(
      PrintNotation(
          edit.AppliedTo(Parse("x = Data(0); f = Abs(x); m = TensorMove(x) after f; g = Abs(m)")).value()),
      Plain("x = Data(0); f = Abs(x); g = Abs(x)"));
  EXPECT_FALSE(edit.AppliedTo(Parse("x = Data(0); h = Neg(x); g = Neg(h)")));
}

TEST(NamedEdit, RepeatsLostMarkersAndWaysRoundACopy) {
  const char* before =
      "x = Data(0); m = TensorMove(x) pinned; n = TensorMove(x) converts; f = Add(m, n); return f";
  const char* after = "x = Data(0); m = TensorMove(x); n = TensorMove(x) converts; f = Add(m, x); return f";
  const NamedEdit edit = NamedEdit::Between(Parse(before), Parse(after)).value();
  EXPECT_EQ(PrintNotation(edit.AppliedTo(Parse(before)).value()), Plain(after));
}

}  // namespace
}  // namespace copyproof
