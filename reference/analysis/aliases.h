// Where each port's buffer comes from, and what can happen to it further down. All of it follows deletions.
//
// A buffer starts at an *origin*: a port that no operand feeds. It is handed down from there along any path
// of the flow. An origin is
// fresh, or *lies in* a lasting buffer: an input, variable or constant that it stands for, is stored into, or
// is placed in by a pair. A use is *exposing* if a write or a root output lies at or below it.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"
#include "reference/analysis/flow.h"

namespace copyproof::analysis {

class Aliases {
 public:
  Aliases(const Graph& graph, const BufferFlow& flow);

  // The nearest port at or above `port` that is an origin, a part, a result of If or Case, or a slot that is
  // rebound. Two ports with one anchor are the same list on every path, within one trip. `port` may be the
  // result of a deleted copy.
  Port Anchor(Port port);
  bool IsOrigin(Port anchor) const { return flow_.feeds(anchor).empty(); }

  // Visits the origins that `port` can have, until `visit` returns true; says whether it did. Passes over
  // the anchors of which `skip` is true, and what lies above them. An unconnected feed is a buffer with no
  // origin to visit, so it ends the walk with true.
  template <typename Visit, typename Skip>
  bool AnyOrigin(Port port, Visit visit, Skip skip);
  template <typename Visit>
  bool AnyOrigin(Port port, Visit visit) {
    return AnyOrigin(port, visit, [](Port) { return false; });
  }

  // The lasting buffer that an origin lies in. kNone: a fresh buffer.
  LastingId LastingOf(Port origin) const { return LastingIfFirstOutput(origin, first_output(origin)); }
  LastingId LastingIfFirstOutput(Port origin, std::uint32_t output) const;
  // The one lasting buffer of all of the port's origins. Else, or if that is not known, kNone.
  LastingId SoleLasting(Port port);
  // The origins that lie in `lasting`, among others that have left it or the graph: ask `LiesIn`.
  const std::vector<Port>& origins_in(LastingId lasting) const { return origins_in_[lasting]; }
  bool LiesIn(Port origin, LastingId lasting) const {
    return graph_.contains(origin.node) && LastingOf(origin) == lasting;
  }
  // Whether the caller looks at the lasting buffer's contents after the run.
  bool KeepsState(LastingId lasting) const { return graph_.lasting_buffers()[lasting].is_state(); }

  // The lowest root output that the port's buffer can be handed down to, or kNone.
  std::uint32_t first_output(Port port) const { return ports_[graph_.port_number(port)].first_output; }
  bool several_outputs(Port port) const { return ports_[graph_.port_number(port)].several_outputs; }
  // Whether anything at or below the port's uses may write its buffer.
  bool written_below(Port port) const { return ports_[graph_.port_number(port)].written_below; }
  // Some may be gone from the graph.
  std::span<const Use> exposing_uses(Port port) const { return ports_[graph_.port_number(port)].exposing; }

  // What a loop's body returns for a slot. Its node is kNone if that is the slot's own list on every path,
  // or if the loop rebinds.
  Use CopiedBack(Use slot);

  // Call it before the graph is edited.
  void FollowDeletion(NodeId copy);

 private:
  struct PortLinks {
    Port above;  // On the way to its anchor; the port itself if it is one.
    std::uint32_t first_output = kNone;
    bool several_outputs = false;
    bool written_below = false;
    std::vector<Use> exposing;
  };

  PortLinks& links(Port port) { return ports_[graph_.port_number(port)]; }
  bool MayWrite(Use use);
  void Expose(Use use, bool written);
  void ReachOutputs(Port port, std::uint32_t first, bool with_others);

  const Graph& graph_;
  const BufferFlow& flow_;
  std::vector<PortLinks> ports_;
  std::vector<bool> exposing_;  // By use.
  std::vector<std::vector<Port>> origins_in_;
  std::unordered_map<std::uint32_t, std::uint32_t> sole_lasting_;  // By anchor.
  std::vector<Use> open_uses_;  // Of `Expose`, to spare an allocation a call.
};

template <typename Visit, typename Skip>
bool Aliases::AnyOrigin(Port port, Visit visit, Skip skip) {
  const Port start = Anchor(port);
  if (IsOrigin(start)) return !skip(start) && visit(start);
  std::unordered_set<std::uint32_t> seen;
  for (std::vector<Port> open = {start}; !open.empty();) {
    const Port anchor = open.back();
    open.pop_back();
    if (!seen.insert(graph_.port_number(anchor)).second || skip(anchor)) continue;
    if (IsOrigin(anchor) && visit(anchor)) return true;
    for (const Use feed : flow_.feeds(anchor)) {
      const Port source = graph_.source(feed);
      if (!source.connected()) return true;
      open.push_back(Anchor(source));
    }
  }
  return false;
}

}  // namespace copyproof::analysis
