// Every graph up to a size, over a small alphabet (docs/fuzzing.md).
#pragma once

#include <cstdint>
#include <functional>

#include "graph/graph.h"

namespace copyproof {

// The core alphabet has one input, one output, and TensorMove, Transpose, InplaceRelu and Reshape.
struct SmallGraphs {
  std::uint32_t operators = 3;  // At most.
  // Adds a variable, stores into it, a clobbering operator, two operators of two operands, and a second
  // output.
  bool full_alphabet = false;
  bool wrapper = false;  // Each graph has one call, If or While, with some of the operators in its body.
  // The graphs fall into `shards` parts of about one size, and only one part is visited.
  std::uint32_t shard = 0;
  std::uint32_t shards = 1;
  // Another alphabet, on an input of two elements: TensorMove, Transpose, InplaceRelu, a write-back, and
  // views of each element, of either, of both reversed, and of the first twice. Its While may rebind.
  bool parts = false;
};

// Each graph comes with no option, with its input donated, and with it paired with each output; and with no
// control edge, and with each one that would add to its order. Left out are graphs with no copy, with
// a view or a variable that nothing uses, and most that differ from another only in the order of nodes.
void ForEachSmallGraph(const SmallGraphs& bounds, const std::function<void(const Graph&)>& visit);

}  // namespace copyproof
