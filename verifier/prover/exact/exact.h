// Tier 2: the first five obligations, for two small graphs within the model.
#pragma once

#include <string>

#include "graph/graph.h"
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
Verdict OutOfBudget(const Engine& engine);
// For a copy whose own buffers are beyond the model, and for a cone that reaches some that are.
Verdict BeyondTheModel(const std::string& cause);
Verdict ReachesBeyondTheModel(const std::string& cause);

// The interpreter has replayed any counterexample that this returns.
Verdict DecideExactly(Engine& engine, const Graph& before, const Graph& after);

}  // namespace copyproof::prover
