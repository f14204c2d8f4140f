// Tells a failure that the copies which a pass inserts cause by themselves from a wrong deletion.
//
//   a = Relu(x); w = Update(inout a); r = Neg(a) after w
//
// A pass that puts `c = Identity(a)` before `w` changes what `r` reads, and has deleted nothing. Compilers do
// that on purpose, as they take the write for a conflict.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/prover.h"

namespace copyproof {

struct HarmfulInsertions {
  Counterexample failure;  // Of the first graph with the insertions, and with every deleted copy put back.
  Graph rest;              // The second graph without them. It is still to be judged.
};

// Empty unless inserted copies are refuted by themselves.
std::optional<HarmfulInsertions> FindHarmfulInsertions(const Graph& before, const Graph& after,
                                                       const Matching& matching, Prover& prover);

}  // namespace copyproof
