// What the operator table and the markers make of a node, and where they leave a doubt.
#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/beyond_model.h"
#include "graph/formats/effects.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::HasSubstr;
using testing::Not;

constexpr NodeId kNode = 1;

// A graph of an input `x` and the node `n`.
Graph Node1(const std::string& statement) { return Parse("x = Data(0)\nn = " + statement); }

Graph Finished(Graph graph) {
  if (const auto finished = graph.Finish(); !finished) throw std::invalid_argument(finished.error().message);
  return graph;
}

Graph Named(Graph graph, const std::vector<std::string>& ports) {
  Description description;
  for (const std::string& name : ports) description.operands.push_back({.name = name});
  Node node = graph.node(kNode);
  node.description = {std::make_shared<const Description>(description)};
  graph.ReplaceNode(kNode, node);
  return Finished(std::move(graph));
}

Graph Declared(Graph graph, const std::string& effects) {
  graph.SetOperators(std::make_shared<const OperatorTable>(ParseEffects(effects, "e").value()));
  return Finished(std::move(graph));
}

// A letter for each operand: the number of the result that it is, or w (written), ? (maybe) or r (read).
std::string Effects(const Graph& graph) {
  std::string letters;
  for (Use use = {kNode, 0}; use.index < graph.operand_count(kNode); ++use.index)
    letters += graph.writes(use) ? 'w' : graph.may_write(use) ? '?' : 'r';
  for (std::uint32_t k = 0; k < graph.result_count(kNode); ++k) {
    if (const std::uint32_t operand = graph.aliased_operand({kNode, k}); operand != kNone)
      letters[operand] = static_cast<char>('0' + k);
  }
  return letters;
}

std::string Doubt(const Graph& graph, std::string_view name = "n") {
  const BeyondModel beyond(graph);
  const std::string* cause = beyond.OfNode(graph.Find(name));
  return cause == nullptr ? "none" : *cause;
}

TEST(OperatorTable, FindsWrittenPortsByPosition) {
  EXPECT_EQ(Effects(Node1("ApplyAdam(x, x, x, x)")), "0wwr");
  EXPECT_EQ(Effects(Node1("ApplyAdam(x, x, x, x) -> ()")), "wwwr");
  EXPECT_EQ(Effects(Node1("ApplyAdamD(x, x, x, x) -> (_, _, _)")), "012r");
  EXPECT_EQ(Effects(Node1("ApplyAdam(x, x, x, writes x)")), "0www");
}

TEST(OperatorTable, ANameWinsOverAPosition) {
  EXPECT_EQ(Effects(Named(Node1("ApplyAdam(x, x, x, x)"), {"grad", "v", "var", "m"})), "rw0w");
  EXPECT_EQ(Effects(Named(Node1("ApplyAdam(x, x, x, x)"), {"a", "b", "c", "d"})), "0wwr");
}

TEST(OperatorTable, NamesSayWhereADynamicPortEnds) {
  const Graph list = Node1("ForeachAddListInplace(x, x, x, x) -> ()");
  EXPECT_EQ(Effects(Named(list, {"x10", "x11", "x20", "x21"})), "wwrr");
  EXPECT_EQ(Effects(Named(Node1("FusedSgd(x, x, x, x, x) -> (_, _, _, _)"),
                          {"params0", "params1", "grads0", "grads1", "lr"})),
            "0123r");
}

TEST(OperatorTable, WithoutNamesOnlyMarkersSayWhereADynamicPortEnds) {
  const Graph list = Node1("ForeachAddListInplace(x, x, x, x) -> ()");
  EXPECT_EQ(Effects(list), "w???");
  EXPECT_NE(BeyondModel(list).OfUse({kNode, 1}), nullptr);
  EXPECT_EQ(Effects(Node1("ForeachAddListInplace(writes x, writes x, x, x) -> ()")), "wwrr");
  EXPECT_THAT(Doubt(Node1("ScatterList(x, x, x)")), HasSubstr("returns a list of its operands"));
}

