// What deleting one copy does to the buffers, and which ports then hold the same one.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "reference/maximal/access.h"

namespace copyproof::maximal {

enum class Side : std::uint8_t { kBefore, kAfter };  // Of the deletion.

// kChanged lets a search pass over paths on which the deletion changes nothing.
enum class Paths : std::uint8_t { kAll, kChanged };

// The buffer of an access on one path.
struct PathBuffer {
  Port origin;           // Once the copy is gone. Unconnected for a final state.
  bool through = false;  // It comes through the copy, which is its origin until then.
  bool rebound = false;  // On its way from that origin it was in a slot of a loop that rebinds.
  LastingId lasting_before = kNone;
  LastingId lasting_after = kNone;
};

// The buffers of two accesses on one path.
struct BufferPair {
  PathBuffer first;
  PathBuffer second;
  bool one_buffer_before = false;
  bool one_buffer_after = false;
  bool shared_before = false;  // They may list a common element.
  bool shared_after = false;
  bool same_list_after = false;
  bool rearranged = false;  // They share on both sides, but perhaps not at the same places.
  // For a second buffer that is `rebound`: its origin writes it after the first access.
  bool second_made_later = false;

  bool changes() const { return shared_before != shared_after || rearranged; }
  bool shared(Side side) const { return side == Side::kBefore ? shared_before : shared_after; }
};

class Merger {
 public:
  using Test = std::function<bool(const BufferPair&)>;

  Merger(Analysis& analysis, NodeId copy);

  NodeId copy() const { return copy_; }
  Port source() const { return source_; }
  Port result() const { return {copy_, 0}; }
  LastingId lasting() const { return lasting_; }  // Of the destination, until the copy goes.

  // The source's origins that the deletion places in a paired input, or takes out of one.
  const std::vector<Port>& displaced() const { return displaced_; }
  // Whether it does more than put a fresh destination into the source's buffer.
  bool MovesLasting() const { return lasting_ != kNone || !displaced_.empty(); }
  LastingId LastingAfter(Port origin) const;
  Port Anchor(Port port, Side side);
  // The one lasting buffer of all the origins that `port` can have once the copy is gone. Else kNone.
  LastingId SoleLastingAfter(Port port);
  // Whether the two are the same list on every path.
  bool AlwaysShared(Port a, Port b, Side side);
  // Whether `outer` lists all that `inner` does on every path; if `loop` is set, in any two of its trips.
  bool AlwaysContains(Port outer, Port inner, Side side, NodeId loop);
  bool NearParts() const { return analysis_.graph.size(source_).near_parts; }
  bool NearRebinding() const;
  // The first part, or loop that rebinds, that the source can come through and `is_wanted`. Else kNone.
  NodeId FindAboveSource(const std::function<bool(NodeId)>& is_wanted);

  // Whether `test` is true on some path on which both accesses run and share a buffer, before the deletion or
  // after it. If `loop` is set, `second` runs in a later trip of that loop, which is around both; otherwise
  // in the same trips of all such loops. It also says yes if the paths are too many to try.
  bool OnSomePath(const Access& first, const Access& second, NodeId loop, const Test& test,
                  Paths paths = Paths::kAll);
  // Whether they can share an element on one side of the deletion only.
  bool SharingChanges(const Access& first, const Access& second, NodeId loop = kNone);

 private:
  // A tensor, as views of the nearest anchor above it that is no part.
  struct Span {
    Port base;
    std::vector<NodeId> views;
  };

  Span SpanOf(Port port, Side side);
  bool AreOneList(Port base, Port other_base, Side side, NodeId loop);
  std::size_t CommonViews(const Span& a, const Span& b, NodeId loop) const;

  Analysis& analysis_;
  Aliases& aliases_;
  NodeId copy_;
  Port source_;
  LastingId lasting_;
  std::vector<Port> displaced_;  // Sorted.
};

}  // namespace copyproof::maximal
