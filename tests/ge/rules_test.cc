#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fuzz/generator.h"
#include "graph/traversal.h"
#include "reference/pass.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> RunGe(Graph& graph) {
  std::vector<std::string> deleted;
  for (const Decision& decision : TensorMoveDeletePass(graph, {.rules = RuleSet::kGe}).RunAll()) {
    if (decision.fate == Fate::kDeleted) deleted.push_back(graph.node(decision.copy).name);
  }
  return deleted;
}

// Each trace but the first jumps over most of the chain.
TEST(GeRules, FindTheForkAndBothEndsOfALongChain) {
  constexpr int kWriters = 200;
  constexpr int kFork = 60;
  std::string text = fmt::format("x = Data(0); w0 = Neg(x); other = Abs(w{})\n", kFork);
  for (int k = 0; k < kWriters; ++k)
    text += fmt::format("m{0} = TensorMove(w{0}); w{1} = Scale(inout m{0})\n", k, k + 1);
  Graph graph = Parse(text);
  const auto names = [&](const Decision& decision) {
    std::string line;
    for (const Port port : decision.path) line += " " + graph.node(port.node).name;
    return line;
  };
  const std::vector<Decision> decisions = TensorMoveDeletePass(graph, {.rules = RuleSet::kGe}).RunAll();
  ASSERT_EQ(decisions.size(), kWriters);
  EXPECT_EQ(names(decisions[kFork]), " w60 w59 w58 w57 w56 w55 w54 w53 w7 w6 w5 w4 w3 w2 w1 w0");
  EXPECT_EQ(names(decisions[kWriters - 2]),
            " w199 w198 w197 w196 w195 w194 w193 w192 w68 w67 w66 w65 w64 w63 w62 m61");
  EXPECT_EQ(decisions.back().reason, "'w60', further up, has other consumers");
}

struct RuleCase {
  const char* rule;  // Of the decision on m.
  const char* graph;
};

constexpr const char* kDeleted = "ge-no-objection";
constexpr RuleCase kRuleCases[] = {
    {"ge-trace", "m = TensorMove(_); return m"},
    {"ge-source", "s = Variable(); m = TensorMove(s); return m"},
    {"ge-source", "k = Const(); m = TensorMove(k); h = HcomAllReduce(clobber m)"},
    {"ge-source", "f = Relu(_) with (ref_var_src_var_name = \"s\"); m = TensorMove(f); v = Reshape(m)"},
    {"ge-source", "x = Data(0); s = Switch(x, x); m = TensorMove(s); r = Relu(m)"},
    {kDeleted, "s = Variable(); m = TensorMove(s); r = Relu(m)"},
    {"ge-input", "x = Data(0); v = Reshape(x); m = TensorMove(v); r = Relu(m)"},
    {kDeleted, "option ge.exec.inputReuseMemIndexes \"0\"; x = Data(0); m = TensorMove(x); r = Relu(m)"},
    {kDeleted, "option ge.exec.outputReuseInputMemIndexes \"0,0\"; x = Data(0); m = TensorMove(x); return m"},
    {"ge-siblings", "f = Relu(_); m = TensorMove(f); r = Relu(m); return f"},
    {"ge-siblings", "f = Relu(_); g = Relu(f); v = Reshape(f); m = TensorMove(v); r = Relu(m)"},
    {"ge-siblings", "f = Relu(_); w = Op(f) -> (_ reuse 0, _ reuse 0); g = Relu(w:1); m = TensorMove(w)"},
    {"ge-siblings", "f = Relu(_); m = TensorMove(f); w = Op(inout m); r = MatMul(f, w)"},
    {"ge-siblings", "f = Relu(_); m = TensorMove(f); r = Relu(m); h = HcomAllReduce(clobber f)"},
    {kDeleted, "f = Relu(_); m = TensorMove(f); r = Relu(m); h = HcomAllReduce(clobber f) after r"},
    {"ge-read-write", "f = Relu(_); g = Relu(f); m = TensorMove(f); h = HcomAllReduce(clobber m)"},
    {"ge-read-write", "f = Relu(_); w = Op(inout f); m = TensorMove(w); r = Relu(special m)"},
    {kDeleted, "f = Relu(_); m = TensorMove(f); h = HcomAllReduce(clobber m)"},
    // Two Data for one operand leave the call's classes invalid.
    {"ge-read-write",
     "f = Relu(_); m = TensorMove(f); c = PartitionedCall(m) { a = Data(0); b = Data(0); return }"},
    {"ge-layout", "k = FileConstant(); m = TensorMove(k); return m"},
};

