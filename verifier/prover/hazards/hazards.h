// Tier 1.
#pragma once

#include "verifier/prover/hazards/slice.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

// Whether Z3 proves that no schedule of the slice has a hazard. False says nothing about the step.
bool IsHazardFree(Prover::Engine& engine, const Slice& slice);

}  // namespace copyproof::prover
