#pragma once

#include <utility>

#include "verifier/prover/smt/formula.h"
#include "verifier/settings.h"

namespace copyproof::prover {

// Z3, as a `Prover` keeps it from one graph to the next.
struct Engine {
  explicit Engine(ProverSettings chosen)
      : settings(std::move(chosen)),
        solver(context, settings, statistics),
        matcher(context, settings, statistics),
        arithmetic(context, settings, statistics) {}

  const ProverSettings settings;
  ProverStatistics statistics;
  z3::context context;
  Solver solver;
  Solver matcher;     // Looks for the first graph's schedule, while `solver` holds the second's.
  Solver arithmetic;  // Says whether parts meet, while both others are in use.
};

}  // namespace copyproof::prover
