// Tier 2 for two whole graphs, on the cone of what differs between them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/matching.h"
#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/cone/cone.h"
#include "verifier/prover/exact/exact.h"
#include "verifier/prover/workspace.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// The most ports or nodes in a cone that the budget can cover.
std::size_t LargestCone(const ProverSettings& settings);

// Empty if the obligations that need no schedule hold, or can be waived.
std::optional<Verdict> JudgeStructure(const Graph& before, const Graph& after, const Matching& matching,
                                      const ProverSettings& settings);

Verdict DecideCut(Workspace& workspace, const Cone::Cut& before, const Graph& after, Depth depth);

class EndToEnd {
 public:
  EndToEnd(Workspace& workspace, const Graph& before, const Graph& after, Matching matching);

  // The first five obligations.
  Verdict Decide();

  // How the change fares on the buffers around one copy of the first graph. `refuted` holds of the whole
  // graph; `proved` does not. Empty if they have more than `most` ports or nodes.
  std::optional<Outcome> JudgeAround(NodeId copy, std::size_t most);

 private:
  void AddDifferences(Cone& old_cone, Cone& new_cone) const;
  bool IsSpentInBoth(NodeId copy);
  Verdict DecideCones(Cone& old_cone, Cone& new_cone);

  Workspace& workspace_;
  Matching matching_;
  Analysis before_;
  Analysis after_;
};

}  // namespace copyproof::prover
