// Why a slice covers every hazard (verifier/prover/hazards.cc says why that is enough).
//
// The destination's accesses are those downstream of the copy's result. The source's are those downstream of
// anything upstream of its operand. Both sets err on the large side, and each access keeps only some of the
// facts that hold of it, so a slice has every hazard that the graph has. Left out are the accesses that can
// be in none: those in another branch than the copy, those that precede it, and reads of one buffer if the
// other is never written.
//
// Loops need no unrolling, because a hazard is two accesses with no condition on what lies between them.
//  - In a loop that is not around the copy, the two may fall in different trips. So no order is stated
//  between
//    them, and no branch inside the loop: that is all that two trips can do, and more can do nothing else.
//  - In a loop around the copy, the destination is fresh on each trip, and its accesses lie in that trip. An
//    access to the source in another trip is wholly earlier, and harmless, or wholly later, and no worse than
//    a read of the source's final contents. That read is added whenever the source outlives the trip.
//  - The exception is deleting a copy from a slot whose result the body returns in that same slot. Its
//  copy-back makes the
//    source equal the destination again, and is onto itself without the copy. So that write is left out, and
//    with it all that follows the trip.
#include "verifier/prover/slicer.h"

#include <algorithm>
#include <limits>
#include <map>

namespace copyproof::prover {
namespace {

constexpr std::size_t kFirstWalkLimit = 64;
constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kMostPairs = 1 << 20;

}  // namespace

Slicer::Slicer(Analysis& analysis)
    : analysis_(analysis),
      graph_(analysis.graph),
      flow_(analysis.flow),
      order_(analysis.order),
      upstream_(analysis),
      chains_(analysis),
      seen_(analysis.seen_vertices),
      seen_events_(analysis.seen_events) {}

std::optional<Slice> Slicer::Cut(NodeId copy, Direction direction) {
  if (graph_.result_count(copy) != 1 || !IsFresh(graph_, {copy, 0})) return std::nullopt;
  const VertexId operand = flow_.of(Use{copy, 0});
  const Flow::Vertex& result = flow_.vertex(flow_.of(Port{copy, 0}));
  if (flow_.vertex(operand).kind == Flow::Kind::kOperand) return std::nullopt;
  const Roots roots = upstream_.RootsOf(operand);
  if (const VertexId place = flow_.PlaceFor(result.first_output); place != kNone) {
    // A copy onto itself does nothing. Whatever is placed in that input has this same first output, and
    // stays.
    return roots.only == place ? std::optional(Slice{}) : std::nullopt;
  }
  // An output may become a temporary or a donated input, if no other output is that.
  if (result.reaches_output() && (roots.state || roots.paired)) return std::nullopt;

  const NodeId rejoined_by = direction == Direction::kDeletion ? RejoiningLoop(copy) : kNone;
  auto [source, destination] = CollectBoth(copy, rejoined_by);
  if (source.output && result.reaches_output()) return std::nullopt;
  const auto writes = [](const Side& side) {
    return static_cast<std::size_t>(
        std::ranges::count(side.found, true, [](Found f) { return f.access.write; }));
  };
  if (writes(source) * destination.found.size() + writes(destination) * source.found.size() > kMostPairs) {
    return std::nullopt;
  }
  Slice slice = Relate(copy, source, destination, direction);
  const bool outlives_trip = roots.loop_depth < analysis_.nesting.loop_depth(graph_.body_of(copy));
  if (rejoined_by == kNone && (source.output || roots.state || outlives_trip))
    slice.reads.insert({.destination = false});
  if (result.reaches_output()) slice.reads.insert({.destination = true});
  return slice;
}

std::optional<Slice> Slicer::CutOnTrial(NodeId copy) {
  const std::size_t answers = upstream_.count();
  const std::size_t chains = chains_.count();
  std::optional<Slice> slice = Cut(copy, Direction::kDeletion);
  upstream_.ForgetSince(answers);
  chains_.ForgetSince(chains);
  return slice;
}

void Slicer::Merge(NodeId copy) {
  const Flow::Changes changes = analysis_.flow.Merge(copy);
  upstream_.Follow(changes);
  chains_.Follow(changes);
}

// A slot that shares its buffer could win the copy-back, but then its own write is a hazard.
NodeId Slicer::RejoiningLoop(NodeId copy) const {
  const NodeId loop = graph_.wrapper_of(copy);
  if (loop == kNone || graph_.role(loop) != Role::kLoop) return kNone;
  const Port slot = AliasOrigin(graph_, {copy, 0});
  if (!slot.connected() || graph_.role(slot.node) != Role::kParameter) return kNone;
  const Use returned = graph_.returned(graph_.body_of(copy), graph_.node(slot.node).index);
  return returned.node != kNone && AliasOrigin(graph_, returned) == Port{copy, 0} ? loop : kNone;
}

// Lists the smaller side in full, and of the other only what is not known to follow it.
std::pair<Slicer::Side, Slicer::Side> Slicer::CollectBoth(NodeId copy, NodeId rejoined_by) {
  const VertexId result = flow_.of(Port{copy, 0});
  const bool reads_harmless = !flow_.vertex(result).written && !flow_.vertex(result).reaches_output();
  const std::vector<VertexId> above = upstream_.Unsettled(flow_.of(Use{copy, 0}), reads_harmless);
  const auto collect_source = [&](std::size_t limit, const Side* other) {
    Side side = Collect(above, {copy, reads_harmless, limit, other, rejoined_by});
    if (rejoined_by == kNone) return side;
    const Access copy_back = {order_.copy_back(rejoined_by), graph_.body_of(copy), true};
    const auto own_write =
        std::ranges::find_if(side.found, [&](Found f) { return f.access == copy_back && !f.and_later; });
    if (own_write != side.found.end()) side.found.erase(own_write);
    return side;
  };
  for (std::size_t limit = kFirstWalkLimit + above.size();; limit *= 4) {
    if (Side source = collect_source(limit, nullptr); source.complete) {
      const bool unwritten = std::ranges::none_of(source.found, [](Found f) { return f.access.write; });
      Side destination = Collect({result}, {copy, unwritten, kNoLimit, &source, kNone});
      return {std::move(source), std::move(destination)};
    }
    if (Side destination = Collect({result}, {copy, false, limit, nullptr, kNone}); destination.complete) {
      Side source = collect_source(kNoLimit, &destination);
      return {std::move(source), std::move(destination)};
    }
  }
}

bool Slicer::IsPastRejoining(EventId event, const Walk& walk) {
  return walk.rejoined_by != kNone && order_.Before(order_.copy_back(walk.rejoined_by), event);
}

bool Slicer::Follows(EventId event, const Walk& walk) {
  const auto earlier = [&](const Found& found) { return order_.Before(found.access.event, event); };
  return walk.other != nullptr && std::ranges::all_of(walk.other->found, earlier) &&
         order_.Before(order_.start(walk.copy), event);
}

// Stands in for all the writes downstream of `hub`, if they form a chain that the other side is clear of.
bool Slicer::CollectChain(VertexId hub, const Walk& walk, Side& side) {
  const std::vector<Access>* chain = walk.writes_only && walk.other != nullptr ? chains_.Of(hub) : nullptr;
  if (chain == nullptr) return false;
  const EventId copy = order_.start(walk.copy);
  auto first = std::ranges::partition_point(
      *chain, [&](const Access& write) { return order_.rank(write.event) < order_.rank(copy); });
  while (first != chain->begin() && !order_.Before(std::prev(first)->event, copy)) --first;
  if (first == chain->end()) return true;
  if (!Follows(first->event, walk)) return false;
  side.found.push_back({.access = *first, .and_later = true, .any_branch = true});
  return true;
}

Slicer::Side Slicer::Collect(const std::vector<VertexId>& starts, const Walk& walk) {
  const BodyId body = graph_.body_of(walk.copy);
  const EventId copy = order_.start(walk.copy);
  Side side;
  std::size_t steps = 0;
  std::vector<VertexId> pending = starts;
  seen_.Clear();
  for (const VertexId id : starts) seen_.Insert(id);
  while (!pending.empty()) {
    const VertexId at = pending.back();
    pending.pop_back();
    if (CollectChain(at, walk, side)) continue;
    steps += flow_.accesses(walk.writes_only).size(at) + flow_.targets(walk.writes_only).size(at);
    if (steps > walk.limit) return {.complete = false};
    side.output = side.output || flow_.vertex(at).output;
    for (const Access access : flow_.accesses(walk.writes_only)[at]) {
      const bool harmless = !flow_.active(access.event) || access.event == copy ||
                            analysis_.nesting.Exclusive(access.body, body) ||
                            order_.Before(access.event, copy) || IsPastRejoining(access.event, walk);
      if (!harmless) side.found.push_back({access});
    }
    for (const VertexId to : flow_.targets(walk.writes_only)[at]) {
      const Flow::Vertex& vertex = flow_.vertex(to);
      const BodyId inner = graph_.body_of(vertex.port.node);
      const EventId ready = order_.end(vertex.port.node);
      if (!seen_.Insert(to) || analysis_.nesting.Exclusive(inner, body) || IsPastRejoining(ready, walk))
        continue;
      if (Follows(ready, walk)) {
        side.found.push_back({{ready, inner, vertex.written}, true});
        side.output = side.output || vertex.reaches_output();
      } else {
        pending.push_back(to);
      }
    }
  }
  return side;
}

// An event that does nothing can be put off along with the copy, so the search looks through a few of those.
std::vector<EventId> Slicer::FirstSuccessors(NodeId copy) {
  std::vector<EventId> found;
  std::vector<EventId> pending = {order_.start(copy)};
  seen_events_.Clear();
  for (std::size_t next = 0; next < pending.size(); ++next) {
    for (const EventId event : order_.successors()[pending[next]]) {
      if (!seen_events_.Insert(event)) continue;
      const Role role = graph_.role(order_.node(event));
      const bool idle = !flow_.active(event) && role != Role::kBranch && role != Role::kLoop;
      (idle && pending.size() < kFirstWalkLimit ? pending : found).push_back(event);
    }
  }
  return found;
}

Slice Slicer::Relate(NodeId copy, const Side& source, const Side& destination, Direction direction) {
  struct Entry {
    Found found;
    NodeId loop;
    Slice::Touch touch;
  };
  std::vector<Entry> writes;
  std::vector<Entry> reads;
  std::map<NodeId, std::uint32_t> selectors;
  for (const Side* side : {&source, &destination}) {
    for (const Found& found : side->found) {
      Nesting::View view = analysis_.nesting.ViewOf(found.access.body, graph_.body_of(copy));
      if (found.any_branch) view.branches.clear();
      Entry entry = {found, view.loop, {.destination = side == &destination}};
      for (const BodyId branch : view.branches) {
        const NodeId wrapper = graph_.body(branch).wrapper;
        const auto siblings = graph_.bodies(wrapper);
        entry.touch.guard.emplace_back(selectors.try_emplace(wrapper, selectors.size()).first->second,
                                       std::ranges::find(siblings, branch) - siblings.begin());
      }
      (found.access.write ? writes : reads).push_back(std::move(entry));
    }
  }

  const auto relate = [&](const Entry& entry) {
    Slice::Touch touch = entry.touch;
    for (std::uint32_t k = 0; k < writes.size() && !entry.found.and_later; ++k) {
      const Entry& write = writes[k];
      if (write.touch.destination == touch.destination || (entry.loop != kNone && entry.loop == write.loop))
        continue;
      if (order_.Before(entry.found.access.event, write.found.access.event)) touch.precedes.push_back(k);
    }
    return touch;
  };
  Slice slice;
  for (const Entry& entry : writes) slice.writes.push_back(relate(entry));
  for (const Entry& entry : reads) slice.reads.insert(relate(entry));

  const bool source_written = !writes.empty() && !writes.front().touch.destination;
  // Beyond the model, the order leaves out edges, and with them some of the copy's successors.
  if (direction == Direction::kInsertion || !source_written || !analysis_.beyond.empty()) {
    slice.successors.emplace();
    return slice;
  }
  for (const EventId successor : FirstSuccessors(copy)) {
    std::vector<std::uint32_t> earlier;
    for (std::uint32_t k = 0; k < writes.size() && !writes[k].touch.destination; ++k) {
      const Found& write = writes[k].found;
      if (!write.and_later && order_.Before(write.access.event, successor)) earlier.push_back(k);
    }
    slice.successors.insert(std::move(earlier));
  }
  return slice;
}

}  // namespace copyproof::prover
