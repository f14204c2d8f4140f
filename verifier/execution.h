// What the prover hands to the interpreter: one run of the second graph, which it claims the first cannot
// match.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/node.h"
#include "verifier/verdict.h"

namespace copyproof {

// Ids are the second graph's. Trips are numbered as in `Moment`.
struct Execution {
  struct Choice {
    NodeId wrapper = kNone;
    std::vector<std::uint32_t> trips;
    std::uint32_t value = 0;
  };
  struct Step {
    NodeId node = kNone;
    Phase phase = Phase::kRun;
    std::vector<std::uint32_t> trips;
  };

  struct Offset {
    NodeId view = kNone;
    std::vector<std::uint32_t> trips;
    std::int64_t value = 0;
  };

  std::vector<Choice> path;  // One for each If, Case and While that runs.
  // Every step that reads or writes, in order. A step that does neither may be listed or left out.
  std::vector<Step> schedule;
  std::vector<Offset> offsets;  // One for each view with `at ?` that runs.
  // For a graph with parts: places in a tensor's list. The failure shows if each read, output and final state
  // is looked at in just those of these places that it has.
  std::vector<std::int64_t> places;
};

}  // namespace copyproof
