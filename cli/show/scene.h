// Which nodes a picture shows.
#pragma once

#include <vector>

#include "cli/show/story.h"
#include "explain/buffers.h"
#include "graph/graph.h"

namespace copyproof::cli {

using explain::Buffers;

struct Scene {
  std::vector<NodeId> nodes;          // Sorted.
  NodeId copy = kNone;                // Stands out.
  std::vector<NodeId> steps;          // Numbered from 1; kNone skips a number.
  std::vector<ControlEdge> proposed;  // Edges that the graph does not have.
};

// The copy, the story's nodes, the ends of the proposed edges, the way from the copy to each of them, and a
// few more of the nearest nodes on the copy's two buffers. Its size does not depend on the graph's.
Scene Neighbourhood(const Graph& graph, const Buffers& buffers, NodeId copy, const Story& story,
                    const std::vector<ControlEdge>& proposed = {});

}  // namespace copyproof::cli
