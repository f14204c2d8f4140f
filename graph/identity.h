// Whether two graphs are one.
#pragma once

#include "graph/graph.h"

namespace copyproof {

// True only if the finished graphs differ in nothing but the ids that removed nodes take up, and the order of
// each node's control edges and each port's uses. So what is proved of one holds of the other.
bool Identical(const Graph& a, const Graph& b);

}  // namespace copyproof
