#include "graph/graph.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/deletion.h"
#include "graph/traversal.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using test::Without;
using testing::ElementsAre;
using testing::HasSubstr;

NodeId Add(Graph& graph, const std::string& name, const std::string& type, const std::vector<NodeId>& from) {
  const NodeId id = graph.AddNode(
      kRoot,
      {.name = name, .type = type, .operands = std::vector<Operand>(from.size()), .results = {Result{}}});
  for (std::uint32_t k = 0; k < from.size(); ++k) graph.Connect({id, k}, {from[k], 0});
  return id;
}

TEST(Graph, UndoRestoresTheOrderOfEveryList) {
  Graph graph;
  const NodeId x = Add(graph, "x", "Data", {});
  const NodeId early = Add(graph, "early", "Relu", {x});
  const NodeId copy = Add(graph, "copy", "TensorMove", {x});
  const NodeId late = Add(graph, "late", "Add", {x, copy});
  graph.AddControl({early, copy});
  ASSERT_TRUE(graph.Finish());

  graph.Checkpoint();
  Apply(PlanDeletion(graph, copy), graph);
  EXPECT_FALSE(graph.contains(copy));
  EXPECT_THAT(graph.uses({x, 0}).ToVector(), ElementsAre(Use{early, 0}, Use{late, 0}, Use{late, 1}));
  EXPECT_TRUE(graph.HasControl({early, late}));

  graph.Undo();
  EXPECT_TRUE(graph.contains(copy));
  EXPECT_THAT(graph.uses({x, 0}).ToVector(), ElementsAre(Use{early, 0}, Use{copy, 0}, Use{late, 0}));
  EXPECT_FALSE(graph.HasControl({early, late}));
  EXPECT_TRUE(graph.HasControl({early, copy}));
}

std::vector<std::string> Names(const Graph& graph, const std::vector<NodeId>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const NodeId id : ids) names.push_back(graph.node(id).name);
  return names;
}

std::string Refusal(Graph& graph) {
  const auto finished = graph.Finish();
  return finished ? "accepted" : finished.error().message;
}

std::string Refusal(std::string_view text) {
  const Expected<Graph> graph = ParseNotation(text);
  return graph ? "accepted" : graph.error().message;
}

TEST(Graph, OuterUndoTakesBackWhatAnInnerCheckpointKept) {
  Graph graph = Parse("x = Data(0); a = TensorMove(x); b = TensorMove(a); return b");
  const std::string original = PrintNotation(graph);
  graph.Checkpoint();
  graph.Checkpoint();
  Apply(PlanDeletion(graph, graph.Find("a")), graph);
  graph.Keep();
  const std::string without_a = PrintNotation(graph);
  graph.Checkpoint();
  Apply(PlanDeletion(graph, graph.Find("b")), graph);
  graph.Undo();
  EXPECT_EQ(PrintNotation(graph), without_a);
  graph.Undo();
  EXPECT_EQ(PrintNotation(graph), original);
  EXPECT_NE(original, without_a);
}

TEST(Graph, RemovingAWrapperRemovesItsBodiesUntilUndone) {
  Graph graph = Parse("x = Data(0); c = PartitionedCall(x) { d = Data(0); r = return d }");
  graph.Checkpoint();
  graph.RemoveNode(graph.Find("c"));
  EXPECT_THAT(Names(graph, graph.Nodes()), ElementsAre("x"));
  EXPECT_TRUE(graph.uses({graph.Find("x"), 0}).empty());
  graph.Undo();
  EXPECT_THAT(Names(graph, graph.Nodes()), ElementsAre("x", "c", "d", "r"));
  EXPECT_EQ(graph.source({graph.Find("r"), 0}).node, graph.Find("d"));
}

TEST(Graph, EditsThatMakeNoSenseThrow) {
  Graph graph;
  const NodeId x = Add(graph, "x", "Data", {});
  const NodeId f = Add(graph, "f", "Relu", {x});
  EXPECT_THROW(graph.Connect({f, 0}, {x, 1}), std::invalid_argument);
  EXPECT_THROW(graph.ReplaceNode(f, {.name = "f", .type = "Relu"}), std::invalid_argument);
}

TEST(Effects, RolesComeFromTypeAndPlace) {
  const Graph graph = Parse(R"(
    x = RefData(0); s = VariableV2(); k = FileConstant(); n = NoOp()
    v = Bitcast(x); i = IdentityN(s, k); cast = Cast(x)
    call = PartitionedCall(x) { d = Data(0) }
    branch = Case(x) { } { } { }
    loop = While(x) { } { })");
  const std::map<std::string, Role> roles = {
      {"x", Role::kInput},     {"s", Role::kVariable},    {"k", Role::kConstant},    {"n", Role::kNoOp},
      {"v", Role::kView},      {"i", Role::kCopy},        {"cast", Role::kOperator}, {"call", Role::kCall},
      {"d", Role::kParameter}, {"branch", Role::kBranch}, {"loop", Role::kLoop}};
  for (const auto& [name, role] : roles) EXPECT_EQ(graph.role(graph.Find(name)), role) << name;
}

TEST(Effects, AnUnknownTypeDoesWhatItsMarkersSay) {
  const Graph graph = Parse("x = Data(0); plain = Foo(x, x); marked = Foo(x, inout x); h = Foo(clobber x)");
  EXPECT_EQ(graph.aliased_operand({graph.Find("plain"), 0}), kNone);
  EXPECT_EQ(graph.aliased_operand({graph.Find("marked"), 0}), 1);
  EXPECT_FALSE(graph.clobbers(graph.Find("marked")));
  EXPECT_TRUE(graph.clobbers(graph.Find("h")));
}

