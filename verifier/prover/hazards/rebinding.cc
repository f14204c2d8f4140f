// A copy in a loop runs many times. Delete its runs one at a time, the earliest first: each is then a
// deletion in a graph where the earlier runs are views and the later ones still copy. So take one run, and
// its trip.
//
// The destination goes down the flow. Where that passes from a body's end to its Data, what follows is in a
// *later trip*. The source's other holders are found from each of its origins. Where the source comes in
// through a slot, the accesses of earlier trips are over, and only the slots that can hold the same buffer as
// the trip begins matter. Here `d` and `e` never do, so `w` reaches no buffer that `r` reads:
//
//   l = While(f, g) rebinds { } { d = Data(0); e = Data(1); m = TensorMove(d)
//                                 w = Update(inout m); r = Relu(e); return e, w after r }
//
// A lasting buffer can be named anew in any trip, so each access to one counts in this trip and in a later
// one of each loop. Here `d` is `v` from the second trip on, though `v` reaches it only through the body's
// end:
//
//   l = While(f) rebinds { } { d = Data(0); v = Variable(); m = TensorMove(v); w = Add(m, inout d); return v
//   }
#include "verifier/prover/hazards/rebinding.h"

#include <algorithm>
#include <set>

namespace copyproof::prover {
namespace {

using Vertices = std::set<VertexId>;
using SlotPairs = std::set<std::pair<std::uint32_t, std::uint32_t>>;

class ReboundFinder {
 public:
  ReboundFinder(Analysis& analysis, NodeId copy)
      : analysis_(analysis), graph_(analysis.graph), flow_(analysis.flow), copy_(copy) {
    for (NodeId loop = graph_.wrapper_of(copy); loop != kNone; loop = graph_.wrapper_of(loop)) {
      if (graph_.rebinds(loop)) around_.push_back(loop);
      if (graph_.role(loop) == Role::kLoop && !graph_.rebinds(loop) && copying_loop_ == kNone)
        copying_loop_ = loop;
    }
  }

  ReboundAccesses Run() && {
    Down({{flow_.of(Port{copy_, 0}), kNone}}, Entry::kAny, found_.accesses.destination);
    std::vector<Holder> holders;
    std::vector<Holder> lasting;
    std::vector<VertexId> starts = {flow_.of(Use{copy_, 0})};
    for (std::size_t depth = 0; depth <= around_.size(); ++depth) {
      const NodeId loop = depth < around_.size() ? around_[depth] : kNone;
      std::set<std::uint32_t> slots;
      for (const VertexId id : Up(starts, loop, slots)) {
        if (depth == 0 || !Inside(BodyOf(id), around_[depth - 1])) holders.push_back({id, kNone});
      }
      if (loop != kNone) starts = AddSlotHolders(loop, slots, holders);
    }
    std::set<std::uint32_t> unused;
    for (const VertexId id : Up({flow_.of(Use{copy_, 0})}, kNone, unused)) {
      const Flow::Vertex& vertex = flow_.vertex(id);
      found_.state = found_.state || vertex.kind == Flow::Kind::kState;
      found_.paired = found_.paired || vertex.kind == Flow::Kind::kPaired;
      found_.outlives = found_.outlives || (copying_loop_ != kNone && !Inside(BodyOf(id), copying_loop_));
      if (vertex.is_lasting()) lasting.push_back({id, kNone});
    }
    Down(holders, Entry::kNotIntoOwnLoops, found_.accesses.source);
    Down(lasting, Entry::kInAnyTrip, found_.accesses.source);
    return std::move(found_);
  }

 private:
  struct Holder {
    VertexId vertex;
    NodeId later_trip;  // The loop around the copy in a later trip of which it holds the buffer, or kNone.
    auto operator<=>(const Holder&) const = default;
  };
  enum class Entry : std::uint8_t { kAny, kNotIntoOwnLoops, kInAnyTrip };

