#include "reference/maximal/conflict.h"

#include <algorithm>
#include <array>

namespace copyproof::maximal {
namespace {

using Kind = Access::Kind;

bool IsRead(const Access& access) { return !access.writes() && access.kind != Kind::kHold; }

bool IsNew(const BufferPair& pair) { return pair.shared_after && pair.changes(); }

bool IsNewAndShifted(const BufferPair& pair) { return IsNew(pair) && !pair.same_list_after; }

}  // namespace

PairTest::PairTest(Analysis& analysis, Exemptions& exemptions, Merger& merger, CopyRuns copy_runs,
                   EdgePlan* edges)
    : analysis_(analysis),
      graph_(analysis.graph),
      order_(analysis.order),
      exemptions_(exemptions),
      merger_(merger),
      copy_runs_(copy_runs),
      edges_(edges) {}

std::optional<Conflict> PairTest::Check(const Access& a, const Access& b) {
  if (a.event == order_.Last() && b.event == order_.Last()) {
    return a.kind == Kind::kOutput ? CheckOutput(a, b) : CheckOutput(b, a);
  }
  if (!a.writes() && !b.writes()) return std::nullopt;
  const Access& write = a.writes() ? a : b;
  const Access& other = a.writes() ? b : a;
  if (a == b) {
    const bool repeats = merger_.NearParts() && merger_.SharingChanges(a, a);
    return repeats ? std::optional(Conflict{Conflict::Kind::kRepeats, a, a}) : std::nullopt;
  }
  if (a.event == b.event && Overlaps(write, other)) return Conflict{Conflict::Kind::kOverlap, write, other};
  return IsRead(other) ? CheckContents(write, other) : std::nullopt;
}

// An output may become its paired input, or a donated one that is in no pair. Two that newly share it
// conflict with each other.
//   option ge.exec.inputReuseMemIndexes "0"
//   m = TensorMove(x); return m
std::optional<Conflict> PairTest::CheckOutput(const Access& output, const Access& other) {
  if (output.kind != Kind::kOutput || output == other) return std::nullopt;
  const bool allowed =
      other.kind == Kind::kFinal && (analysis_.flow.paired_with(output.index) == other.index ||
                                     graph_.lasting_buffers()[other.index].donated);
  const auto newly_one = [](const BufferPair& pair) {
    return pair.one_buffer_after && !pair.one_buffer_before;
  };
  if (allowed || !merger_.OnSomePath(output, other, kNone, newly_one, Paths::kChanged)) return std::nullopt;
  return Conflict{Conflict::Kind::kOutputAlias, output, other};
}

bool PairTest::MayShare(const Access& a, const Access& b) {
  return merger_.OnSomePath(a, b, kNone,
                            [](const BufferPair& pair) { return pair.shared_before || pair.shared_after; });
}

bool PairTest::Overlaps(const Access& write, const Access& other) {
  const Role role = graph_.role(write.node);
  if (IsCopy(role)) return CopyOverlaps(write, other);
  if (role == Role::kLoop) {
    if (other.kind == Kind::kCopyRead) return other.index == write.index && ChangesWinningSlot(other, write);
    // Slots may share a buffer if neither is then copied into:
    //   m = TensorMove(f); l = While(f, m) { test } { b = Data(1); return b, b }
    const auto copies = [&](const Access& slot) {
      return slot.writes() &&
             !(slot.partner.connected() && merger_.AlwaysShared(slot.port, slot.partner, Side::kAfter));
    };
    if (!other.writes() && !copies(write)) return false;
  } else if ((write.kind == Kind::kWrite) != (other.kind == Kind::kWrite)) {
    // An elementwise result may lie on an operand that is the same list:
    //   m = TensorMove(f); a = Add(inout m, f)
    const Access& operand = write.kind == Kind::kWrite ? other : write;
    if (graph_.admits_result({operand.node, operand.index}))
      return merger_.NearParts() && merger_.OnSomePath(write, other, kNone, IsNewAndShifted);
  }
  return merger_.OnSomePath(write, other, kNone, IsNew);
}

// A copy may come to lie on its own source, if they are the same list. It then does nothing, unless it
// converts:
//   m = TensorMove(x); back = Assign(inout x, m)
bool PairTest::CopyOverlaps(const Access& write, const Access& other) {
  if (other.writes()) return merger_.SharingChanges(write, other);
  if (graph_.converts(write.node) && merger_.OnSomePath(write, other, kNone, IsNew)) return true;
  if (merger_.NearParts() && merger_.OnSomePath(write, other, kNone, IsNewAndShifted)) return true;
  return other.index == write.index && ChangesWinningResult(other, write);
}

// Where slots share a buffer, the highest one that is copied wins. A copy-back that becomes a copy onto
// itself drops out of that contest, and one that stops being so joins it. Here slot 1 wins either way:
//   l = While(f, f) { test } { a = Data(0); m = TensorMove(a); n = Neg(a); return m, n }
bool PairTest::ChangesWinningSlot(const Access& read, const Access& write) {
  if (!merger_.SharingChanges(read, write)) return false;
  const bool joins =
      merger_.OnSomePath(read, write, kNone, [](const BufferPair& pair) { return !pair.same_list_after; });
  if (joins && merger_.NearParts()) return true;  // The slot may list an element twice.
  for (std::uint32_t k = 0; k < graph_.operand_count(write.node); ++k) {
    const Access slot{Kind::kHold, write.event, write.node, k, graph_.source({write.node, k})};
    if (k == write.index || !slot.port.connected() || !MayShare(write, slot)) continue;
    if (joins) return true;
    const Use returned = analysis_.aliases.CopiedBack({write.node, k});
    if (returned.node == kNone) continue;
    const Access rival{Kind::kCopyRead, write.event, write.node, k, graph_.source(returned)};
    if (!rival.port.connected()) return true;
    const bool wins_anyway = k > write.index && !MayShare(rival, slot);
    const bool same_contents =
        merger_.AlwaysShared(rival.port, read.port, Side::kBefore) &&
        (!merger_.NearParts() || merger_.AlwaysShared(slot.port, write.port, Side::kBefore));
    if (!wins_anyway && !same_contents) return true;
  }
  return false;
}

// The same contest, between the results of a copy of several tensors.
bool PairTest::ChangesWinningResult(const Access& read, const Access& write) {
  for (std::uint32_t k = 0; k < graph_.result_count(write.node); ++k) {
    if (k != write.index && MayShare(write, WriteOf(graph_, {write.node, k}))) {
      return merger_.SharingChanges(read, write);
    }
  }
  return false;
}

std::optional<Conflict> PairTest::CheckContents(const Access& write, const Access& read) {
  const NodeId own_loop = order_.LoopAround(merger_.copy());
  for (NodeId loop = order_.LoopAround(write.event); loop != kNone; loop = order_.LoopAround(loop)) {
    if (!order_.InWrapper(read.event, loop)) continue;
    if (source_renewed_ && order_.InWrapper(merger_.copy(), loop)) break;
    if (auto conflict = CheckTrips(write, read, loop)) return conflict;
  }
  // The read runs first:
  //   r = Neg(f); m = TensorMove(f); w = Scale(inout m) after r
  if (read.event == write.event || Before(read.event, write.event)) return std::nullopt;
  if (source_renewed_ && order_.Before(order_.ExitOf(own_loop), read.event)) return std::nullopt;
  std::optional<Conflict> conflict = CheckTrips(write, read, kNone);
  if (conflict && edges_ != nullptr && edges_->OrderBefore(read, write)) return std::nullopt;
  return conflict;
}

// Whether `write` can be a stray for `read`: in an earlier trip of `loop`, or in the same trips if kNone.
std::optional<Conflict> PairTest::CheckTrips(const Access& write, const Access& read, NodeId loop) {
  bool lost = false;
  const bool stray = merger_.OnSomePath(write, read, loop, [&](const BufferPair& pair) {
    // They list no common element:
    //   lo = Slice(f) at 0 strides [1] -> float[4]; hi = Slice(f) at 4 strides [1] -> float[4]
    //   m = TensorMove(lo); w = Scale(inout m); r = Neg(hi) after w
    if (!pair.changes()) return false;
    weighed_contents_ = true;
    if (IsCovered(write, read, pair, loop)) return false;
    lost = !pair.shared_after;
    return std::ranges::any_of(std::array{Side::kBefore, Side::kAfter}, [&](Side side) {
      return pair.shared(side) && !exemptions_.restoring.ChangesNothing(write, merger_, side) &&
             !IsWrittenBack(write, read, side, loop);
    });
  });
  if (!stray || !exemptions_.liveness.Matters(read)) return std::nullopt;
  return Conflict{lost ? Conflict::Kind::kLostWrite : Conflict::Kind::kStrayWrite, write, read,
                  loop != kNone};
}

// Whether something that writes the read's buffer in both graphs always comes after the write and before the
// read. That is the origin of the buffer, as at `CopyRunsBetween`, or another result in the same lasting
// buffer, as `t` is for the final state of `s`:
//   s = Variable(); m = TensorMove(f) into s; t = Neg(x) into s after m
bool PairTest::IsCovered(const Access& write, const Access& read, const BufferPair& pair, NodeId loop) {
  const PathBuffer& buffer = pair.second;
  if (buffer.rebound) {
    // The origin ran in some earlier trip. `t` sees `w` of the trip before, and the copy hides all earlier
    // ones:
    //   l = While(f) rebinds { c = Data(0); t = Neg(c); return t } { d = Data(0); m = TensorMove(d); w =
    //   Scale(inout m); return w }
    if (pair.second_made_later) return true;
  } else if (buffer.through) {
    if (loop == kNone ? CopyRunsBetween(write, read) : order_.InWrapper(merger_.copy(), loop)) return true;
  } else if (buffer.origin.connected() && IsWritten(graph_, buffer.origin)) {
    const NodeId origin = buffer.origin.node;
    if (loop == kNone ? order_.Before(write.event, origin) : order_.InWrapper(origin, loop)) return true;
  }
  if (buffer.lasting_before == kNone || buffer.lasting_after == kNone) return false;
  // A stored copy of a part lists all of its variable only while it is there.
  if (merger_.lasting() != kNone && merger_.NearParts()) return false;
  constexpr std::size_t kMostOrigins = 32;
  const std::span<const Port> origins = analysis_.aliases.origins_in(buffer.lasting_before);
  return std::ranges::any_of(origins.last(std::min(origins.size(), kMostOrigins)), [&](Port other) {
    return analysis_.aliases.LiesIn(other, buffer.lasting_before) && IsWritten(graph_, other) &&
           AlwaysRunsBetween(other.node, write, read, loop) &&
           merger_.SoleLastingAfter(other) == buffer.lasting_after;
  });
}

// Whether a write-back always comes in between, covers all that the two share on that side, and reaches the
// same places of the read in both graphs. It counts as a write even where it now copies onto itself:
//   m = TensorMove(x); w = Scale(inout m); back = Assign(inout x, w); r = Neg(x) after back
bool PairTest::IsWrittenBack(const Access& write, const Access& read, Side side, NodeId loop) {
  return exemptions_.write_backs.AnyNear(write, read, [&](const Access& back) {
    // Each argument is the loop in whose trips the write-back and that access differ, or kNone.
    const auto hides = [&](NodeId from_write, NodeId from_read) {
      return (merger_.AlwaysContains(back.port, write.port, side, from_write) ||
              merger_.AlwaysContains(back.port, read.port, side, from_read)) &&
             !merger_.SharingChanges(back, read, from_read);
    };
    if (loop == kNone) return AlwaysRunsBetween(back.node, write, read, kNone) && hides(kNone, kNone);
    if (!order_.InWrapper(back.node, loop)) return false;
    return (RunsWith(back.node, write) && Before(write.event, back.node) && hides(kNone, loop)) ||
           (RunsWith(back.node, read) && Before(back.node, read.event) && hides(loop, kNone));
  });
}

// For a read of the destination. If the copy runs late, a write comes between the two only if it can follow a
// successor that itself runs before the read. `w` races with the copy, and `r` is its only successor:
//   m = TensorMove(f); w = Scale(inout f); r = Neg(m)
bool PairTest::CopyRunsBetween(const Access& write, const Access& read) {
  if (order_.Before(write.event, merger_.copy())) return true;
  return copy_runs_ == CopyRuns::kLate && std::ranges::all_of(NeighboursOfCopy(), [&](Event successor) {
           return order_.NotAfter(read.event, successor) || order_.Before(write.event, successor);
         });
}

// Whether the node runs whenever the access does, in the same trips.
bool PairTest::RunsWith(NodeId id, const Access& access) const {
  return order_.InBody(access.event, order_.BarrierOf(graph_.body_of(id)));
}

bool PairTest::AlwaysRunsBetween(NodeId id, const Access& write, const Access& read, NodeId loop) {
  const bool with_write = RunsWith(id, write);
  const bool with_read = RunsWith(id, read);
  if (loop == kNone) {
    return (with_write || with_read) && Before(write.event, id) && Before(id, read.event);
  }
  return order_.InWrapper(id, loop) &&
         ((with_write && Before(write.event, id)) || (with_read && Before(id, read.event)));
}

// `Order::Before`, with the copy in the place that we chose for it.
bool PairTest::Before(Event a, Event b) {
  if (order_.Before(a, b)) return true;
  const bool late = copy_runs_ == CopyRuns::kLate;
  if (a == b || (late ? b : a) != merger_.copy()) return false;
  return std::ranges::all_of(NeighboursOfCopy(), [&](Event neighbour) {
    return late ? order_.Before(a, neighbour) : order_.Before(neighbour, b);
  });
}

const std::vector<Event>& PairTest::NeighboursOfCopy() {
  if (!neighbours_) {
    neighbours_ = copy_runs_ == CopyRuns::kLate ? order_.FirstSuccessors(merger_.copy())
                                                : order_.LastPredecessors(merger_.copy());
  }
  return *neighbours_;
}

}  // namespace copyproof::maximal
