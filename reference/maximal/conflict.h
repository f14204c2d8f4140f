// Whether two accesses can tell that a copy is gone.
//
// Think of the copy as still there after the deletion, copying its source onto itself. Both graphs then have
// the same steps, and the second has all the order of the first, so each of its schedules is one of the
// first's. Take any place of a tensor that is read, and the last write before it that reaches that place,
// from the same place of its own, in both graphs. If no write in between reaches it in only one graph, it
// sees that write in both. An operator's write is the same contents in both; a copy's or a write-back's is
// too, by induction, as long as its own read is held to the same test. So it is enough that no such *stray*
// write can come last before a read that matters. A copy that changes nothing is no stray.
//
// The argument names two accesses at a time and no trip count: they run in the same trips of the loops around
// both, or the write runs in an earlier trip of one of them. climb.cc finds what they can then share, through
// parts and through loops that rebind. It holds for racy graphs too.
//
// Each exemption in this folder has an example in which `m` can go. There `x` is input 0, `f` is a fresh
// result, and `{ test }` is a loop's condition that returns slot 0.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/maximal/access.h"
#include "reference/maximal/edges.h"
#include "reference/maximal/liveness.h"
#include "reference/maximal/merger.h"
#include "reference/maximal/restoring.h"
#include "reference/maximal/write_backs.h"

namespace copyproof::maximal {

struct Conflict {
  enum class Kind : std::uint8_t {
    kStrayWrite,    // `first` writes what `second` reads, only once the copy is gone.
    kLostWrite,     // The same, only while the copy is there.
    kOverlap,       // One node has them on two ports, and writes at least one.
    kRepeats,       // `first` writes a tensor that may newly list an element twice.
    kOutputAlias,   // `first` is an output, and `second` another, or a lasting buffer.
    kTooLarge,      // The search gave up.
    kApproximated,  // None was found, but that may rest on an approximation (links.h).
  };

  Kind kind = Kind::kTooLarge;
  Access first;
  Access second;
  bool across_trips = false;
};

// The copy is in no real schedule of the second graph, so we choose its place in each: just before its first
// successor, or just after its last predecessor. The choice matters only where the graph races.
enum class CopyRuns : std::uint8_t { kLate, kEarly };

// What the tests of all copies share.
struct Exemptions {
  Liveness liveness;
  RestoringCopies restoring;
  WriteBacks write_backs;
};

class PairTest {
 public:
  // If `edges` is set, a read that would see a stray write is ordered before it where that can be done.
  PairTest(Analysis& analysis, Exemptions& exemptions, Merger& merger, CopyRuns copy_runs, EdgePlan* edges);

  // Says that each trip of the loop around the copy ends by overwriting the source, or by dropping it.
  void AssumeSourceRenewed() { source_renewed_ = true; }

  std::optional<Conflict> Check(const Access& a, const Access& b);

  // Whether some write could come before a read that shares its buffer on one side of the deletion only, so
  // that the answer rests on what the buffers hold, and not on order alone.
  bool weighed_contents() const { return weighed_contents_; }

 private:
  std::optional<Conflict> CheckOutput(const Access& output, const Access& other);
  bool MayShare(const Access& a, const Access& b);
  bool Overlaps(const Access& write, const Access& other);
  bool CopyOverlaps(const Access& write, const Access& other);
  bool ChangesWinningResult(const Access& read, const Access& write);
  bool ChangesWinningSlot(const Access& read, const Access& write);
  std::optional<Conflict> CheckContents(const Access& write, const Access& read);
  std::optional<Conflict> CheckTrips(const Access& write, const Access& read, NodeId loop);
  bool IsCovered(const Access& write, const Access& read, const BufferPair& pair, NodeId loop);
  bool IsWrittenBack(const Access& write, const Access& read, Side side, NodeId loop);
  bool CopyRunsBetween(const Access& write, const Access& read);
  bool RunsWith(NodeId id, const Access& access) const;
  bool AlwaysRunsBetween(NodeId id, const Access& write, const Access& read, NodeId loop);
  bool Before(Event a, Event b);
  const std::vector<Event>& NeighboursOfCopy();

  Analysis& analysis_;
  const Graph& graph_;
  Order& order_;
  Exemptions& exemptions_;
  Merger& merger_;
  CopyRuns copy_runs_;
  EdgePlan* edges_;
  bool source_renewed_ = false;
  bool weighed_contents_ = false;
  std::optional<std::vector<Event>> neighbours_;
};

}  // namespace copyproof::maximal
