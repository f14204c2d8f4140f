// libFuzzer's mutation and crossover, on the structure of a graph. Every result is a finished graph.
#pragma once

#include "fuzz/choices.h"
#include "graph/graph.h"

namespace copyproof {

// One change: a node more or less, another marker, operand, edge or option, a body around a node, or a motif.
Graph Mutate(const Graph& graph, Choices& choices);

// `host` with `guest` spliced into one of its bodies, inline or as the body of a new wrapper.
Graph CrossOver(const Graph& host, const Graph& guest, Choices& choices);

}  // namespace copyproof