  bool Inside(BodyId body, NodeId loop) const {
    return std::ranges::any_of(
        graph_.bodies(loop), [&](BodyId own) { return analysis_.nesting.CommonAncestor(own, body) == own; });
  }
  BodyId BodyOf(VertexId id) const {
    return flow_.vertex(id).is_lasting() ? kRoot : graph_.body_of(flow_.vertex(id).port.node);
  }

  // The loop whose slot the vertex is, if that is around the copy and rebinds. Else kNone.
  NodeId OwnLoopOf(VertexId id) const {
    const Flow::Vertex& vertex = flow_.vertex(id);
    if (vertex.kind != Flow::Kind::kResult || graph_.role(vertex.port.node) != Role::kParameter) return kNone;
    const NodeId loop = graph_.wrapper_of(vertex.port.node);
    return std::ranges::count(around_, loop) > 0 ? loop : kNone;
  }

  // All that the vertices can be, with the copy taken for a view. It stops at `loop`'s Data, and lists those
  // slots.
  Vertices Up(std::vector<VertexId> pending, NodeId loop, std::set<std::uint32_t>& slots) const {
    Vertices seen;
    while (!pending.empty()) {
      const VertexId id = pending.back();
      pending.pop_back();
      if (loop != kNone && OwnLoopOf(id) == loop) {
        slots.insert(graph_.node(flow_.vertex(id).port.node).index);
      } else if (seen.insert(id).second) {
        if (id == flow_.of(Port{copy_, 0})) pending.push_back(flow_.of(Use{copy_, 0}));
        for (const VertexId from : flow_.sources()[id]) pending.push_back(from);
      }
    }
    return seen;
  }

  // Where a slot gets its buffer from when a trip ends.
  struct Feed {
    Vertices entry;  // Before the first trip.
    Vertices made;
    std::set<std::uint32_t> slots;
  };

  std::vector<Feed> FeedsOf(NodeId loop) const {
    std::vector<Feed> feeds(graph_.operand_count(loop));
    for (std::uint32_t k = 0; k < feeds.size(); ++k) {
      std::set<std::uint32_t> unused;
      feeds[k].entry = Up({flow_.of(Use{loop, k})}, kNone, unused);
      const Use returned = graph_.returned(graph_.bodies(loop)[1], k);
      if (returned.node == kNone) feeds[k].slots = {k};
      if (returned.node != kNone) feeds[k].made = Up({flow_.of(returned)}, loop, feeds[k].slots);
    }
    return feeds;
  }

  // The slots that can hold the buffer of one of `slots` as a trip begins. Going back from that trip, the two
  // meet in one slot, in one result or among the operands.
  static std::set<std::uint32_t> Sharers(const std::vector<Feed>& feeds,
                                         const std::set<std::uint32_t>& slots) {
    const auto meet = [](const Vertices& a, const Vertices& b) {
      return std::ranges::any_of(a, [&](VertexId id) { return b.contains(id); });
    };
    std::set<std::uint32_t> sharers;
    for (std::uint32_t other = 0; other < feeds.size(); ++other) {
      SlotPairs seen;
      std::vector<SlotPairs::value_type> pending;
      for (const std::uint32_t slot : slots) pending.emplace_back(slot, other);
      while (!pending.empty() && !sharers.contains(other)) {
        const auto [a, b] = pending.back();
        pending.pop_back();
        if (!seen.emplace(a, b).second) continue;
        if (a == b || meet(feeds[a].entry, feeds[b].entry) || meet(feeds[a].made, feeds[b].made))
          sharers.insert(other);
        for (const std::uint32_t from_a : feeds[a].slots) {
          for (const std::uint32_t from_b : feeds[b].slots) pending.emplace_back(from_a, from_b);
        }
      }
    }
    return sharers;
  }

