#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace copyproof::explain {

// From the names in a verdict back to nodes, without a walk of the graph. The graph must outlive it and gain
// no node. Removed nodes are found too: a story may name a copy that has gone since.
class NameIndex {
 public:
  explicit NameIndex(const Graph& graph);

  const Graph& graph() const { return graph_; }
  // kNone if no node has the name. Of namesakes in several bodies, the closest to `near`, or else the first.
  NodeId Find(std::string_view name, NodeId near = kNone) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, NodeId> first_;
  std::unordered_map<NodeId, std::vector<NodeId>> namesakes_;  // After the first, by id.
};

}  // namespace copyproof::explain
