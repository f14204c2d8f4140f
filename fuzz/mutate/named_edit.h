// What a pass did to one graph, by node name, so that it can be done again to a reduced form of that graph.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

// Covers deleted copies and NoOps, control edges, and copies that are gone round or lose a marker. It leaves
// out insertions and other rewiring.
struct NamedEdit {
  using Edges = std::set<std::pair<std::string, std::string>>;

  // Fails if the graphs cannot be compared.
  static Expected<NamedEdit> Between(const Graph& before, const Graph& after);

  // Skips what names a node that the graph lacks. Empty if an added edge closes a cycle.
  std::optional<Graph> AppliedTo(Graph graph) const;

  std::set<std::string> deleted;
  // Relative to deletions that keep all order.
  Edges added_edges;
  Edges removed_edges;
  Edges bypassed;  // A copy that stays, and a consumer that now takes the copy's operand.
  std::set<std::string> unpinned;
  std::set<std::string> no_longer_converting;
};

}  // namespace copyproof
