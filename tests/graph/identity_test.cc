#include "graph/identity.h"

#include <gtest/gtest.h>

#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using test::Without;

TEST(Identical, LooksPastRemovedNodesAndTheOrderOfControlEdges) {
  const Graph edited = Without(
      Parse("x = Data(0); m = TensorMove(x); v = Variable(); c = If(m) after x, v { p = Data(0) }; return v"),
      "m");
  EXPECT_TRUE(Identical(
      edited, Parse("x = Data(0); v = Variable(); c = If(x) after v, x { p = Data(0) }; return v")));
}

TEST(Identical, SeesEachDifference) {
  const std::string start = "x = Data(0); y = Data(1); z = Relu(y); ";
  const Graph graph = Parse(start + "f = Add(x, y) after z; return f");
  for (const char* rest :
       {"f = Add(y, x) after z; return f", "f = Add(x, y); return f", "f = Add(x, y) after x; return f",
        "g = Add(x, y) after z; return g", "f = Mul(x, y) after z; return f",
        "f = Add(inout x, y) after z; return f", "f = Add(x, y) -> float[4] after z; return f",
        "f = Add(x, y) after z; n = NoOp(); return f"}) {
    EXPECT_FALSE(Identical(graph, Parse(start + rest))) << rest;
  }
  Graph donated = graph;
  donated.SetOptions({{std::string(kDonateOption), "0"}});
  EXPECT_FALSE(Identical(graph, donated));
  Graph marked = graph;
  marked.body_attributes(kRoot).Set("a", true);
  EXPECT_FALSE(Identical(graph, marked));
}

TEST(Identical, SeesDescriptionsWhichNodesDoNotCompare) {
  const auto described = [](const char* format) {
    Graph graph = Parse("x = Data(0)");
    Node node = graph.node(0);
    node.description.pointer = std::make_shared<Description>(Description{.results = {{.format = format}}});
    graph.ReplaceNode(0, node);
    return graph;
  };
  EXPECT_TRUE(Identical(described("NCHW"), described("NCHW")));
  EXPECT_FALSE(Identical(described("NCHW"), described("NHWC")));
  EXPECT_FALSE(Identical(described("NCHW"), Parse("x = Data(0)")));
}

// Only the copy's type says that the sum may not lie on its operand.
TEST(Identical, SeesEffectsThatAnEditHasLeftBehind) {
  const Graph edited =
      Without(Parse("x = Data(0); m = TensorMove(x) -> float[1]; f = Add(m, m) -> float[4]"), "m");
  Graph finished = edited;
  ASSERT_TRUE(finished.Finish());
  EXPECT_FALSE(Identical(edited, finished));
}

}  // namespace
}  // namespace copyproof
