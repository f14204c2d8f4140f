// Settles the races that a copy's buffers have already, by ordering each reader before the writer.
//
//   old = ReduceSum(cache)
//   m = TensorMove(cache)   # Placed in `cache` by a pair, so it protects nothing.
//   w = Scatter(inout m)    # Gets an edge from `old`.
//
// An edge only takes schedules away from the second graph, so a deletion that is safe without it stays safe.
#pragma once

#include <optional>
#include <vector>

#include "reference/maximal/access.h"
#include "reference/maximal/edges.h"
#include "reference/maximal/merger.h"

namespace copyproof::maximal {

struct Race {
  Access read;
  Access write;
};

class Races {
 public:
  explicit Races(Analysis& analysis) : analysis_(analysis), order_(analysis.order), walker_(analysis) {}

  // Adds to the plan the edges that close no cycle, and gives the first race that they settle. Two writers
  // stay as they are: nothing says which was meant to run first.
  std::optional<Race> OrderReadersFirst(NodeId copy, EdgePlan& plan);

 private:
  std::vector<Access> NearestAccesses(Merger& merger);
  bool Unordered(Event a, Event b) { return !order_.NotAfter(a, b) && !order_.Before(b, a); }
  bool RacesAlready(const Race& race, Merger& merger);

  Analysis& analysis_;
  Order& order_;
  AccessWalker walker_;
};

}  // namespace copyproof::maximal
