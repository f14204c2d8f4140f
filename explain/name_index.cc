#include "explain/name_index.h"

#include <algorithm>
#include <utility>

namespace copyproof::explain {

NameIndex::NameIndex(const Graph& graph) : graph_(graph) {
  first_.reserve(graph.node_limit());
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    const auto [first, added] = first_.emplace(graph.node(id).name, id);
    if (!added) namesakes_[first->second].push_back(id);
  }
}

NodeId NameIndex::Find(std::string_view name, NodeId near) const {
  const auto first = first_.find(name);
  if (first == first_.end()) return kNone;
  const auto others = namesakes_.find(first->second);
  if (near == kNone || others == namesakes_.end()) return first->second;
  const auto distance = [&](NodeId id) {
    return std::pair(graph_.body_of(id) != graph_.body_of(near), std::max(id, near) - std::min(id, near));
  };
  const std::vector<NodeId>& ids = others->second;
  const auto next = std::ranges::lower_bound(ids, near);
  return std::ranges::min(
      {first->second, next == ids.end() ? ids.back() : *next, next == ids.begin() ? *next : next[-1]}, {},
      distance);
}

}  // namespace copyproof::explain
