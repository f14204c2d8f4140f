// What the corpus cannot show of `maximal`: new edges, its order analysis, and graphs large enough to need
// its summaries.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fuzz/generator.h"
#include "graph/traversal.h"
#include "reference/analysis/order.h"
#include "reference/pass.h"
#include "tests/benchmarks/shapes.h"
#include "tests/parse.h"
#include "verifier/interpreter.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::ElementsAre;
using testing::IsEmpty;

std::size_t CountDeleted(Graph& graph, RuleSet rules = RuleSet::kMaximal) {
  const std::vector<Decision> decisions = TensorMoveDeletePass(graph, {.rules = rules}).RunAll();
  return std::ranges::count(decisions, Fate::kDeleted, &Decision::fate);
}

void ExpectRefines(const Graph& before, Graph after) {
  ASSERT_TRUE(after.Finish()) << "a cycle";
  const Enumeration enumeration = Interpret(before, after).value();
  EXPECT_TRUE(enumeration.complete);
  EXPECT_THAT(enumeration.broken, IsEmpty());
}

// Runs `maximal` with new edges allowed, and gives "COPY: FROM>TO ..." for each deletion.
std::vector<std::string> DeleteWithEdges(std::string_view text) {
  const Graph before = Parse(text);
  Graph graph = before;
  std::vector<std::string> deletions;
  for (const Decision& decision :
       TensorMoveDeletePass(graph, {.rules = RuleSet::kMaximal, .add_edges = true}).RunAll()) {
    if (decision.fate != Fate::kDeleted) continue;
    std::string line = graph.node(decision.copy).name + ":";
    for (const ControlEdge edge : decision.added_edges) {
      line += fmt::format(" {}>{}", graph.node(edge.from).name, graph.node(edge.to).name);
    }
    if (SchedulesDiffer(before) == false)
      EXPECT_EQ(decision.rule == "new-order", !decision.added_edges.empty());
    deletions.push_back(line);
  }
  ExpectRefines(before, graph);
  return deletions;
}

TEST(AddEdges, SettlesARaceOfACopyThatNeedsNoEdge) {
  EXPECT_THAT(DeleteWithEdges(R"(
      option ge.exec.outputReuseInputMemIndexes "0,1"
      cache = Data(0); old = ReduceSum(cache); m = TensorMove(cache); w = Scatter(inout m); return old, w)"),
              ElementsAre("m: old>w"));
}

TEST(AddEdges, SettlesARaceThatAReaderTakesOverFromTheCopy) {
  EXPECT_THAT(
      DeleteWithEdges("x = Data(0); m = TensorMove(x); r = Neg(m); w = Update(writes x); return r, w"),
      ElementsAre("m: r>w"));
}

TEST(AddEdges, LeavesARaceBetweenTwoWriters) {
  EXPECT_THAT(DeleteWithEdges(R"(
      x = Data(0); f = Transpose(x); m = TensorMove(f); a = Update(writes m); b = Update(writes m); return a, b)"),
              ElementsAre("m:"));
}

TEST(AddEdges, OrdersEachReaderOfTheSourceBeforeTheFirstWriter) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x)
m = TensorMove(f); w = Scale(inout m); again = Scale(inout w)
r = Neg(f); q = Abs(f)
return again, r, q)"),
              ElementsAre("m: r>w q>w"));
}

TEST(AddEdges, OrdersAReaderOfTheDestinationBeforeAWriterOfTheSource) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x)
m = TensorMove(f); w = Scale(inout f) after m; r = Neg(m)
return w, r)"),
              ElementsAre("m: r>w"));
}

TEST(AddEdges, JoinsTheWrappersAroundReaderAndWriter) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x); m = TensorMove(f)
c = PartitionedCall(m) { d = Data(0); w = Scale(inout d); return w }
i = If(x, f) { a = Data(1); r = Neg(a); return r } { b = Data(1); q = Abs(b); return q }
return c, i)"),
              ElementsAre("m: i>c"));
}

