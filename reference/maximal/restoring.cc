#include "reference/maximal/restoring.h"

#include <algorithm>
#include <vector>

namespace copyproof::maximal {

bool RestoringCopies::ChangesNothing(const Access& write, Merger& merger, Side side) {
  constexpr int kMostCopies = 16;
  NodeId snapshot = kNone;
  Port from = write.partner;
  for (int copies = 0; from.connected() && copies <= kMostCopies; ++copies) {
    if (merger.AlwaysShared(write.port, from, side)) {
      return snapshot == kNone || !MayBeWrittenSince(snapshot, write, merger, side);
    }
    const Port origin = merger.Anchor(from, side);
    if (!IsUntouchedCopy(origin, merger, side)) return false;
    snapshot = origin.node;
    from = analysis_.graph.source({origin.node, origin.index});
  }
  return false;
}

// Whether `origin` is a copy into a fresh buffer that nothing else writes.
bool RestoringCopies::IsUntouchedCopy(Port origin, Merger& merger, Side side) {
  Aliases& aliases = analysis_.aliases;
  if (analysis_.graph.role(origin.node) != Role::kCopy || !aliases.IsOrigin(origin)) return false;
  if (IsWrittenBelow(origin)) return false;
  if (side == Side::kBefore) return aliases.LastingOf(origin) == kNone;
  const auto is_origin = [&](Port other) { return other == origin; };
  return merger.LastingAfter(origin) == kNone &&
         !(IsWrittenBelow(merger.result()) && aliases.AnyOrigin(merger.source(), is_origin));
}

// The mark outlives a copy-back that a deletion has done away with, so this looks for the write itself.
bool RestoringCopies::IsWrittenBelow(Port port) {
  if (!analysis_.aliases.written_below(port)) return false;
  walker_.Start({.exposing_only = true});
  return walker_.Down(port, [](const Access& access) { return access.writes(); });
}

bool RestoringCopies::MayBeWrittenSince(NodeId snapshot, const Access& write, Merger& merger, Side side) {
  constexpr int kMostAccesses = 256;
  Order& order = analysis_.order;
  // With a loop around the write alone, anything in that loop could come in between.
  if (order.LoopAround(snapshot) != order.LoopAround(write.event)) return true;
  int accesses = 0;
  const AccessVisitor comes_between = [&](const Access& other) {
    if (++accesses > kMostAccesses) return true;
    if (!other.writes() || other == write || (side == Side::kAfter && other.node == merger.copy()))
      return false;
    if (order.Before(other.event, snapshot) || order.Before(write.event, other.event)) return false;
    return merger.OnSomePath(other, write, kNone, [&](const BufferPair& pair) { return pair.shared(side); });
  };
  // What can share the write's buffer on either side: its own aliases, and those of all that the deletion
  // moves.
  std::vector<Port> lasting_origins;
  walker_.Start({.exposing_only = true});
  for (const Port start : {write.port, merger.source(), merger.result()}) {
    if (walker_.Up(start, comes_between, lasting_origins)) return true;
  }
  const auto is_written_between = [&](Port origin) {
    return comes_between(WriteOf(analysis_.graph, origin));
  };
  return std::ranges::any_of(merger.displaced(), is_written_between) ||
         std::ranges::any_of(lasting_origins, [&](Port origin) {
           return walker_.AtLasting(analysis_.aliases.LastingOf(origin), comes_between);
         });
}

}  // namespace copyproof::maximal
