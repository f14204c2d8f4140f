// Tier 2's proof for every number of trips.
#pragma once

#include <cstdint>

#include "verifier/prover/exact/bounded.h"

namespace copyproof::prover {

// How far the pair must be unrolled; induction.cc says why that is enough.
inline constexpr std::uint32_t kInductionTrips = 2;

// Whether Z3 proves `read`, `output` and `state` for all trip counts. False says nothing.
bool HoldsByInduction(Engine& engine, UnrolledPair& pair, Budget& budget);

}  // namespace copyproof::prover
