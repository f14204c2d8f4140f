#pragma once

#include "verifier/prover/smt/formula.h"
#include "verifier/settings.h"

namespace copyproof::prover {

// One Z3 context, and its solvers.
struct Engine {
  Engine(const ProverSettings& chosen, ProverStatistics& counted)
      : settings(chosen),
        statistics(counted),
        solver(context, settings, statistics),
        matcher(context, settings, statistics),
        arithmetic(context, settings, statistics) {}

  const ProverSettings& settings;
  ProverStatistics& statistics;
  z3::context context;
  Solver solver;
  Solver matcher;     // Looks for the first graph's schedule, while `solver` holds the second's.
  Solver arithmetic;  // Says whether parts meet, while both others are in use.
};

}  // namespace copyproof::prover
