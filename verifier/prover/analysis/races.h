// Races that a graph has already.
//
// A proof about a cone finds, for each schedule of the second graph, a match that may move steps. That
// carries over to the whole graph in two cases. If the cone does not race, all its schedules agree, so the
// match can be the one that moves nothing. And if nothing outside the cone races, moving steps changes
// nothing there.
//
// Where both race, it does not. A match that delays a reader of the cone may delay, along an edge, a writer
// outside it, and so change who wins that other race.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "verifier/prover/analysis/analysis.h"

namespace copyproof::prover {

// Two accesses to a group of aliases, the first a write, that no edge orders and no branch keeps apart.
struct UnorderedPair {
  Access write;
  Access other;
};
std::optional<UnorderedPair> FindUnorderedPair(Analysis& analysis, const std::vector<VertexId>& group,
                                               const std::function<bool(const Access&)>& counts = {});

// One vertex of each group of aliases that may race, among the groups of `vertices`, or all groups. Errs on
// the side of racing, and counts what is beyond the model as racing.
std::vector<VertexId> MayRace(Analysis& analysis, const std::set<VertexId>& vertices);
std::vector<VertexId> MayRace(Analysis& analysis);

// A match can disturb only a race that lies between two steps of its cone. Give each group the span of the
// ranks of its accesses, widened to the loops around them. To upset a race, a chain of edges and racing pairs
// must lead from a step of the cone to one that the match puts earlier. Edges raise the rank, and a pair
// stays within its group's span. So if no racing span meets the cone's, such a chain rises above the cone and
// never comes back:
//
//   m = TensorMove(f); a = Update(inout f); r = Relu(m)                    # The cone, which races.
//   g = Neg(r) after a; b = Update(inout g); c = Relu(g)                   # A race that it cannot reach
//   past.
class RaceSpans {
 public:
  explicit RaceSpans(Analysis& analysis);

  // One vertex of each group that may race, is not in the cone, and whose span meets the cone's.
  std::vector<VertexId> Meeting(const std::set<VertexId>& cone) const;

 private:
  struct Span {
    std::uint32_t low = kNone;
    std::uint32_t high = 0;
  };
  void Widen(Span& span, VertexId id) const;

  Analysis& analysis_;
  std::vector<std::pair<VertexId, Span>> groups_;
};

}  // namespace copyproof::prover