TEST(OperatorTable, AFrameworkOpTakesTheWritesOfWhatItWrapsButNoRole) {
  EXPECT_EQ(Effects(Node1(R"(FrameworkOp(x, x, x, x) with (original_type = "ApplyAdam"))")), "0wwr");
  const Graph view = Node1(R"(FrameworkOp(x) with (original_type = "Reshape"))");
  EXPECT_EQ(view.role(kNode), Role::kOperator);
  EXPECT_THAT(Doubt(view), HasSubstr("wraps a Reshape"));
  EXPECT_EQ(Declared(view, "Reshape: view").role(kNode), Role::kView);
  EXPECT_THAT(Doubt(Node1(R"(FrameworkOp(x, x) with (original_type = "Merge"))")), HasSubstr("Switch/Merge"));
}

TEST(OperatorTable, ADeclarationReplacesARow) {
  const Graph adam = Node1("ApplyAdam(x, x, x, x)");
  EXPECT_EQ(Effects(Declared(adam, "ApplyAdam: plain")), "rrrr");
  EXPECT_EQ(Effects(Declared(adam, "ApplyAdam: inout 1, writes 3")), "r0rw");
  EXPECT_EQ(Effects(Declared(Named(adam, {"a0", "a1", "b", "c"}), "ApplyAdam: writes a* 3")), "wwrw");
}

TEST(OperatorTable, ADeclarationThatDoesNotFitTheNodeIsAnError) {
  const std::map<std::string, std::string> refusals = {
      {"Mine: inout 0", "declare 'writes 0'"},
      {"Mine: writes 1", "e:1 says that it writes operand 1"},
      {"Mine: writes var", "no port of that name"}};
  for (const auto& [effects, refusal] : refusals) {
    EXPECT_THAT([&] { Declared(Node1("Mine(x) -> ()"), effects); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(refusal)));
  }
}

TEST(OperatorTable, WhatOnlyPortNamesToldIsMarkedInTheNotation) {
  const Graph list = Node1("ForeachAddListInplace(x, x, x, x) -> ()");
  for (const Graph& graph :
       {Named(list, {"x10", "x11", "x20", "x21"}), Named(list, {"x10", "x20", "x21", "alpha"}),
        Named(Node1("ScatterList(x, x, x) -> (_, _)"), {"var0", "var1", "indice"}),
        Declared(Named(Node1("Mine(x, x)"), {"a", "b"}), "Mine: writes b")}) {
    EXPECT_EQ(Effects(Parse(PrintNotation(graph))), Effects(graph)) << PrintNotation(graph);
  }
  const Graph adam = Node1("ApplyAdam(x, x, x, x)");
  EXPECT_EQ(PrintNotation(Named(adam, {"var", "m", "v", "grad"})), PrintNotation(adam));
}

TEST(UnexplainedWrites, EachSignIsBeyondTheModelUntilTheTypeIsDeclared) {
  const std::map<std::string, std::string> signs = {
      {"AssignVariableOp(x, x)", "resource handle"},
      {"Mine(x) with (reference)", "is marked 'reference'"},
      {"Mine(x) with (_output_reuse_input)", "inside its operand"},
      {"Mine(x) -> ()", "has operands and no result"}};
  for (const auto& [statement, sign] : signs) {
    const Graph graph = Node1(statement);
    EXPECT_THAT(Doubt(graph), testing::AllOf(HasSubstr(sign), HasSubstr("--effects")));
    EXPECT_EQ(Doubt(Declared(graph, "Mine, AssignVariableOp: writes 0")), "none") << statement;
  }
}

TEST(UnexplainedWrites, AMarkerExplains) {
  for (const char* statement : {"Mine(x)", "Mine(inout x) with (reference)", "Mine(writes x) -> ()",
                                "Mine(clobber x) -> ()", "Mine() -> ()"}) {
    EXPECT_EQ(Doubt(Node1(statement)), "none") << statement;
  }
}

TEST(UnexplainedWrites, AMarkerThatTheModelDoesNotReadIsBeyondIt) {
  for (const char* statement : {"Reshape(writes x)", "TensorMove(clobber x)", "Reshape(x, inout x)",
                                "Reshape(x) into v", "PartitionedCall(inout x) { k = Const(); return k }"}) {
    EXPECT_NE(Doubt(Node1(statement)), "none") << statement;
  }
  EXPECT_EQ(Doubt(Node1("Reshape(inout x)")), "none");
}

