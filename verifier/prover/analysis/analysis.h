#pragma once

#include "graph/beyond_model.h"
#include "graph/graph.h"
#include "verifier/prover/analysis/flow.h"
#include "verifier/prover/analysis/nesting.h"
#include "verifier/prover/analysis/order.h"

namespace copyproof::prover {

// All that the prover knows of one graph. Takes linear time to make.
struct Analysis {
  explicit Analysis(const Graph& analyzed)
      : graph(analyzed), nesting(graph), beyond(graph), order(graph, nesting), flow(graph, order, beyond) {
    seen_events.Resize(order.size());
    seen_vertices.Resize(flow.size());
  }
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const Graph& graph;
  Nesting nesting;
  BeyondModel beyond;
  Order order;
  Flow flow;
  // Scratch for any one walk at a time.
  Marks seen_events;
  Marks seen_vertices;
};

}  // namespace copyproof::prover