TEST(AddEdges, CannotWaitForAReaderThatItsCallDoesNotWaitFor) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x); m = TensorMove(f); w = Scale(inout m)
c = PartitionedCall(f) { d = Data(0); r = Neg(d); k = Random(); return k }
return w, c)"),
              IsEmpty());
}

TEST(AddEdges, MakesNoCycle) {
  EXPECT_THAT(
      DeleteWithEdges("x = Data(0); f = Relu(x); m = TensorMove(f); w = Scale(inout m); r = Add(f, w)"),
      IsEmpty());
}

TEST(AddEdges, MakesNoCycleThroughAnOperandThatACallIgnores) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x); m = TensorMove(f); w = Scale(inout m)
c = PartitionedCall(f, w) { d = Data(0); r = Neg(d); return r }
return c)"),
              IsEmpty());
}

TEST(AddEdges, LaterCopiesSeeTheEdgesOfEarlierOnes) {
  // Freeing both copies would take r before w and q before v, but w is before q and v before r.
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x); g = Abs(x)
m = TensorMove(f); w = Scale(inout m); q = Neg(g) after w
n = TensorMove(g); v = Scale(inout n); r = Neg(f) after v
return q, r)"),
              ElementsAre("m: r>w"));
}

TEST(AddEdges, AddsNoneWhereTheOrderIsThere) {
  EXPECT_THAT(DeleteWithEdges(R"(
x = Data(0); f = Relu(x)
m = TensorMove(f); w = Scale(inout m) after r
n = TensorMove(f); r = Neg(n)
return w, r)"),
              ElementsAre("m:", "n:"));
}

TEST(Maximal, TellsAConflictInTheUsersNames) {
  const std::map<std::string, std::string> reasons = {
      {"f = Relu(x); m = TensorMove(f); w = Scale(inout m); r = Neg(f)", "'r' could see what 'w' writes"},
      {"m = TensorMove(x); return m", "output 0 would be the buffer of input 'x'"},
      {"s = Variable(); m = TensorMove(x) into s",
       "the final state of variable 's' would no longer see what 'm' writes"},
      {"m = TensorMove(x); l = While(m) { c = Data(0); return c } { d = Data(0); n = Neg(d); return n }",
       "the final state of input 'x' could see what the copy-back of 'l' writes"},
  };
  for (const auto& [text, reason] : reasons) {
    const Graph graph = Parse("x = Data(0); " + text);
    EXPECT_EQ(DecisionPreview(graph, RuleSet::kMaximal).Decide(graph.Find("m")).reason, reason);
  }
}

TEST(Maximal, ForgetsACopyBackThatADeletionRemoves) {
  Graph graph = Parse(R"(
x = RefData(0); i = Identity(x)
l = While(i) { c = Data(0); return c } { d = Data(0); inner = TensorMove(d); return inner }
m = TensorMove(l) into x
)");
  TensorMoveDeletePass pass(graph, {.rules = RuleSet::kMaximal});
  EXPECT_EQ(pass.Run(graph.Find("inner"))->fate, Fate::kDeleted);
  EXPECT_EQ(pass.Run(graph.Find("m"))->fate, Fate::kDeleted);
}

TEST(Maximal, GivesUpOnAStoreAmongHundreds) {
  std::string text = "x = Data(0); m = TensorMove(x) into s; t0 = Neg(m)\n";
  for (int k = 0; k < 300; ++k) text += fmt::format("u{0} = Neg(t{0}) into s; t{1} = Neg(u{0})\n", k, k + 1);
  const Graph graph = Parse(text);
  EXPECT_EQ(DecisionPreview(graph, RuleSet::kMaximal).Decide(graph.Find("m")).rule, "too-large");
}