TEST(BeyondModel, MarksAWhileThatMayOrMayNotRebind) {
  for (const char* statement :
       {"While(x) with (_is_unknown_shape) { } { }", "While(x) { } { graph with (_graph_unknown_flag) }"}) {
    EXPECT_THAT(Doubt(Node1(statement)), HasSubstr("dynamic loop")) << statement;
  }
  EXPECT_EQ(Doubt(Node1("While(x) { } { }")), "none");
  EXPECT_EQ(Doubt(Node1("While(x) { } { }; graph with (_graph_unknown_flag)")), "none");
}

TEST(BeyondModel, MarksAVariableThatNamesAnotherWithThatOther) {
  const Graph graph = Parse(R"(a = Variable(); b = Variable() with (ref_var_src_var_name = "a")
                               c = Variable() with (ref_var_src_var_name = "c"))");
  EXPECT_THAT(Doubt(graph, "a"), HasSubstr("'b' names 'a' as its buffer"));
  EXPECT_EQ(Doubt(graph, "b"), Doubt(graph, "a"));
  EXPECT_EQ(Doubt(graph, "c"), "none");
}

TEST(Elementwise, ExcusesNoOperandThatIsKnownToDifferFromTheResult) {
  const Graph graph = Parse(R"(
    same = Data(0) -> float[2, 3]; row = Data(1) -> float[3]; half = Data(2) -> float16[2, 3]
    untold = Data(3); copied = TensorMove(row)
    sum = Add(same, row, half, untold, copied) -> float[2, 3]
    other = Mine(same) -> float[2, 3])");
  std::vector<bool> admits;
  for (std::uint32_t k = 0; k < 5; ++k) admits.push_back(graph.admits_result({graph.Find("sum"), k}));
  EXPECT_THAT(admits, testing::ElementsAre(true, false, false, true, false));
  EXPECT_FALSE(graph.admits_result({graph.Find("other"), 0}));
}

TEST(Copies, ConvertBetweenMemoryTypes) {
  EXPECT_TRUE(
      Node1("TensorMove(x) with (_input_memory_type = [2], _output_memory_type = [17])").converts(kNode));
  EXPECT_FALSE(
      Node1("TensorMove(x) with (_input_memory_type = [0], _output_memory_type = [2])").converts(kNode));
}

TEST(LastingBuffers, AllThatStandsForOneHasOneId) {
  const Graph graph = Parse(R"(
    x = Data(0); twin = Data(0); v = Variable(); k = Const(); fresh = Foo(x)
    to_v = Foo(x) into v; to_x = Foo(k) into x; to_new = Foo(x) into absent
    c = PartitionedCall(x) { inner = Data(0); stores = Foo(inner) into v })");
  const auto id = [&](const char* name) { return graph.lasting({graph.Find(name), 0}); };
  EXPECT_THAT((std::vector{id("x"), id("twin"), id("to_x")}), testing::Each(graph.lasting_input(0)));
  EXPECT_THAT((std::vector{id("to_v"), id("stores")}), testing::Each(id("v")));
  EXPECT_THAT((std::vector{id("fresh"), id("inner"), graph.lasting_input(1)}), testing::Each(kNone));
  EXPECT_THAT((std::vector{id("x"), id("v"), id("k"), id("to_new")}),
              testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_EQ(graph.lasting_buffers()[id("to_new")].node, kNone);
  EXPECT_EQ(graph.lasting_buffers()[id("k")].kind, LastingBuffer::Kind::kConstant);
}

TEST(LastingBuffers, AnInputThatIsPairedIsNotDonated) {
  const Graph graph = Parse(R"(
    option ge.exec.inputReuseMemIndexes "0,1,7"; option ge.exec.outputReuseInputMemIndexes "0,0"
    both = Data(0); donated = Data(1); kept = Data(2); return both)");
  const auto input = [&](std::uint32_t k) { return graph.lasting_buffers()[graph.lasting_input(k)]; };
  EXPECT_TRUE(input(0).paired && !input(0).donated);
  EXPECT_TRUE(input(1).donated && !input(1).is_state());
  EXPECT_TRUE(input(2).is_state());
  EXPECT_THAT(graph.reuse().donated, Not(testing::Contains(7)));
}

}  // namespace
}  // namespace copyproof
