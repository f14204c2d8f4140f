#include "graph/operand_types.h"

#include "graph/stated_type.h"

namespace copyproof {
namespace {

constexpr int kLongestChain = 64;  // Keeps the time linear.

// The tensor that this one takes its type from, or an unconnected port. A slot that rebinds can change type.
Port Above(const Graph& graph, Port port) {
  const Role role = graph.role(port.node);
  if (role == Role::kParameter) {
    const Use bound = {graph.wrapper_of(port.node), graph.node(port.node).index};
    return graph.rebinds(bound.node) ? Port{} : graph.source(bound);
  }
  if (role == Role::kCall) {
    const Use returned = graph.returned(graph.bodies(port.node)[0], port.index);
    return returned.node == kNone ? Port{} : graph.source(returned);
  }
  const std::uint32_t operand = role == Role::kCopy ? port.index : graph.aliased_operand(port);
  if (operand == kNone || role == Role::kView || (role == Role::kCopy && graph.converts(port.node)))
    return {};
  return graph.source({port.node, operand});
}

Port Topmost(const Graph& graph, Port port) {
  for (int steps = 0; port.connected() && Above(graph, port).connected() && steps < kLongestChain; ++steps)
    port = Above(graph, port);
  return port;
}

}  // namespace

const TensorType* NearestType(const Graph& graph, Port port) {
  for (int steps = 0; port.connected() && steps < kLongestChain; ++steps, port = Above(graph, port)) {
    if (const TensorType* type = StatedType(graph.node(port.node), port.index)) return type;
  }
  return nullptr;
}

const TensorType* NearestType(const Graph& graph, Use use) {
  const TensorType* own = StatedOperandType(graph.node(use.node), use.index);
  return own != nullptr ? own : NearestType(graph, graph.source(use));
}

bool MayBroadcastOrCast(const Graph& graph, NodeId write_back) {
  const Port to = Topmost(graph, graph.source({write_back, 0}));
  const Port from = Topmost(graph, graph.source({write_back, 1}));
  if (to == from || !to.connected() || !from.connected()) return false;
  const bool stated = IsComplete(NearestType(graph, Use{write_back, 0}));
  if (stated != IsComplete(NearestType(graph, Use{write_back, 1}))) return true;
  const auto element_type = [&](Port port) { return graph.node(port.node).results[port.index].type.dtype; };
  return !stated && element_type(to) != element_type(from);
}

}  // namespace copyproof