TEST(Order, InlinesCallsAndChainsBranches) {
  const Graph graph = Parse(R"(
x = Data(0); used = Relu(x); unused = Abs(x)
c = PartitionedCall(used, unused) { d = Data(0); loose = Neg(d); kept = Neg(d); return kept }
next = Neg(c)
i = If(next) { a = Random(); return } { b = Random(); return }
last = Random() after i
)");
  analysis::Order order(graph);
  const auto before = [&](const char* a, const char* b) {
    return order.Before(graph.Find(a), graph.Find(b));
  };
  EXPECT_TRUE(before("used", "next"));
  EXPECT_FALSE(before("unused", "kept"));
  EXPECT_FALSE(before("loose", "next"));
  EXPECT_TRUE(before("next", "b") && before("a", "last"));
  EXPECT_TRUE(order.Exclusive(graph.Find("a"), graph.Find("b")));
  EXPECT_FALSE(order.Exclusive(graph.Find("a"), graph.Find("last")));
  EXPECT_TRUE(order.Leads(graph.Find("unused"), graph.Find("next")));
}

TEST(Order, FollowsAnEdgeAgainstItsRanks) {
  const Graph graph = Parse("a = Random(); b = Neg(a); c = Random(); d = Neg(c)");
  analysis::Order order(graph);
  EXPECT_FALSE(order.Before(graph.Find("c"), graph.Find("b")));
  order.AddControl({graph.Find("d"), graph.Find("a")});
  EXPECT_TRUE(order.Before(graph.Find("c"), graph.Find("b")));
  EXPECT_FALSE(order.Before(graph.Find("a"), graph.Find("d")));
}

bool ReachesByPlainSearch(const Graph& graph, NodeId from, NodeId to) {
  std::set<NodeId> reached;
  for (std::vector<NodeId> open = {from}; !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    if (reached.insert(id).second) ForEachSuccessor(graph, id, [&](NodeId next) { open.push_back(next); });
  }
  return reached.contains(to);
}

TEST(Order, AgreesWithAPlainSearchWhileEdgesAreAdded) {
  for (std::uint64_t index = 0; index < 100; ++index) {
    SeededChoices choices(2, index);
    Graph graph = Generate(choices, {.min_nodes = 20, .max_nodes = 30, .features = {}});
    analysis::Order order(graph);
    const std::vector<NodeId> nodes = graph.Nodes();
    for (int round = 0; round < 100; ++round) {
      const ControlEdge edge = {choices.Pick(nodes), choices.Pick(nodes)};
      const bool cycle = ReachesByPlainSearch(graph, edge.to, edge.from);
      ASSERT_EQ(order.Leads(edge.to, edge.from), cycle) << "graph " << index;
      if (cycle) continue;
      graph.AddControl(edge);
      order.AddControl(edge);
    }
  }
}

// The pass remembers what it found above a port, and must forget it when a deletion makes it untrue.
TEST(Maximal, DecidesAfterManyDeletionsAsItWouldAtFirst) {
  const std::set<Feature> features = {Feature::kViews,    Feature::kWriters, Feature::kControlEdges,
                                      Feature::kBranches, Feature::kCalls,   Feature::kLoops,
                                      Feature::kPairs,    Feature::kShapes};
  int deletions = 0;
  for (std::uint64_t index = 0; index < 300; ++index) {
    Graph graph =
        Generate(1, index, {.min_nodes = 40, .max_nodes = 60, .max_inputs = 1, .features = features});
    const Judge judge = [&](const Deletion& deletion) {
      ++deletions;
      EXPECT_EQ(DecisionPreview(graph, RuleSet::kMaximal).Decide(deletion.copy).fate, Fate::kDeleted)
          << index;
      return true;
    };
    TensorMoveDeletePass pass(graph, {.rules = RuleSet::kMaximal, .judge = judge});
    const std::vector<NodeId> copies = TensorMoves(graph);
    for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy) pass.Run(*copy);
    pass.RunAll();
  }
  EXPECT_GT(deletions, 1000);
}

