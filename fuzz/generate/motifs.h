// Families of shapes that adding nodes one by one hardly ever makes, and where the pass and the prover have
// code of their own.
#pragma once

#include "fuzz/choices.h"
#include "fuzz/generate/draft.h"
#include "graph/graph.h"

namespace copyproof {

// Adds a random member of one family next to `tensor`. `draft` must hold `graph`, and may end up invalid.
void AddMotif(const Graph& graph, Port tensor, Choices& choices, Draft& draft);

}  // namespace copyproof
