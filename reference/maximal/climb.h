// Finds the buffers that two accesses can have on one path, with the copy and without it.
#pragma once

#include "reference/maximal/access.h"
#include "reference/maximal/merger.h"

namespace copyproof::maximal {

// `Merger::OnSomePath`.
bool Climb(Analysis& analysis, Merger& merger, const Access& first, const Access& second, NodeId loop,
           const Merger::Test& test, Paths paths);

}  // namespace copyproof::maximal