// `middle` stands between the stores `a2` and `a3` of one chain, and holds the copy `m`.
Decision DecideAmongStores(std::string_view middle, std::string_view a3_after) {
  const Graph graph = Parse(fmt::format(R"(x = Data(0); s = Variable()
      a0 = Neg(x) into s; a1 = Neg(x) into s after a0; a2 = Neg(x) into s after a1
      {}
      a3 = Neg(x) into s after {}; a4 = Neg(x) into s after a3; a5 = Neg(x) into s after a4)",
                                        middle, a3_after));
  return DecisionPreview(graph, RuleSet::kMaximal).Decide(graph.Find("m"));
}

TEST(Maximal, PassesOverOnlyTheStoresThatCannotMatter) {
  constexpr std::string_view kWriter = "m = TensorMove(a2); w = Scale(inout m)";
  EXPECT_EQ(DecideAmongStores(kWriter, "w").fate, Fate::kDeleted);
  EXPECT_EQ(DecideAmongStores(fmt::format("r = Abs(a0); {}", kWriter), "w, r").reason,
            "'r' could see what 'w' writes");
  EXPECT_EQ(DecideAmongStores(fmt::format("r = Abs(s); {}", kWriter), "w, r").reason,
            "'r' could see what 'w' writes");
  constexpr std::string_view kReaders = "m = TensorMove(a2); p = Abs(m); q = Abs(m) after p";
  EXPECT_EQ(DecideAmongStores(kReaders, "q").fate, Fate::kDeleted);
  EXPECT_EQ(DecideAmongStores(kReaders, "p").reason, "'q' could see what 'a3' writes");
  // `b` comes in the file after a store that is late enough, but not in its chain.
  EXPECT_EQ(
      DecideAmongStores(fmt::format("{}; late = Neg(q) into s; b = Neg(x) into s", kReaders), "q").reason,
      "'q' could see what 'b' writes");
}

TEST(Maximal, LooksOnlyAtTheCopysOwnBranchHoweverManyThereAre) {
  Graph graph = benchmarks::FindShape("case")->Make(300);
  EXPECT_EQ(CountDeleted(graph), 13 * 300 + 9);
}

struct ShapeCase {
  const char* shape;
  int per_ten_units;  // Copies that go,
  int offset;         // give or take the ends.
};

class Shapes : public testing::TestWithParam<ShapeCase> {
 protected:
  static Graph Make(int units) { return benchmarks::FindShape(GetParam().shape)->Make(units); }
};

TEST_P(Shapes, TheInterpreterAcceptsWhatIsLeftOfASmallOne) {
  const Graph before = Make(2);
  Graph graph = before;
  EXPECT_GT(CountDeleted(graph), 0);
  ExpectRefines(before, graph);
}

TEST_P(Shapes, ALargeOneLosesEveryCopyThatCanGo) {
  Graph graph = Make(500);
  EXPECT_EQ(CountDeleted(graph), 50 * GetParam().per_ten_units + GetParam().offset);
}

INSTANTIATE_TEST_SUITE_P(, Shapes,
                         testing::Values(ShapeCase{"decoder", 60, -1}, ShapeCase{"distinct-layers", 60, -1},
                                         ShapeCase{"copy-chain", 10, 0}, ShapeCase{"readers", 9, 0},
                                         ShapeCase{"ordered-readers", 9, 1}, ShapeCase{"cache-writes", 10, 0},
                                         ShapeCase{"cache-snapshots", 10, 0}, ShapeCase{"ifs", 30, 0},
                                         ShapeCase{"passing-ifs", 10, 0}, ShapeCase{"stores", 10, 0},
                                         ShapeCase{"moe", 40, 0}, ShapeCase{"stream", 20, 0}),
                         [](const auto& test) {
                           std::string name = test.param.shape;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(Basic, DeletesAWholeChainOfCopies) {
  Graph graph = benchmarks::FindShape("copy-chain")->Make(50000);
  EXPECT_EQ(CountDeleted(graph, RuleSet::kBasic), 50000);
}

}  // namespace
}  // namespace copyproof
