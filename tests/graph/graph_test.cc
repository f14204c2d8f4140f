#include "graph/graph.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/deletion.h"

namespace copyproof {
namespace {

using testing::ElementsAre;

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

}  // namespace
}  // namespace copyproof
