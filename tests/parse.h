#pragma once

#include <stdexcept>
#include <string_view>

#include "graph/deletion.h"
#include "graph/formats/notation.h"

namespace copyproof::test {

// Throws, and so fails the test, if the text is not a valid graph.
inline Graph Parse(std::string_view text) {
  Expected<Graph> graph = ParseNotation(text);
  if (!graph) throw std::invalid_argument(graph.error().message);
  return *std::move(graph);
}

inline Graph Without(Graph graph, std::string_view copy) {
  Apply(PlanDeletion(graph, graph.Find(copy)), graph);
  return graph;
}

}  // namespace copyproof::test
