// Whether two accesses can tell that a copy is gone.
//
// Think of the copy as still there after the deletion, copying its buffer onto itself. Both graphs then have
// the same steps, and the second has all the order of the first, so each of its schedules is one of the
// first's. Take any read, and the last write before it that is to its buffer in both graphs. If no write in
// between is to its buffer in only one graph, it sees that write in both. An operator's write is the same
// contents in both; a copy's is too, by induction, as long as its own read is held to the same test. So it is
// enough that no such *stray* write can come last before a read that matters. A copy onto itself is no stray.
//
// The argument names two accesses at a time and no trip count: they run in the same trips of the loops around
// both, or the write runs in an earlier trip of one of them. It holds for racy graphs too.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/maximal/access.h"
#include "reference/maximal/edges.h"
#include "reference/maximal/liveness.h"
#include "reference/maximal/merger.h"

namespace copyproof::maximal {

struct Conflict {
  enum class Kind : std::uint8_t {
    kStrayWrite,   // `first` writes what `second` reads, only once the copy is gone.
    kLostWrite,    // The same, only while the copy is there.
    kOverlap,      // One node has them on two ports, and writes at least one.
    kOutputAlias,  // `first` is an output, and `second` another, or a lasting buffer.
    kTooLarge,     // The search gave up.
  };

  Kind kind = Kind::kTooLarge;
  Access first;
  Access second;
  bool across_trips = false;
};

class PairTest {
 public:
  // If `edges` is set, a read that would see a stray write is ordered before it where that can be done.
  PairTest(Analysis& analysis, Liveness& liveness, Merger& merger, EdgePlan* edges);

  // Says that each trip of the loop around the copy ends by overwriting the source, or by dropping it.
  void AssumeSourceRenewed() { source_renewed_ = true; }

  std::optional<Conflict> Check(const Access& a, const Access& b);

 private:
  std::optional<Conflict> CheckOutput(const Access& output, const Access& other);
  bool Overlaps(const Access& write, const Access& other);
  bool ChangesWinningSlot(const Access& read, const Access& write);
  std::optional<Conflict> CheckContents(const Access& write, const Access& read);
  std::optional<Conflict> CheckTrips(const Access& write, const Access& read, NodeId loop);
  bool CopiesOntoItself(const Access& write, const Meeting& meeting);
  bool IsCovered(const Access& write, const Access& read, const Lineage& lineage, NodeId loop);
  bool CopyCanRunBetween(const Access& write, const Access& read);
  bool AlwaysRunsBetween(NodeId id, const Access& write, const Access& read, NodeId loop);

  Analysis& analysis_;
  const Graph& graph_;
  Order& order_;
  Liveness& liveness_;
  Merger& merger_;
  EdgePlan* edges_;
  bool source_renewed_ = false;
  std::vector<Event> successors_;  // Of the copy, once asked for.
};

}  // namespace copyproof::maximal
