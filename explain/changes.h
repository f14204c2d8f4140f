// What a pass changed between two graphs, by kind.
#pragma once

#include <cstddef>

#include "graph/graph.h"
#include "graph/matching.h"

namespace copyproof::explain {

struct Changes {
  struct Nodes {
    std::size_t deleted = 0;
    std::size_t inserted = 0;
    bool operator==(const Nodes&) const = default;
  };

  Nodes copies;  // Other than write-backs.
  Nodes write_backs;
  Nodes views;
  Nodes unused_readers;
  Nodes constants;
  // Results of nodes that both graphs have, by where the second puts them.
  std::size_t made_in_place = 0;
  std::size_t made_fresh = 0;
  std::size_t handed_a_store = 0;
  bool operator==(const Changes&) const = default;
};

// NoOps and edges are not counted.
Changes CountChanges(const Graph& before, const Graph& after, const Matching& matching);

}  // namespace copyproof::explain
