#include "graph/deletion.h"

#include <algorithm>

#include "graph/traversal.h"

namespace copyproof {

Deletion PlanDeletion(const Graph& graph, NodeId copy) {
  std::vector<ControlEdge> edges;
  for (const NodeId from : graph.control_in(copy)) {
    ForEachSuccessor(graph, copy, [&](NodeId to) { edges.push_back({from, to}); });
  }
  for (std::uint32_t k = 0; k < graph.operand_count(copy); ++k) {
    const Port source = graph.source({copy, k});
    if (!source.connected()) continue;
    for (const NodeId to : graph.control_out(copy)) edges.push_back({source.node, to});
    // A copy of several tensors also ordered each consumer after the producers of the other ones.
    for (std::uint32_t other = 0; other < graph.result_count(copy); ++other) {
      if (other == k) continue;
      for (const Use use : graph.uses({copy, other})) edges.push_back({source.node, use.node});
    }
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  std::erase_if(edges, [&](ControlEdge edge) { return graph.HasControl(edge); });
  return {copy, std::move(edges)};
}

void Apply(const Deletion& deletion, Graph& graph) {
  for (std::uint32_t k = 0; k < graph.result_count(deletion.copy); ++k) {
    for (const Use use : graph.uses({deletion.copy, k}).ToVector())
      graph.Connect(use, graph.source({deletion.copy, k}));
  }
  graph.RemoveNode(deletion.copy);
  for (const ControlEdge edge : deletion.edges) graph.AddControl(edge);
}

}  // namespace copyproof
