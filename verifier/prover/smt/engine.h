#pragma once

#include <map>
#include <utility>

#include "verifier/prover.h"
#include "verifier/prover/hazards/slice.h"
#include "verifier/prover/smt/formula.h"

namespace copyproof {

// What a `Prover` keeps from one graph to the next.
class Prover::Engine {
 public:
  explicit Engine(ProverSettings chosen)
      : settings(std::move(chosen)),
        solver(context, settings, statistics),
        matcher(context, settings, statistics) {}

  const ProverSettings settings;
  ProverStatistics statistics;
  z3::context context;
  prover::Solver solver;
  prover::Solver matcher;  // Looks for the first graph's schedule, while `solver` holds the second's.
  std::map<prover::Slice, bool> hazard_free;  // The memo.
};

}  // namespace copyproof
