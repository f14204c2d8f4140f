#include "graph/matching.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::HasSubstr;

TEST(Matching, GoesByNameAndLetsCopiesAndNoOpsComeAndGo) {
  const Graph before = Parse("x = Data(0); m = TensorMove(x); f = Relu(m); out = return f");
  const Graph after = Parse(
      "f = Relu(i) with (continuous_input); n = NoOp(); i = Identity(x); x = Data(0); renamed = return f");
  const Matching matching = Match(before, after).value();
  EXPECT_EQ(matching.in_after[before.Find("f")], after.Find("f"));
  EXPECT_EQ(matching.in_before[after.Find("x")], before.Find("x"));
  EXPECT_EQ(matching.in_after[before.Find("out")], after.Find("renamed"));
  EXPECT_EQ(matching.in_after[before.Find("m")], kNone);
  EXPECT_EQ(matching.in_before[after.Find("i")], kNone);
}

TEST(Matching, KeepsNamesakesInDifferentBodiesApart) {
  const Graph before = Parse("x = Data(0); c = If(x) { k = Const() } { k = Const() }");
  const Graph after = Parse("c = If(x) { k = Const() } { k = Const() }; x = Data(0)");
  const Matching matching = Match(before, after).value();
  for (std::size_t branch = 0; branch < 2; ++branch) {
    const auto constant = [&](const Graph& graph) {
      return graph.NodesIn(graph.bodies(graph.Find("c"))[branch])[0];
    };
    EXPECT_EQ(matching.in_after[constant(before)], constant(after));
  }
}

TEST(Matching, NamesAnyOtherDifference) {
  struct Row {
    std::string before, after, message;
  };
  const std::vector<Row> rows = {
      {"f = Relu(x); g = Abs(f)", "g = Abs(x)", "'f' is missing"},
      {"g = Abs(x)", "f = Relu(x); g = Abs(f)", "'f' is new"},
      {"f = Foo(inout x)", "", "'f' is missing"},
      {"v = Slice(x) at ?", "", "'v' is missing"},
      {"v = Slice(x) at 0 strides [1]", "v = Slice(x) at 1 strides [1]", "the part that it takes"},
      {"l = While(x) { } { }", "l = While(x) rebinds { } { }", "whether it rebinds"},
      {"f = Relu(x)", "f = Abs(x)", "'f' differs between the graphs in its type"},
      {"f = Foo(x)", "f = Foo(x, x)", "its number of operands"},
      {"f = Foo(x)", "f = Foo(clobber x)", "what it overwrites"},
      {"f = Foo(x, writes x)", "f = Foo(writes x, x)", "what it overwrites"},
      {"f = Foo(x) -> float[4]", "f = Foo(x) -> float[8]", "the type of result 0, float[4] and float[8]"},
      {"f = Foo(x) with (continuous_input)", "f = Foo(x) with (continuous_input = false)",
       "its attribute 'continuous_input'"},
      {"y = Data(1)", "y = Data(2)", "its index"},
      {"c = Case(x) { }", "c = Case(x) { } { }", "its bodies"},
      {"c = If(x) { k = Variable() } { }", "c = If(x) { } { k = Variable() }", "'k' is missing"},
      {"c = Case(x) { k = Const(); return k, k }", "c = Case(x) { k = Const(); return k as 1, k as 0 }",
       "which result each operand becomes"},
      {"", R"(option ge.exec.inputReuseMemIndexes "0")", "different reuse options"}};
  for (const Row& row : rows) {
    const auto matching = Match(Parse("x = Data(0)\n" + row.before), Parse("x = Data(0)\n" + row.after));
    ASSERT_FALSE(matching) << row.message;
    EXPECT_THAT(matching.error().message, HasSubstr(row.message));
  }
}

Graph Described(Description description) {
  Graph graph = Parse("x = Data(0); f = Foo(x)");
  Node node = graph.node(graph.Find("f"));
  node.description.pointer = std::make_shared<Description>(std::move(description));
  graph.ReplaceNode(graph.Find("f"), node);
  return graph;
}

TEST(Matching, ComparesWhatBothFilesStateAndWarnsOfTheRest) {
  const Graph graph = Described(
      {.operands = {{.type = {"float", {{4}}}, .format = "ND"}}, .attributes = {{"axis", 1}, {"perm", 2}}});
  const auto refusal = [&](Description other) {
    return Match(graph, Described(std::move(other))).error().message;
  };
  EXPECT_THAT(refusal({.attributes = {{"perm", 3}}}), HasSubstr("its attribute 'perm'"));
  EXPECT_THAT(refusal({.operands = {{.type = {"int32", {{4}}}}}}), HasSubstr("the type of operand 0"));
  EXPECT_THAT(refusal({.operands = {{.format = "NCHW"}}}), HasSubstr("the format of operand 0"));
  const Graph sparse = Described({.operands = {{.type = {"int32"}}}, .attributes = {{"perm", 2}}});
  EXPECT_THAT(Match(graph, sparse)->warnings,
              testing::ElementsAre(HasSubstr("'axis' of 'f' is in the first graph only")));
}

}  // namespace
}  // namespace copyproof
