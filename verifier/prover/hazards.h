// Tier 1.
#pragma once

#include "verifier/prover/engine.h"
#include "verifier/prover/slice.h"

namespace copyproof::prover {

// Whether Z3 proves that no schedule of the slice has a hazard. False says nothing about the step.
bool IsHazardFree(Prover::Engine& engine, const Slice& slice);

}  // namespace copyproof::prover
