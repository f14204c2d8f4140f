// The second judge: it runs graphs on concrete buffers, and shares no semantics code with the prover.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "graph/error.h"
#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/execution.h"
#include "verifier/verdict.h"

namespace copyproof {

struct InterpreterLimits {
  std::uint32_t max_trips = 3;        // Of each run of each loop.
  std::uint64_t max_steps = 2000000;  // In all.
};

struct Enumeration {
  std::set<Obligation> broken;
  std::optional<Counterexample> counterexample;  // Of one of `broken`.
  bool complete = true;  // Every path within `max_trips` was tried, with every schedule.
};

// Holds `after` against `before` on every path and schedule within the limits. Fails if the graphs cannot be
// compared.
Expected<Enumeration> Interpret(const Graph& before, const Graph& after, const InterpreterLimits& limits = {},
                                const std::set<Obligation>& waived = {});

// Whether two schedules of one path can differ in a read, an output or the final state; empty if the limits
// ended the search.
std::optional<bool> SchedulesDiffer(const Graph& graph, const InterpreterLimits& limits = {});

// Runs `execution` on `after`, and tells how it breaks one of the first five obligations, leaving
// `Counterexample::copy` empty. Throws InternalError if `after` has no such execution, or if it breaks none.
// Empty if `max_steps` ended the search for a matching schedule of `before`.
std::optional<Counterexample> Replay(const Graph& before, const Graph& after, const Execution& execution,
                                     std::uint64_t max_steps = InterpreterLimits().max_steps,
                                     const std::set<Obligation>& waived = {});

// A failure of one of those five under a few likely schedules of one path, if there is one. Takes near linear
// time unless `before` races.
std::optional<Counterexample> TrySchedules(const Graph& before, const Graph& after, const Matching& matching,
                                           std::uint64_t max_steps, const std::set<Obligation>& waived);

}  // namespace copyproof
