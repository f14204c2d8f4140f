// The pass's driver, its symbol table and its traces. The rules themselves have their cases in corpus/.
#include "reference/pass.h"

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "reference/analysis/symbol_table.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kChain = R"(
x = Data(0)
f = Relu(x)
a = TensorMove(f)
b = TensorMove(a)
kept = TensorMove(b) pinned
return kept
)";

std::vector<std::string> Names(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port port : ports) names.push_back(graph.node(port.node).name);
  return names;
}

std::vector<std::string> Fates(const Graph& graph, const std::vector<Decision>& decisions) {
  std::vector<std::string> fates;
  fates.reserve(decisions.size());
  for (const Decision& decision : decisions) {
    fates.push_back(graph.node(decision.copy).name + " " + std::string(ToString(decision.fate)));
  }
  return fates;
}

std::vector<std::string> Aliases(const Graph& graph, const SymbolTable& symbols, std::string_view name) {
  return Names(graph, symbols.PortsOf(symbols.SymbolOf({graph.Find(name), 0})));
}

class EveryRuleSet : public testing::TestWithParam<RuleSet> {};

TEST_P(EveryRuleSet, HasANameThatParses) { EXPECT_EQ(ParseRuleSet(ToString(GetParam())), GetParam()); }

TEST_P(EveryRuleSet, RunNeedsNoInitAndPassesOverOtherNodes) {
  Graph graph = Parse(kChain);
  const NodeId a = graph.Find("a");
  TensorMoveDeletePass pass(graph, {.rules = GetParam()});
  EXPECT_FALSE(pass.Run(graph.Find("f")));
  EXPECT_EQ(pass.Run(a)->fate, Fate::kDeleted);
  EXPECT_EQ(graph.source({graph.Find("b"), 0}).node, graph.Find("f"));
  EXPECT_FALSE(pass.Run(a));
  EXPECT_EQ(pass.Run(graph.Find("kept"))->rule, "protected");
}

TEST_P(EveryRuleSet, TheJudgeSeesTheGraphBeforeTheEditThatIsThenMade) {
  Graph graph =
      Parse("x = Data(0); f = Relu(x); g = Abs(x); m = TensorMove(f) after g; h = Neg(m); return h");
  std::string expected;
  const Judge judge = [&](const Deletion& deletion) {
    EXPECT_TRUE(graph.contains(deletion.copy));
    Graph edited = graph;
    Apply(deletion, edited);
    expected = PrintNotation(edited);
    return true;
  };
  TensorMoveDeletePass(graph, {.rules = GetParam(), .judge = judge}).RunAll();
  EXPECT_EQ(PrintNotation(graph), expected);
  EXPECT_TRUE(graph.HasControl({graph.Find("g"), graph.Find("h")}));
}

TEST_P(EveryRuleSet, ARejectedCopyStaysAndIsNotOfferedAgain) {
  Graph graph = Parse(kChain);
  const NodeId a = graph.Find("a");
  int offers = 0;
  const Judge judge = [&](const Deletion& deletion) {
    offers += deletion.copy == a ? 1 : 0;
    return deletion.copy != a;
  };
  TensorMoveDeletePass pass(graph, {.rules = GetParam(), .judge = judge});
  EXPECT_THAT(Fates(graph, pass.RunAll()), ElementsAre("b deleted", "a rejected", "kept kept"));
  EXPECT_EQ(pass.Run(a)->fate, Fate::kRejected);
  EXPECT_THAT(Fates(graph, pass.RunAll()), ElementsAre("a rejected", "kept kept"));
  EXPECT_EQ(offers, 1);
}

TEST_P(EveryRuleSet, APreviewDecidesEachCopyAsIfItWereTheFirst) {
  const Graph graph = Parse(kChain);
  const DecisionPreview preview(graph, GetParam());
  EXPECT_EQ(preview.Decide(graph.Find("b")).fate, Fate::kDeleted);
  EXPECT_EQ(preview.Decide(graph.Find("a")).fate, Fate::kDeleted);
  EXPECT_EQ(preview.Decide(graph.Find("kept")).fate, Fate::kKept);
}

INSTANTIATE_TEST_SUITE_P(, EveryRuleSet, testing::Values(RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal),
                         [](const auto& rules) { return std::string(ToString(rules.param)); });

TEST(RuleSet, AnUnknownNameIsRefused) { EXPECT_FALSE(ParseRuleSet("Basic")); }

TEST(Trace, CrossesCallsViewsWritersAndCopies) {
  const Graph graph = Parse(R"(
x = Data(0)
f = Relu(x)
first = TensorMove(f)
c = PartitionedCall(first) { d = Data(0); w = Scale(inout d); return w }
v = Reshape(c)
m = TensorMove(v)
return m
)");
  const Decision decision = DecisionPreview(graph, RuleSet::kBasic).Decide(graph.Find("m"));
  EXPECT_THAT(Names(graph, decision.path), ElementsAre("v", "c", "w", "d", "first", "f"));
  EXPECT_EQ(decision.reason, "nothing else uses 'f'");
}

