// One job's pass and prover: takes a graph through both, and looks into what a failure is due to.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/differential/trial.h"

namespace copyproof {

class Bench {
 public:
  Bench(std::unique_ptr<Subject> subject, ProverSettings settings)
      : subject_(std::move(subject)), settings_(std::move(settings)) {}

  // With `run`, a proved graph is also run for real, if the pass can do that.
  Expected<Trial> Try(const Document& before, const WaitLimit& limit, bool run);
  // Fills `trial.real_run`, if the pass can do that.
  Expected<void> RunForReal(const Document& before, const WaitLimit& limit, Trial& trial);

  std::vector<std::string> Missed(const Trial& trial) { return MissedDeletions(trial.result, prover()); }
  const std::set<Obligation>& waived() const { return settings_.waived; }  // By the user or by the pass.
  Seconds last_good_call() const { return last_good_call_; }

 private:
  Prover& prover();
  std::optional<std::string> OddityBehindError(const Document& before, const WaitLimit& limit);

  std::unique_ptr<Subject> subject_;
  ProverSettings settings_;
  std::optional<Prover> prover_;
  Seconds last_good_call_{0};
};

}  // namespace copyproof
