// Tier 2: the first five obligations, for two small graphs within the model.
#pragma once

#include <string>

#include "graph/graph.h"
#include "verifier/prover/exact/memo.h"
#include "verifier/prover/smt/engine.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

inline Verdict Proved() { return {.outcome = Outcome::kProved}; }
inline Verdict Unknown(Cause cause, std::string reason) {
  return {.outcome = Outcome::kUnknown, .reason = std::move(reason), .cause = cause};
}
inline Verdict Refuted(Counterexample counterexample) {
  return {Outcome::kRefuted, std::move(counterexample)};
}
Verdict OutOfBudget(const ProverSettings& settings);
Verdict OutOfMemory();
// For a copy whose own buffers are beyond the model, and for a cone that reaches some that are.
Verdict BeyondTheModel(const std::string& cause);
Verdict ReachesBeyondTheModel(const std::string& cause);

// A shallow search stops at the trips that an induction needs. It suits a piece, behind which stands its
// cone.
enum class Depth : std::uint8_t { kShallow, kFull };

// The interpreter has run any counterexample that this returns.
Verdict DecideExactly(Engine& engine, ExactMemo& memo, const Graph& before, const Graph& after, Depth depth);

}  // namespace copyproof::prover
