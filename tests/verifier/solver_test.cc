#include <gtest/gtest.h>

#include "verifier/prover/smt/formula.h"

namespace copyproof::prover {
namespace {

// Z3 4.8.12, stopped while it simplifies the first query, keeps its outer scope's assertions for the second.
TEST(Solver, AQueryThatRanOutOfBudgetSpoilsNoLaterOne) {
  constexpr int kPositions = 40;
  z3::context context;
  Variables variables(context);
  std::vector<z3::expr> positions;
  for (int k = 0; k < kPositions; ++k) positions.push_back(variables.NewInteger());
  int stopped = 0;
  int decided_afterwards = 0;
  for (std::uint64_t units = 20; units < 6000; units += units / 16) {
    const ProverSettings settings{.budget = units};
    ProverStatistics statistics;
    Solver solver(context, settings, statistics);
    {
      const Solver::Scope outer(solver);
      solver.Assert(Formula(positions[0] <= positions[1]));
      const Solver::Scope inner(solver);
      for (int k = 2; k < kPositions; ++k) solver.Assert(Formula(positions[k - 1] <= positions[k]));
      Budget budget(units);
      if (solver.Check(budget) != Answer::kOutOfBudget) continue;
    }
    ++stopped;
    const Solver::Scope scope(solver);
    solver.Assert(Formula(positions[1] < positions[0]));
    Budget budget(units);
    const Answer answer = solver.Check(budget);
    EXPECT_NE(answer, Answer::kUnsat) << "with a budget of " << units;
    decided_afterwards += answer == Answer::kSat ? 1 : 0;
  }
  EXPECT_GT(stopped, 0);
  EXPECT_GT(decided_afterwards, 0);
}

}  // namespace
}  // namespace copyproof::prover
