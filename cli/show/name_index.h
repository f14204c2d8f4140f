#pragma once

#include <string_view>
#include <unordered_map>

#include "graph/graph.h"

namespace copyproof::cli {

// From the names in a verdict back to nodes, in constant time. The graph must outlive it and gain no node.
class NameIndex {
 public:
  explicit NameIndex(const Graph& graph) : graph_(graph) {
    ids_.reserve(graph.node_limit());
    // Removed nodes too: a story may name a copy that has gone since.
    for (NodeId id = 0; id < graph.node_limit(); ++id) ids_.emplace(graph.node(id).name, id);
  }

  const Graph& graph() const { return graph_; }
  // The first of that name, or kNone.
  NodeId Find(std::string_view name) const {
    const auto found = ids_.find(name);
    return found == ids_.end() ? kNone : found->second;
  }

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, NodeId> ids_;
};

}  // namespace copyproof::cli
