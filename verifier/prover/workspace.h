// What a `Prover` keeps from one graph to the next.
#pragma once

#include <functional>
#include <optional>

#include "verifier/prover/exact/memo.h"
#include "verifier/prover/hazards/hazards.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

class Workspace {
 public:
  explicit Workspace(ProverSettings chosen) : settings(std::move(chosen)) {}

  // Made when it is first needed. Do not keep it across `WithinMemory`.
  Engine& engine();

  // Returns false if memory ran out in `work`.
  bool WithinMemory(const std::function<void()>& work);

  const ProverSettings settings;
  ProverStatistics statistics;
  HazardMemo hazards;
  ExactMemo verdicts;

 private:
  std::optional<Engine> engine_;
};

}  // namespace copyproof::prover
