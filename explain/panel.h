// Several provers that share out questions.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "graph/parallel.h"
#include "verifier/prover.h"

namespace copyproof::explain {

// Z3's answers depend on what it was asked before. So a question's number alone says which seat gets it, each
// seat takes its questions in order, and threads only decide when.
class Panel {
 public:
  Panel(std::size_t seats, const ProverSettings& settings, unsigned jobs)
      : jobs_(settings.on_query ? 1 : jobs) {
    while (provers_.size() < seats) provers_.push_back(&owned_.emplace_back(settings));
  }
  explicit Panel(Prover& prover) : provers_{&prover} {}

  std::size_t seats() const { return provers_.size(); }
  unsigned jobs() const { return jobs_; }
  Prover& prover(std::size_t seat) { return *provers_[seat]; }

  // Calls `ask(seat, k)` for each k below `count`.
  template <typename Ask>
  void Deal(std::size_t count, const Ask& ask) {
    ParallelFor(std::min(seats(), count), jobs_, [&](std::size_t seat) {
      for (std::size_t k = seat; k < count; k += seats()) ask(seat, k);
    });
  }

  // Of the provers that it made.
  ProverStatistics Statistics() const {
    ProverStatistics sum;
    for (const Prover& prover : owned_) {
      for (const auto count : {&ProverStatistics::hazard_proofs, &ProverStatistics::exact_queries,
                               &ProverStatistics::induction_proofs, &ProverStatistics::solver_calls,
                               &ProverStatistics::memo_hits, &ProverStatistics::checker_proofs})
        sum.*count += prover.statistics().*count;
    }
    return sum;
  }

 private:
  std::deque<Prover> owned_;
  std::vector<Prover*> provers_;
  unsigned jobs_ = 1;
};

}  // namespace copyproof::explain
