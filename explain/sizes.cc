#include <algorithm>
#include <limits>

#include "explain/explanation.h"

namespace copyproof::explain {
namespace {

// The size that is stated of the tensor, or of one that it is the whole of or a plain copy of.
std::optional<std::uint64_t> NearestBytes(const Graph& graph, Port port) {
  constexpr int kLongestChain = 64;
  for (int steps = 0; port.connected() && steps < kLongestChain; ++steps) {
    if (const auto bytes = graph.node(port.node).results[port.index].type.Bytes()) return bytes;
    const std::uint32_t operand =
        graph.role(port.node) == Role::kCopy ? port.index : graph.aliased_operand(port);
    if (operand == kNone || graph.node(port.node).part || graph.converts(port.node)) break;
    port = graph.source({port.node, operand});
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> CopyBytes(const Graph& graph, NodeId copy) {
  std::uint64_t total = 0;
  for (Port result = {copy, 0}; result.index < graph.result_count(copy); ++result.index) {
    std::optional<std::uint64_t> bytes = NearestBytes(graph, result);
    if (!bytes) bytes = NearestBytes(graph, graph.source({copy, graph.copied_operand(result)}));
    if (!bytes) return std::nullopt;
    total += std::min(*bytes, std::numeric_limits<std::uint64_t>::max() - total);
  }
  return total;
}

}  // namespace copyproof::explain
