#include "graph/traversal.h"

#include <functional>
#include <queue>

namespace copyproof {

bool IsMerge(const Node& node) { return ConstructOf(node) == Construct::kMerge; }

bool IsBackEdge(const Graph& graph, NodeId from, NodeId to) {
  return IsMerge(graph, to) && graph.construct(from) == Construct::kNextIteration;
}

std::vector<NodeId> TopologicalOrder(const Graph& graph) {
  // A file is mostly in order already, so a body is swept by id, and only nodes that the sweep had to pass
  // over go through a queue.
  struct Sweep {
    std::vector<NodeId> nodes;
    std::size_t next = 0;
    std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> late;
  };
  std::vector<std::uint32_t> waiting(graph.node_limit());
  for (const NodeId id : graph.Nodes())
    ForEachPredecessor(graph, id, [&](NodeId from) { waiting[id] += IsBackEdge(graph, from, id) ? 0 : 1; });
  std::vector<NodeId> order;
  order.reserve(graph.node_limit());
  std::vector<bool> passed_over(graph.node_limit());
  std::vector<Sweep> open;
  open.push_back({graph.NodesIn(kRoot)});
  while (!open.empty()) {
    Sweep& sweep = open.back();
    NodeId id = kNone;
    if (!sweep.late.empty()) {
      id = sweep.late.top();
      sweep.late.pop();
    } else if (sweep.next == sweep.nodes.size()) {
      open.pop_back();
      continue;
    } else if (id = sweep.nodes[sweep.next++]; waiting[id] != 0) {
      passed_over[id] = true;
      continue;
    }
    order.push_back(id);
    ForEachSuccessor(graph, id, [&](NodeId to) {
      if (!IsBackEdge(graph, id, to) && --waiting[to] == 0 && passed_over[to]) sweep.late.push(to);
    });
    for (std::size_t k = graph.bodies(id).size(); k-- > 0;)
      open.push_back({graph.NodesIn(graph.bodies(id)[k])});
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
