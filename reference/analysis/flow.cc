#include "reference/analysis/flow.h"

#include <numeric>

#include "graph/traversal.h"

namespace copyproof {

BufferFlow::BufferFlow(const Graph& graph) : graph_(graph) {
  feed_starts_.reserve(std::size_t{graph.port_limit()} + 1);
  feed_starts_.push_back(0);
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      if (graph.contains(id)) ForEachFeed(graph, {id, k}, [&](Use feed) { feeds_.push_back(feed); });
      feed_starts_.push_back(static_cast<std::uint32_t>(feeds_.size()));
    }
  }
  InvertFeeds();
  ListLastingPorts();
}

void BufferFlow::InvertFeeds() {
  handed_starts_.assign(std::size_t{graph_.use_limit()} + 1, 0);
  for (const Use use : feeds_) ++handed_starts_[graph_.use_number(use) + 1];
  std::partial_sum(handed_starts_.begin(), handed_starts_.end(), handed_starts_.begin());
  std::vector<std::uint32_t> next = handed_starts_;
  handed_to_.resize(feeds_.size());
  ForEachPort(graph_, [&](Port port) {
    for (const Use use : feeds(port)) handed_to_[next[graph_.use_number(use)]++] = port;
  });
}

void BufferFlow::ListLastingPorts() {
  lasting_ports_.resize(graph_.lasting_buffers().size());
  ForEachPort(graph_, [&](Port port) {
    if (graph_.lasting(port) != kNone) lasting_ports_[graph_.lasting(port)].push_back(port);
  });
  paired_with_.assign(graph_.output_count(), kNone);
  for (const auto& [input, output] : graph_.reuse().pairs) paired_with_[output] = graph_.lasting_input(input);
}

}  // namespace copyproof
