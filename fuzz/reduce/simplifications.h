// The small steps that make a graph plainer. The reducer tries them, RapidCheck shrinks by them, and the
// mutator takes one at random.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fuzz/generate/draft.h"
#include "graph/graph.h"

namespace copyproof {

// Edits a `Draft` of the graph that it was made for, which must still be alive.
using Simplification = std::function<void(Draft&)>;

// The boldest first: remove a node, unwrap a body, drop a port, an edge or an option, take an operand from
// further up, drop a marker, use the plainest type. Some leave an invalid draft. No sequence of them is
// endless, since each leaves less of something, and more only of what comes later in this list.
std::vector<Simplification> Simplifications(const Graph& graph);

// Removes many nodes at once, without regard to order. The consumers of a removed node read its operand
// if `bypass`, and else a plain operator that stands in for it. Returns whether anything changed.
bool RemoveMany(const Graph& graph, std::span<const NodeId> nodes, bool bypass, Draft& draft);

// Replaces the wrapper by one run of this body of it.
void Unwrap(const Graph& graph, BodyId body, Draft& draft);

// In topological order, with the names and input numbers that the generator would give.
Graph Renamed(const Graph& graph);

}  // namespace copyproof
