#include "reference/ge/trace.h"

namespace copyproof::ge {

bool Forwards(const Graph& graph, Use use) {
  for (std::uint32_t k = 0; k < graph.result_count(use.node); ++k) {
    if (AliasedOperand(graph, {use.node, k}) == use.index) return true;
  }
  return false;
}

std::vector<Port> Trace(const Graph& graph, NodeId copy) {
  std::vector<Port> path;
  for (Port port = graph.source({copy, 0}); port.connected();) {
    if (path.size() > 2 * std::size_t{graph.port_limit()}) return {};  // Round a Merge's cycle.
    path.push_back(port);
    const Node& node = graph.node(port.node);
    const NodeId wrapper = graph.wrapper_of(port.node);
    if (IsMultiBranch(graph, port.node)) break;
    Use next = {port.node, AliasedOperand(graph, port)};
    if (node.type == "Data" && wrapper != kNone) {
      if (node.index == kNone) return {};
      path.push_back({wrapper, kNone});
      next = {wrapper, node.index};
    } else if (node.type == "PartitionedCall") {
      const auto bodies = graph.bodies(port.node);
      next = bodies.empty() ? Use{} : graph.returned(bodies[0], port.index);
      if (next.node == kNone) return {};
    } else if (next.index == kNone) {
      break;
    }
    port = graph.source(next);
  }
  return path;
}

}  // namespace copyproof::ge