TEST(Trace, ALongPathKeepsItsStartAndItsSource) {
  std::string text = "x = Data(0)\nv0 = Relu(x)\n";
  for (int k = 0; k < 100; ++k)
    text += "v" + std::to_string(k + 1) + " = Reshape(v" + std::to_string(k) + ")\n";
  const Graph graph = Parse(text + "m = TensorMove(v100)\nreturn m");
  for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kMaximal}) {
    const auto path = Names(graph, DecisionPreview(graph, rules).Decide(graph.Find("m")).path);
    ASSERT_EQ(path.size(), Decision::kLongestPath);
    EXPECT_EQ(path.front(), "v100");
    EXPECT_EQ(path.back(), "v0");
  }
}

TEST(Trace, AForkMovesToThePortThatInheritsItsConsumers) {
  Graph graph = Parse("x = Data(0); f = Relu(x); a = TensorMove(f); b = TensorMove(a); return a, b");
  TensorMoveDeletePass pass(graph);
  EXPECT_EQ(pass.Run(graph.Find("b"))->reason, "'a', on its path, has 2 consumers");
  EXPECT_EQ(pass.Run(graph.Find("a"))->fate, Fate::kDeleted);
  EXPECT_EQ(pass.Run(graph.Find("b"))->reason, "'f', on its path, has 2 consumers");
}

TEST(SymbolTable, JoinsThePortsThatCanHoldOneBuffer) {
  const Graph graph = Parse(R"(
option ge.exec.outputReuseInputMemIndexes "0,0"
x = Data(0)
s = Variable()
f = Relu(x)
c = If(x, f) { a = Data(1); return a } { g = Abs(_); return g }
t = Neg(c) into s
l = While(t) { p = Data(0); return p } { q = Data(0); r = Neg(q); return r }
o = Neg(l)
return o
)");
  const SymbolTable symbols(graph);
  EXPECT_THAT(Aliases(graph, symbols, "f"), ElementsAre("f", "c", "a", "g"));
  EXPECT_THAT(Aliases(graph, symbols, "s"), ElementsAre("s", "t", "l", "p", "q"));
  EXPECT_THAT(Aliases(graph, symbols, "x"), ElementsAre("x", "o"));
  EXPECT_THAT(Aliases(graph, symbols, "r"), ElementsAre("r"));
}

TEST(SymbolTable, ADeletionMergesTwoSymbols) {
  Graph graph = Parse("x = Data(0); f = Relu(x); m = TensorMove(f); v = Reshape(m); return v");
  TensorMoveDeletePass pass(graph);
  EXPECT_THAT(Aliases(graph, pass.symbols(), "v"), ElementsAre("m", "v"));
  pass.RunAll();
  EXPECT_THAT(Aliases(graph, pass.symbols(), "v"), ElementsAre("f", "v"));
  EXPECT_TRUE(pass.symbols() == SymbolTable(graph));
}

TEST(SymbolTable, DeletingAStoreSplitsASymbol) {
  Graph graph = Parse(R"(
x = Data(0); s = Variable(); f = Relu(x)
m = TensorMove(f) into s
v = Reshape(m); r = Neg(v); t = Neg(r) into s
)");
  const SymbolTable stale(graph);
  TensorMoveDeletePass pass(graph, {.rules = RuleSet::kMaximal});
  ASSERT_EQ(pass.Run(graph.Find("m"))->fate, Fate::kDeleted);
  EXPECT_THAT(Aliases(graph, pass.symbols(), "s"), ElementsAre("s", "t"));
  EXPECT_THAT(Aliases(graph, pass.symbols(), "v"), ElementsAre("f", "v"));
  EXPECT_TRUE(pass.symbols() == SymbolTable(graph));
  EXPECT_FALSE(pass.symbols() == stale);
}

TEST(ModelObjection, KeepsOnlyTheCopiesThatTouchAnApproximation) {
  for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kMaximal}) {
    Graph graph = Parse(R"(
x = Data(0); f = Relu(x); g = Abs(x)
near = TensorMove(f); v = Reshape(near); slices = PhonyConcat(v, v)
far = TensorMove(g); r = Neg(far)
return slices, r
)");
    const std::vector<Decision> decisions = TensorMoveDeletePass(graph, {.rules = rules}).RunAll();
    ASSERT_THAT(Fates(graph, decisions), ElementsAre("far deleted", "near kept"));
    EXPECT_EQ(decisions[1].rule, "beyond-model");
    EXPECT_THAT(decisions[1].reason, HasSubstr("'slices'"));
  }
}

TEST(ModelObjection, KeepsACopyOfNothingAndOneOfSeveralTensors) {
  for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kMaximal}) {
    Graph graph =
        Parse("x = Data(0); f = Relu(x); none = TensorMove(_); two = TensorMove(f, f); return none");
    const std::vector<Decision> decisions = TensorMoveDeletePass(graph, {.rules = rules}).RunAll();
    ASSERT_THAT(Fates(graph, decisions), ElementsAre("none kept", "two kept"));
    EXPECT_EQ(decisions[0].rule, "unconnected");
    EXPECT_THAT(decisions[0].path, IsEmpty());
    EXPECT_EQ(decisions[1].rule, "several-tensors");
  }
}

}  // namespace
}  // namespace copyproof