TEST(Effects, AnAliasWinsOverAStore) {
  const Graph graph = Parse("x = Data(0); stored = Foo(x) into s; aliased = Foo(inout x) into s");
  EXPECT_EQ(graph.store({graph.Find("stored"), 0}), "s");
  EXPECT_EQ(graph.store({graph.Find("aliased"), 0}), "");
}

TEST(Effects, TheTableCanBeOverridden) {
  Graph graph = Parse("x = Data(0); v = Reshape(x); w = Update(x, v)");
  auto table = std::make_shared<OperatorTable>();
  table->Declare("Reshape", {});
  table->Declare("Update", {.in_place = {1}});
  graph.SetOperators(table);
  ASSERT_TRUE(graph.Finish());
  EXPECT_EQ(graph.role(graph.Find("v")), Role::kOperator);
  EXPECT_EQ(graph.aliased_operand({graph.Find("v"), 0}), kNone);
  EXPECT_EQ(graph.aliased_operand({graph.Find("w"), 0}), 1);
}

TEST(Validation, NamesTheNodeAndTheCause) {
  const std::map<std::string, std::string> refusals = {
      {"tail = Relu(a); a = Relu(b); b = Relu(a)", "node 'a': it lies on a cycle"},
      {"a = NoOp() after a", "node 'a': it lies on a cycle"},
      {"x = Data(0); f = Foo(x) -> _ inout 1", "node 'f': result 0 aliases operand 1, which is out of range"},
      {"x = Data(0); c = PartitionedCall(x) { d = Data(1) }", "node 'd': operand 1 of 'c' is out of range"},
      {"c = If() { } { }", "node 'c': it has bodies but no operand"},
      {"x = Data(0); l = While(x) -> (_, _) { } { }", "more results than operands"},
      {"x = Data(0); a = return x; b = return x", "node 'b': its graph has a NetOutput already"},
      {"c = PartitionedCall() { k = Const(); return k as 0, k as 0 }", "returns result 0 twice"},
      {R"(option ge.exec.outputReuseInputMemIndexes "1,0"; x = Data(0); return x)",
       "input 1 is out of range"},
      {R"(option ge.exec.outputReuseInputMemIndexes "0,1"; x = Data(0); return x)",
       "output 1 is out of range"}};
  for (const auto& [text, refusal] : refusals) EXPECT_THAT(Refusal(text), HasSubstr(refusal)) << text;
}

TEST(Validation, ANameMayRepeatOnlyInAnotherBody) {
  Graph graph = Parse("x = Data(0); c = PartitionedCall(x) { x = Data(0) }");
  Add(graph, "x", "Const", {});
  EXPECT_THAT(Refusal(graph), HasSubstr("node 'x': the name is used twice"));
}

TEST(Validation, NoEdgeCrossesIntoABody) {
  Graph graph = Parse("x = Data(0); c = PartitionedCall() { k = Const() }");
  graph.AddControl({graph.Find("x"), graph.Find("k")});
  EXPECT_THAT(Refusal(graph), HasSubstr("node 'k': its edge from 'x' crosses into another body"));
}

TEST(Traversal, BodiesFollowTheirWrapperAndOtherwiseFileOrderHolds) {
  const Graph graph = Parse(
      "late = Relu(c); x = Data(0); c = If(x) { a = Const(); r = return a } { b = Const() }; k = Const()");
  EXPECT_THAT(Names(graph, TopologicalOrder(graph)), ElementsAre("x", "c", "a", "r", "b", "late", "k"));
}

TEST(Traversal, OnlyTheEdgeFromNextIterationToMergeMayCloseACycle) {
  const Graph graph = Parse("x = Data(0); next = NextIteration(merge); merge = Merge(x, next)");
  EXPECT_THAT(Names(graph, TopologicalOrder(graph)), ElementsAre("x", "merge", "next"));
  EXPECT_THAT(Refusal("x = Data(0); next = Relu(merge); merge = Merge(x, next)"), HasSubstr("cycle"));
}

TEST(Traversal, ThePassConsidersTensorMovesAlone) {
  const Graph graph = Parse("x = Data(0); i = Identity(x); m = TensorMove(i); p = TensorMove(m) pinned");
  EXPECT_THAT(Names(graph, TensorMoves(graph)), ElementsAre("m", "p"));
}

TEST(Deletion, KeepsAControlEdgeBesideADataEdge) {
  const Graph graph = Without(Parse(R"(
    x = Data(0); early = NoOp()
    m = TensorMove(x) after early
    both = Relu(m) after m
    late = NoOp() after m)"),
                              "m");
  for (const char* from : {"x", "early"}) {
    for (const char* to : {"both", "late"}) {
      EXPECT_TRUE(graph.HasControl({graph.Find(from), graph.Find(to)})) << from << " to " << to;
    }
  }
  EXPECT_EQ(graph.source({graph.Find("both"), 0}).node, graph.Find("x"));
}

TEST(Deletion, OfSeveralTensorsKeepsEachConsumerAfterEveryProducer) {
  const Graph graph = Without(Parse("x = Data(0); y = Data(1); i = IdentityN(x, y); f = Relu(i:1)"), "i");
  EXPECT_EQ(graph.source({graph.Find("f"), 0}).node, graph.Find("y"));
  EXPECT_TRUE(graph.HasControl({graph.Find("x"), graph.Find("f")}));
}

}  // namespace
}  // namespace copyproof
