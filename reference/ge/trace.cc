#include "reference/ge/trace.h"

#include "reference/decision.h"

namespace copyproof::ge {
namespace {

// A decision shows half as many steps of each end, and at most every second step is a wrapper.
constexpr std::size_t kKeptAtEachEnd = Decision::kLongestPath + 1;

}  // namespace

bool Forwards(const Graph& graph, Use use) {
  for (std::uint32_t k = 0; k < graph.result_count(use.node); ++k) {
    if (AliasedOperand(graph, {use.node, k}) == use.index) return true;
  }
  return false;
}

bool HasUsedTwin(const Graph& graph, Port port) {
  if (graph.result_count(port.node) == 1) return false;
  const std::uint32_t operand = AliasedOperand(graph, port);
  for (std::uint32_t k = 0; operand != kNone && k < graph.result_count(port.node); ++k) {
    const Port other = {port.node, k};
    if (other != port && AliasedOperand(graph, other) == operand && !graph.uses(other).empty()) return true;
  }
  return false;
}

bool Tracer::IsFork(Port port) const {
  if (IsMultiBranch(graph_, port.node)) return true;
  return port.index != kNone && (graph_.uses(port).size() > 1 || HasUsedTwin(graph_, port));
}

// A deletion gives new consumers only to the source of a copy, and puts no unused result to use. So a jump
// stays true if it passes over no copy and no copy's source, and has no copy in the steps that follow it.
void Tracer::Remember(const std::vector<Port>& path, std::size_t first_fork) {
  for (const bool over_forks : {false, true}) {
    std::size_t end = path.size();  // Of the stretch that holds no copy, and in the first table no fork.
    for (std::size_t k = path.size(); k-- > 1;) {
      const bool at_copy = IsCopy(graph_.role(path[k].node)) || IsCopy(graph_.role(path[k - 1].node));
      if (at_copy || (!over_forks && k >= first_fork)) end = k;
      if (k + kKeptAtEachEnd + 2 > end || path[k].index == kNone) continue;
      const std::size_t to = end - kKeptAtEachEnd - (path[end - kKeptAtEachEnd].index == kNone ? 1 : 0);
      jumps_[over_forks][graph_.port_number(path[k])] = path[to];
    }
  }
}

std::vector<Port> Tracer::Trace(NodeId copy) {
  std::vector<Port> path;
  std::size_t first_fork = 1;  // Or as far as there is known to be none.
  const auto has_fork = [&] {
    while (first_fork < path.size() && !IsFork(path[first_fork])) ++first_fork;
    return first_fork < path.size();
  };
  for (Port port = graph_.source({copy, 0}); port.connected();) {
    if (path.size() > 2 * std::size_t{graph_.port_limit()}) return {};  // Round a Merge's cycle.
    path.push_back(port);
    if (path.size() >= kKeptAtEachEnd) {
      const auto& jumps = jumps_[has_fork()];
      if (const auto jump = jumps.find(graph_.port_number(port)); jump != jumps.end()) {
        port = jump->second;
        continue;
      }
    }
    const Node& node = graph_.node(port.node);
    const NodeId wrapper = graph_.wrapper_of(port.node);
    if (IsMultiBranch(graph_, port.node)) break;
    Use next = {port.node, AliasedOperand(graph_, port)};
    if (node.type == "Data" && wrapper != kNone) {
      if (node.index == kNone) return {};
      path.push_back({wrapper, kNone});
      next = {wrapper, node.index};
    } else if (node.type == "PartitionedCall") {
      const auto bodies = graph_.bodies(port.node);
      next = bodies.empty() ? Use{} : graph_.returned(bodies[0], port.index);
      if (next.node == kNone) return {};
    } else if (next.index == kNone) {
      break;
    }
    port = graph_.source(next);
  }
  if (path.size() > kKeptAtEachEnd) Remember(path, has_fork() ? first_fork : path.size());
  return path;
}

}  // namespace copyproof::ge
