// Cuts the slice of one copy out of a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "verifier/prover/analysis.h"
#include "verifier/prover/slice.h"
#include "verifier/prover/upstream.h"

namespace copyproof::prover {

// Which way the step goes. A deleted copy may be imagined wherever it suits; an inserted one runs where it
// likes.
enum class Direction : std::uint8_t { kDeletion, kInsertion };

class Slicer {
 public:
  Slicer(Analysis& analysis, Upstream& upstream);

  // Empty if the step does more than merge two buffers, which leaves it to tier 2: if it drops a store, moves
  // a placement, or may give an output a new alias. Also if the slice would be too large.
  std::optional<Slice> Cut(NodeId copy, Direction direction);

 private:
  struct Found {
    Access access;
    bool and_later = false;  // Stands for any number of accesses, at its event or after it.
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
    const Side* other;  // If set, whatever follows all of its accesses is summed up as one.
  };

  bool Follows(EventId event, const Walk& walk);
  Side Collect(const std::vector<VertexId>& starts, const Walk& walk);
  std::pair<Side, Side> CollectBoth(NodeId copy);
  std::vector<EventId> FirstSuccessors(NodeId copy);
  Slice Relate(NodeId copy, const Side& source, const Side& destination, Direction direction);

  Analysis& analysis_;
  const Graph& graph_;
  const Flow& flow_;
  Order& order_;
  Upstream& upstream_;
  Marks& seen_;
  Marks& seen_events_;
};

}  // namespace copyproof::prover
