// Walks over a graph's edges and its nesting.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

// Visits the node at the far end of each edge, data edges first: a node comes once for each edge.
template <typename Visit>
void ForEachPredecessor(const Graph& graph, NodeId id, Visit visit) {
  for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
    if (const Port source = graph.source({id, k}); source.connected()) visit(source.node);
  }
  for (const NodeId from : graph.control_in(id)) visit(from);
}

template <typename Visit>
void ForEachSuccessor(const Graph& graph, NodeId id, Visit visit) {
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    for (const Use use : graph.uses({id, k})) visit(use.node);
  }
  for (const NodeId to : graph.control_out(id)) visit(to);
}

// Visits each operand that hands its tensor to `port` by reference: one for each branch of an If, and for a
// slot of a loop that rebinds, its operand and what the body returns. Those can lie on a cycle.
template <typename Visit>
void ForEachFeed(const Graph& graph, Port port, Visit visit) {
  const bool inner = graph.role(port.node) == Role::kParameter;
  const NodeId owner = inner ? graph.wrapper_of(port.node) : port.node;
  const std::uint32_t index = inner ? graph.node(port.node).index : port.index;
  const auto returned_by = [&](BodyId body) {
    if (const Use use = graph.returned(body, index); use.node != kNone) visit(use);
  };
  if (inner || graph.role(owner) == Role::kLoop) {
    visit(Use{owner, index});
    if (graph.rebinds(owner)) returned_by(graph.bodies(owner)[1]);
  } else if (IsWrapper(graph.role(owner))) {
    for (const BodyId body : graph.bodies(owner)) returned_by(body);
  } else if (const std::uint32_t operand = graph.aliased_operand(port); operand != kNone) {
    visit(Use{owner, operand});
  }
}

// Merge and its kin run as soon as any one predecessor has.
bool IsMerge(const Node& node);
inline bool IsMerge(const Graph& graph, NodeId id) { return graph.construct(id) == Construct::kMerge; }

// The edge that closes a Switch/Merge-style loop, from NextIteration to Merge: the one cycle that is allowed.
bool IsBackEdge(const Graph& graph, NodeId from, NodeId to);

// All nodes, each after its predecessors (back edges aside), each wrapper directly followed by its bodies,
// and otherwise in file order. Leaves out what a cycle holds up, which a finished graph has none of.
std::vector<NodeId> TopologicalOrder(const Graph& graph);

// The nodes that the pass considers, protected ones included, by id.
std::vector<NodeId> TensorMoves(const Graph& graph);

// Those and all other copies and write-backs.
std::vector<NodeId> Copies(const Graph& graph);

}  // namespace copyproof
