#include "graph/traversal.h"

#include <functional>
#include <queue>

namespace copyproof {

bool IsMerge(const Node& node) { return ConstructOf(node) == Construct::kMerge; }

bool IsBackEdge(const Graph& graph, NodeId from, NodeId to) {
  return IsMerge(graph, to) && graph.construct(from) == Construct::kNextIteration;
}

std::vector<NodeId> TopologicalOrder(const Graph& graph) {
  using Ready = std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>>;
  std::vector<std::uint32_t> waiting(graph.node_limit());
  std::vector<Ready> ready(graph.body_limit());
  for (const NodeId id : graph.Nodes()) {
    ForEachPredecessor(graph, id, [&](NodeId from) { waiting[id] += IsBackEdge(graph, from, id) ? 0 : 1; });
    if (waiting[id] == 0) ready[graph.body_of(id)].push(id);
  }
  std::vector<NodeId> order;
  order.reserve(graph.node_limit());
  std::vector<BodyId> open = {kRoot};
  while (!open.empty()) {
    Ready& queue = ready[open.back()];
    if (queue.empty()) {
      open.pop_back();
      continue;
    }
    const NodeId id = queue.top();
    queue.pop();
    order.push_back(id);
    ForEachSuccessor(graph, id, [&](NodeId to) {
      if (!IsBackEdge(graph, id, to) && --waiting[to] == 0) ready[graph.body_of(to)].push(to);
    });
    open.insert(open.end(), graph.bodies(id).rbegin(), graph.bodies(id).rend());
  }
  return order;
}

std::vector<NodeId> TensorMoves(const Graph& graph) {
  std::vector<NodeId> moves = graph.Nodes();
  std::erase_if(
      moves, [&](NodeId id) { return graph.role(id) != Role::kCopy || graph.node(id).type != kTensorMove; });
  return moves;
}

std::vector<NodeId> Copies(const Graph& graph) {
  std::vector<NodeId> copies = graph.Nodes();
  std::erase_if(copies, [&](NodeId id) { return !IsCopy(graph.role(id)); });
  return copies;
}

}  // namespace copyproof
