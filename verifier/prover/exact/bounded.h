// Tier 2 on paths of a bounded number of trips, where it is exact.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "graph/matching.h"
#include "verifier/execution.h"
#include "verifier/prover/exact/unrolling.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

// A view that is only known to be some part of its operand, and so cannot be unrolled. Else kNone.
NodeId FindUnknownPart(const Graph& graph);

// Two graphs, unrolled alike.
struct UnrolledPair {
  // Null if the budget does not cover their size.
  static std::unique_ptr<UnrolledPair> Make(Engine& engine, const Graph& before, const Graph& after,
                                            const Matching& matching, std::uint32_t most_trips,
                                            Budget& budget);

  Vocabulary vocabulary;
  Unrolling before;
  Unrolling after;
};

struct Search {
  Answer answer;        // kUnsat: the first five obligations hold on every path of the unrolling.
  Execution execution;  // For kSat: one that breaks an obligation.
};

Search FindFailure(Engine& engine, UnrolledPair& pair, Budget& budget);

}  // namespace copyproof::prover
