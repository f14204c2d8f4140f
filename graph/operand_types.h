// The type of a tensor, where the file states it only of another that must have the same.
#pragma once

#include "graph/graph.h"

namespace copyproof {

// The nearest type that is stated of the tensor, or of one that it is or is a plain copy of. Else null.
const TensorType* NearestType(const Graph& graph, Port port);
const TensorType* NearestType(const Graph& graph, Use use);

// Whether it has an element type and every dimension.
inline bool IsComplete(const TensorType* type) {
  return type != nullptr && !type->dtype.empty() && type->Elements();
}

// GE writes an unknown shape as it does a scalar's. So a write-back is in doubt if only one of its tensors
// has a stated size, or neither has and their element types differ, unless one is a copy of the other.
bool MayBroadcastOrCast(const Graph& graph, NodeId write_back);

}  // namespace copyproof
