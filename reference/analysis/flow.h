// How buffers are handed from operands to results. Deleting a copy changes none of it: only the graph's own
// edges, from results to operands, move.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

class BufferFlow {
 public:
  // The graph must outlive it, and gain no nodes.
  explicit BufferFlow(const Graph& graph);

  // The operands whose buffer `port` is: one for a view, a result that aliases an operand, a body's Data and
  // a result of a call or a loop; one a branch for a result of If or Case; none if `port` starts a buffer.
  // A slot of a loop that rebinds has a second, what the body returns, through which the flow can cycle.
  std::span<const Use> feeds(Port port) const { return Row(feeds_, feed_starts_, graph_.port_number(port)); }
  // The reverse: the results that take on the buffer at `use`.
  std::span<const Port> handed_to(Use use) const {
    return Row(handed_to_, handed_starts_, graph_.use_number(use));
  }

  // The ports of the nodes that stand for a lasting buffer, and of the results that are stored into it.
  const std::vector<Port>& ports_of(LastingId buffer) const { return lasting_ports_[buffer]; }
  // The lasting buffer of the input that a root output is paired with. Else kNone.
  LastingId paired_with(std::uint32_t output) const {
    return output < paired_with_.size() ? paired_with_[output] : kNone;
  }

 private:
  template <typename T>
  static std::span<const T> Row(const std::vector<T>& items, const std::vector<std::uint32_t>& starts,
                                std::uint32_t row) {
    return std::span(items).subspan(starts[row], starts[row + 1] - starts[row]);
  }
  void InvertFeeds();
  void ListLastingPorts();

  const Graph& graph_;
  std::vector<Use> feeds_;
  std::vector<std::uint32_t> feed_starts_;
  std::vector<Port> handed_to_;
  std::vector<std::uint32_t> handed_starts_;
  std::vector<std::vector<Port>> lasting_ports_;
  std::vector<LastingId> paired_with_;
};

// Visits every result of every node that is in the graph, by id.
template <typename Visit>
void ForEachPort(const Graph& graph, Visit visit) {
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    if (!graph.contains(id)) continue;
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) visit(Port{id, k});
  }
}

}  // namespace copyproof
