// Finds the accesses to a lasting buffer without looking at every result that is stored into it.
//
// Each store is an origin of its own, so no frontier leads from one to the next. Mostly they run one after
// another, and only those between a copy's start and the last access to its destination can conflict with it.
// For `m`, that leaves out `a` and `c`:
//   a = Neg(x) into s; b = Abs(x) into s after a; m = TensorMove(b); r = Neg(m); c = Abs(r) into s
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "reference/maximal/access.h"

namespace copyproof::maximal {

// The time in which an access to a copy's source can matter.
struct Window {
  NodeId start = kNone;  // If set, nothing matters that runs before this node.
  // If set and true of a store, neither it nor what lies below it matters. It must be true of later ones too.
  std::function<bool(NodeId)> is_past_end;
};

class Stores {
 public:
  explicit Stores(Analysis& analysis) : analysis_(analysis), walker_(analysis) {}

  // `walker.AtLasting`, but it may leave out what lies outside the window.
  bool AnyAccess(LastingId lasting, const Window& window, AccessWalker& walker, const AccessVisitor& visit);

  void BeforeDeletion(NodeId copy);
  // For a deletion that moves a store or a placement.
  void ForgetAll();

 private:
  // All numbers are places in `origins`.
  struct Timeline {
    std::vector<Port> origins;
    std::vector<std::size_t> unwritten;  // The variable's or the input's own nodes, which have no time.
    std::vector<std::size_t> chain_end;  // From each store up to there, one store runs after another.
    // Stores by which every access below the stores before them is over. So each runs after the one before.
    std::vector<std::size_t> fences;
    std::size_t searched_in_vain = 0;  // So many origins after the last fence hold no further one.
  };

  Timeline& TimelineOf(LastingId lasting);
  void AddFences(LastingId lasting, Timeline& timeline, std::uint32_t highest_rank);
  std::size_t LastFenceBefore(const Timeline& timeline, NodeId node);

  Analysis& analysis_;
  AccessWalker walker_;
  std::unordered_map<LastingId, Timeline> timelines_;
  // The rank of each fence, its buffer, and the number of fences before it.
  std::priority_queue<std::tuple<std::uint32_t, LastingId, std::size_t>> by_rank_;
};

}  // namespace copyproof::maximal
