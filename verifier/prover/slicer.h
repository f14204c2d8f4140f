// Cuts the slice of one copy out of a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "verifier/prover/analysis.h"
#include "verifier/prover/slice.h"
#include "verifier/prover/upstream.h"
#include "verifier/prover/write_chains.h"

namespace copyproof::prover {

// Which way the step goes. A deleted copy may be imagined wherever it suits; an inserted one runs where it
// likes.
enum class Direction : std::uint8_t { kDeletion, kInsertion };

class Slicer {
 public:
  explicit Slicer(Analysis& analysis);

  // Empty if the step does more than merge two buffers, which leaves it to tier 2: if it drops a store, moves
  // a placement, or may give an output a new alias. Also if the slice would be too large.
  std::optional<Slice> Cut(NodeId copy, Direction direction);
  // The same, with edges in the order that will be taken out again.
  std::optional<Slice> CutOnTrial(NodeId copy);

  // Takes the copy as deleted from now on.
  void Merge(NodeId copy);

 private:
  struct Found {
    Access access;
    bool and_later = false;   // Stands for any number of accesses, at its event or after it.
    bool any_branch = false;  // Those may lie outside its branch.
  };
  struct Side {
    std::vector<Found> found;
    bool output = false;
    bool complete = true;
  };
  struct Walk {
    NodeId copy;
    bool writes_only;
    std::size_t limit;
    const Side* other;   // If set, whatever follows all of its accesses is summed up as one.
    NodeId rejoined_by;  // A While that makes the source equal the destination again, or kNone.
  };

  NodeId RejoiningLoop(NodeId copy) const;
  bool IsPastRejoining(EventId event, const Walk& walk);
  bool Follows(EventId event, const Walk& walk);
  bool CollectChain(VertexId hub, const Walk& walk, Side& side);
  Side Collect(const std::vector<VertexId>& starts, const Walk& walk);
  std::pair<Side, Side> CollectBoth(NodeId copy, NodeId rejoined_by);
  std::vector<EventId> FirstSuccessors(NodeId copy);
  Slice Relate(NodeId copy, const Side& source, const Side& destination, Direction direction);

  Analysis& analysis_;
  const Graph& graph_;
  const Flow& flow_;
  Order& order_;
  Upstream upstream_;
  WriteChains chains_;
  Marks& seen_;
  Marks& seen_events_;
};

}  // namespace copyproof::prover