TEST(GeRules, NameTheRuleThatDecided) {
  for (const auto& [rule, text] : kRuleCases) {
    const Graph graph = Parse(text);
    const Decision decision = DecisionPreview(graph, RuleSet::kGe).Decide(graph.Find("m"));
    EXPECT_EQ(decision.rule, rule) << text;
    EXPECT_EQ(decision.fate == Fate::kDeleted, decision.rule == kDeleted) << text;
    EXPECT_THAT(decision.reason, testing::Not(IsEmpty())) << text;
  }
}

std::vector<std::string> ControlEdgesAfterGe(const std::string& text) {
  Graph graph = Parse(text);
  RunGe(graph);
  std::vector<std::string> edges;
  for (const NodeId from : graph.Nodes()) {
    for (const NodeId to : graph.control_out(from))
      edges.push_back(graph.node(from).name + ">" + graph.node(to).name);
  }
  std::ranges::sort(edges);
  return edges;
}

TEST(GeRules, OrderReadersOfTheSourceBeforeAWriterOfTheCopy) {
  EXPECT_THAT(ControlEdgesAfterGe("f = Relu(_); m = TensorMove(f); w = Op(inout m); q = Neg(m); r = Abs(f)"),
              ElementsAre("r>w"));
}

TEST(GeRules, JoinEachPredecessorToEachSuccessorButNotBesideTheNewDataEdge) {
  EXPECT_THAT(ControlEdgesAfterGe("p = NoOp(); f = Relu(_); m = TensorMove(f) after p\n"
                                  "r = Neg(m) after m; s = NoOp() after m"),
              ElementsAre("f>s", "p>r", "p>s"));
}

TEST(GeRules, DoNotComeBackToASibling) {
  // `a` is kept for the fork at f, which the deletion of the unused `b` then removes.
  Graph graph = Parse("f = Relu(_); a = TensorMove(f); b = TensorMove(f); h = HcomAllReduce(clobber a)");
  EXPECT_THAT(RunGe(graph), ElementsAre("b"));
  EXPECT_THAT(RunGe(graph), ElementsAre("a"));
}

TEST(GeRules, ReachTheSuccessorsOfANodeWithOverAThousandEdges) {
  std::string operands = "f";
  for (int k = 0; k < 1000; ++k) operands += ", f";
  Graph graph = Parse(fmt::format("f = Relu(_); c = Concat({}); m = TensorMove(c); return m", operands));
  EXPECT_THAT(RunGe(graph), ElementsAre("m"));
}

TEST(GeRules, EnterBodiesTwentyFiveDeep) {
  for (const int depth : {25, 26}) {
    std::string text = "f = Relu(_); m = TensorMove(f); r = Relu(m)";
    for (int k = 0; k < depth; ++k) text = fmt::format("c{} = PartitionedCall() {{ {} }}", k, text);
    Graph graph = Parse(text);
    EXPECT_EQ(RunGe(graph).size(), depth == 25 ? 1 : 0);
  }
}

TEST(GeRules, LeaveAValidGraphEvenBeyondTheModel) {
  Profile profile = FullProfile(/*beyond_model=*/true);
  profile.max_nodes = 25;
  profile.racy = true;
  for (std::uint64_t index = 0; index < 1000; ++index) {
    Graph graph = Generate(1, index, profile);
    RunGe(graph);
    ASSERT_TRUE(graph.Finish()) << "graph " << index;
  }
}

}  // namespace
}  // namespace copyproof
