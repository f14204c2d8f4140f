// GE's search for the source of a copy's operand.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "reference/layout/symbols.h"

namespace copyproof::ge {

// Whether some result of the node has, for GE, the address of this operand.
bool Forwards(const Graph& graph, Use use);

// Whether another result of the node is in use, and has the same operand's address.
bool HasUsedTwin(const Graph& graph, Port port);

// Takes constant time for each copy along a chain of in-place writers. The graph may change only by
// deletions.
class Tracer {
 public:
  explicit Tracer(const Graph& graph) : graph_(graph) {}

  // From the copy's producer up to the source. A wrapper that the trace leaves a body through has index
  // kNone. Empty where GE would fail the whole compilation. A long path may lose steps, but not those that a
  // decision shows of its ends, nor the first fork above the producer.
  std::vector<Port> Trace(NodeId copy);

 private:
  bool IsFork(Port port) const;
  void Remember(const std::vector<Port>& path, std::size_t first_fork);

  const Graph& graph_;
  // By port: one further up on its path. Those of the first table pass over no fork.
  std::array<std::unordered_map<std::uint32_t, Port>, 2> jumps_;
};

}  // namespace copyproof::ge
