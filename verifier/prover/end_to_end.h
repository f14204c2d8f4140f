// Tier 2 for two whole graphs, on the cone of what differs between them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/matching.h"
#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/cone/cone.h"
#include "verifier/prover/smt/engine.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// The most vertices in a cone that the budget can cover.
std::size_t LargestCone(const Engine& engine);

// Gives a counterexample that was found in a cut the whole graph's output numbers.
void RenumberOutputs(const Cone::Cut& cut, Verdict& verdict);

Verdict DecideCut(Engine& engine, const Cone::Cut& before, const Graph& after);

class EndToEnd {
 public:
  EndToEnd(Engine& engine, const Graph& before, const Graph& after, Matching matching);

  // The first five obligations.
  Verdict Decide();

  // A counterexample among the buffers of one copy of the first graph, if there is one.
  std::optional<Verdict> RefuteAround(NodeId copy);

 private:
  void AddDifferences(Cone& old_cone, Cone& new_cone) const;
  Verdict DecideCones(Cone& old_cone, Cone& new_cone);

  Engine& engine_;
  Matching matching_;
  Analysis before_;
  Analysis after_;
};

}  // namespace copyproof::prover
