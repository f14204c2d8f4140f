// The accesses to a copy's buffers, where a loop that rebinds can carry those from trip to trip.
#pragma once

#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/hazards/sides.h"

namespace copyproof::prover {

struct ReboundAccesses {
  CopyAccesses accesses;
  bool state = false;     // The source can be a buffer whose final contents count,
  bool paired = false;    // or a paired input,
  bool outlives = false;  // or one that outlives a trip of a loop around the copy that does not rebind.
};

ReboundAccesses FindReboundAccesses(Analysis& analysis, NodeId copy);

}  // namespace copyproof::prover
