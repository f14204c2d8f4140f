// The two obligations that depend on the path alone, and not on the schedule.
#pragma once

#include "verifier/prover/exact/elements.h"
#include "verifier/prover/exact/unrolling.h"

namespace copyproof::prover {

Formula BreaksOutputAlias(const Unrolling& before, const Unrolling& after, const Vocabulary& vocabulary,
                          const Elements& elements);
Formula BreaksOverlap(const Unrolling& before, const Unrolling& after, Elements& elements);

}  // namespace copyproof::prover
