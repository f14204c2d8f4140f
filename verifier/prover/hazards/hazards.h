// Tier 1.
#pragma once

#include <map>

#include "verifier/prover/hazards/slice.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

// For each slice that Z3 has answered, whether it is free of hazards.
using HazardMemo = std::map<Slice, bool>;

// Whether Z3 proves that no schedule of the slice has a hazard. False says nothing about the step.
bool IsHazardFree(Engine& engine, HazardMemo& memo, const Slice& slice);

}  // namespace copyproof::prover