  // Returns the operands through which the source can have entered the loop.
  std::vector<VertexId> AddSlotHolders(NodeId loop, std::set<std::uint32_t> slots,
                                       std::vector<Holder>& holders) const {
    if (slots.empty()) return {};
    const std::vector<Feed> feeds = FeedsOf(loop);
    for (const std::uint32_t slot : Sharers(feeds, slots)) {
      const bool kept = graph_.returned(graph_.bodies(loop)[1], slot).node == kNone;
      // The loop may stop with the slot as it is now, if the copy is in its condition.
      const bool stops = kept || analysis_.nesting.CommonAncestor(
                                     graph_.bodies(loop)[0], graph_.body_of(copy_)) == graph_.bodies(loop)[0];
      if (stops && slot < graph_.result_count(loop)) holders.push_back({flow_.of(Port{loop, slot}), kNone});
      for (const BodyId body : graph_.bodies(loop)) {
        for (const NodeId data : graph_.parameters(body)) {
          for (std::uint32_t k = 0; graph_.node(data).index == slot && k < graph_.result_count(data); ++k) {
            holders.push_back({flow_.of(Port{data, k}), kNone});
            if (kept) holders.push_back({flow_.of(Port{data, k}), loop});
          }
        }
      }
    }
    std::vector<VertexId> operands;
    for (std::vector<std::uint32_t> pending(slots.begin(), slots.end()); !pending.empty();) {
      const std::uint32_t slot = pending.back();
      pending.pop_back();
      operands.push_back(flow_.of(Use{loop, slot}));
      for (const std::uint32_t from : feeds[slot].slots) {
        if (slots.insert(from).second) pending.push_back(from);
      }
    }
    return operands;
  }

  void Down(std::vector<Holder> pending, Entry entry, AccessList& list) {
    std::set<Holder> seen;
    while (!pending.empty()) {
      const Holder at = pending.back();
      pending.pop_back();
      if (!seen.insert(at).second) continue;
      list.output = list.output || flow_.vertex(at.vertex).output;
      for (const Access access : flow_.accesses()[at.vertex]) {
        Note(access, entry == Entry::kInAnyTrip ? kNone : at.later_trip, list);
        for (const NodeId loop : around_) {
          if (entry == Entry::kInAnyTrip && Inside(access.body, loop)) Note(access, loop, list);
        }
      }
      for (const VertexId to : flow_.targets()[at.vertex]) {
        const NodeId loop = OwnLoopOf(to);
        const bool returns = loop != kNone && Inside(BodyOf(at.vertex), loop);
        const bool still_later = at.later_trip != kNone && Inside(BodyOf(to), at.later_trip);
        if (loop != kNone && !returns && !still_later && entry == Entry::kNotIntoOwnLoops) continue;
        const bool outer = still_later && (loop == kNone || loop == at.later_trip ||
                                           Inside(graph_.body_of(loop), at.later_trip));
        pending.push_back({to, outer ? at.later_trip : returns ? loop : kNone});
      }
    }
  }

  void Note(const Access& access, NodeId later_trip, AccessList& list) {
    const EventId copy = analysis_.order.start(copy_);
    if (!flow_.active(access.event)) return;
    if (later_trip != kNone) {
      list.found.push_back(
          {.access = access, .and_later = true, .any_branch = true, .later_trip = later_trip});
    } else if (access.event != copy && !analysis_.nesting.Exclusive(access.body, graph_.body_of(copy_)) &&
               !analysis_.order.Before(access.event, copy)) {
      list.found.push_back({access});
    }
  }

  Analysis& analysis_;
  const Graph& graph_;
  const Flow& flow_;
  NodeId copy_;
  std::vector<NodeId> around_;   // The loops around the copy that rebind, the innermost first.
  NodeId copying_loop_ = kNone;  // The innermost that does not.
  ReboundAccesses found_;
};

}  // namespace

ReboundAccesses FindReboundAccesses(Analysis& analysis, NodeId copy) {
  return ReboundFinder(analysis, copy).Run();
}

}  // namespace copyproof::prover
