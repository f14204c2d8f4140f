// Why a slice covers every hazard (hazards.cc says why that is enough).
//
// It has every access that can be part of one (sides.cc), each with only some of the facts that hold of it.
//
// Loops need no unrolling, because a hazard is two accesses with no condition on what lies between them.
//  - In a loop that is not around the copy, the two may fall in different trips. So no order is stated
//    between them, and no branch inside the loop: that is all that two trips can do, and more can do
//    nothing else. Here `r` precedes `w` in each trip, and yet follows the `w` of the trip before:
//        m = TensorMove(f)
//        l = While(f, m) { } { a = Data(0); b = Data(1); r = Relu(a); w = Update(inout b) after r }
//  - In a loop around the copy, the destination is fresh on each trip, and its accesses lie in that trip.
//    An access to the source in another trip is wholly earlier, and harmless, or wholly later, and no worse
//    than a read of the source's final contents. That read is added whenever the source outlives the trip:
//        l = While(f) { } { d = Data(0); m = TensorMove(d); w = Update(inout m) }   # The next `m` reads `d`.
//
// A write *rejoins* the source if it is sure to run, overwrites the source without reading it, and no access
// to the destination follows it. From then on the source equals the merged buffer, so the slice ends there.
// The two kinds stand below, each with its example.
#include "verifier/prover/hazards/slicer.h"

#include <algorithm>
#include <map>

#include "verifier/prover/hazards/rebinding.h"

namespace copyproof::prover {
namespace {

constexpr std::size_t kShortSearch = 64;
constexpr std::size_t kMostPairs = 1 << 20;

std::size_t Writes(const AccessList& side) {
  return std::ranges::count_if(side.found, [](const Found& found) { return found.access.write; });
}

bool IsTooLarge(const CopyAccesses& accesses) {
  const auto& [source, destination] = accesses;
  return Writes(source) * destination.found.size() + Writes(destination) * source.found.size() > kMostPairs;
}

// `selectors` numbers the wrappers in the order in which they are met, so that a slice names no node.
void AddGuard(const Graph& graph, std::span<const BodyId> branches,
              std::map<NodeId, std::uint32_t>& selectors, Slice::Touch& touch) {
  for (const BodyId branch : branches) {
    const NodeId wrapper = graph.body(branch).wrapper;
    const auto siblings = graph.bodies(wrapper);
    touch.guard.emplace_back(selectors.try_emplace(wrapper, selectors.size()).first->second,
                             std::ranges::find(siblings, branch) - siblings.begin());
  }
}

}  // namespace

Slicer::Slicer(Analysis& analysis)
    : analysis_(analysis),
      graph_(analysis.graph),
      flow_(analysis.flow),
      order_(analysis.order),
      upstream_(analysis),
      chains_(analysis) {}

std::optional<Slice> Slicer::Cut(NodeId copy, Direction direction, std::size_t most_steps) {
  stopped_ = false;
  if (graph_.result_count(copy) != 1 || !IsFresh(graph_, {copy, 0})) return std::nullopt;
  const VertexId operand = flow_.of(Use{copy, 0});
  const Flow::Vertex& result = flow_.vertex(flow_.of(Port{copy, 0}));
  if (flow_.vertex(operand).kind == Flow::Kind::kOperand) return std::nullopt;
  // A slice knows whole buffers only, which can only add hazards. But a write to a source that lists an
  // element twice is wrong by itself, and a pair cannot place a part or a rebound buffer.
  const bool parts = graph_.size(Port{copy, 0}).near_parts;
  const bool rebound = flow_.rebound(operand) || flow_.rebound(flow_.of(Port{copy, 0}));
  if ((parts && result.written) ||
      ((parts || rebound) && result.reaches_output() && !graph_.reuse().pairs.empty()))
    return std::nullopt;
  if (rebound) return direction == Direction::kDeletion ? CutRebound(copy) : std::nullopt;
  const Roots roots = upstream_.RootsOf(operand);
  if (const VertexId input = flow_.PlaceFor(result.first_output); input != kNone) {
    // With input 0 and output 0 paired, `x = Data(0); m = TensorMove(x); return m` is a copy onto itself, and
    // does nothing. Whatever is placed in that input has this same first output, and
    // stays.
    if (roots.only == input) return Slice{};
    if (!MayMovePlacement(copy, roots, input)) return std::nullopt;
  }
  // An output may become a temporary or a donated input, if no other output is that. In `v = Variable();
  // m = TensorMove(v); return m` it would become the variable.
  if (result.reaches_output() && (roots.state || roots.paired)) return std::nullopt;

  AccessFinder finder(analysis_, upstream_, chains_, copy);
  // Inserting a copy could make a copy-back that `overlap` forbids.
  std::optional<Access> rejoining =
      direction == Direction::kDeletion && !parts ? RejoiningCopyBack(copy) : std::nullopt;
  if (!rejoining && !parts) rejoining = RejoiningFill(copy, roots, finder);
  const CopyAccesses sides = finder.Both(rejoining, most_steps);
  const auto& [source, destination] = sides;
  stopped_ = !source.complete || !destination.complete;
  if (stopped_) return std::nullopt;
  if (source.output && result.reaches_output()) return std::nullopt;
  if (IsTooLarge(sides)) return std::nullopt;
  Slice slice = Relate(copy, sides, direction);
  const bool outlives_trip = roots.loop_depth < analysis_.nesting.loop_depth(graph_.body_of(copy));
  if (!rejoining && (source.output || roots.state || outlives_trip))
    slice.reads.insert({.destination = false});
  if (result.reaches_output()) slice.reads.insert({.destination = true});
  return slice;
}

std::optional<Slice> Slicer::CutRebound(NodeId copy) {
  const auto [accesses, state, paired, outlives] = FindReboundAccesses(analysis_, copy);
  const auto& [source, destination] = accesses;
  if ((destination.output && (state || paired || source.output)) || IsTooLarge(accesses)) return std::nullopt;
  Slice slice = Relate(copy, accesses, Direction::kDeletion);
  if (source.output || state || outlives) slice.reads.insert({.destination = false});
  if (destination.output) slice.reads.insert({.destination = true});
  return slice;
}

std::optional<Slice> Slicer::CutOnTrial(NodeId copy, std::size_t most_steps) {
  const std::size_t answers = upstream_.count();
  const std::size_t chains = chains_.count();
  std::optional<Slice> slice = Cut(copy, Direction::kDeletion, most_steps);
  upstream_.ForgetSince(answers);
  chains_.ForgetSince(chains);
  return slice;
}

void Slicer::Merge(NodeId copy) {
  const Flow::Changes changes = analysis_.flow.Merge(copy);
  upstream_.Follow(changes);
  chains_.Follow(changes);
}

// The copy is placed in `input`, and its source would be instead. If all else on that input is over before
// the source is made, the input is as good as a fresh buffer in both graphs. With input 0 and output 0
// paired, `f` may take the place of `m` here, as `a` is done with `x`:
//   x = Data(0); a = Neg(x); f = Transpose(a); m = TensorMove(f); return m
bool Slicer::MayMovePlacement(NodeId copy, const Roots& roots, VertexId input) {
  if (roots.only == kNone || flow_.vertex(roots.only).kind != Flow::Kind::kFresh) return false;
  // The source moves on every path, also on those without the copy, where it may be another output
  // (corpus/cases/regressions/moved-placement-shows-on-other-branch.graph).
  if (flow_.vertex(roots.only).reaches_output()) return false;
  const VertexId result = flow_.of(Port{copy, 0});
  const EventId made = order_.start(flow_.vertex(roots.only).port.node);
  Marks& seen = analysis_.seen_vertices;
  seen.Clear();
  seen.Insert(result);
  for (std::vector<VertexId> pending = {input}; !pending.empty();) {
    const VertexId at = pending.back();
    pending.pop_back();
    if (flow_.vertex(at).output) return false;
    for (const Access access : flow_.accesses()[at]) {
      if (access.filled != result && flow_.active(access.event) && !order_.Before(access.event, made))
        return false;
    }
    for (const VertexId to : flow_.targets()[at]) {
      if (seen.Insert(to)) pending.push_back(to);
    }
  }
  return true;
}

// The copy takes a slot, and the body returns its result in that same slot, so the copy-back rejoins:
//   l = While(f) { } { d = Data(0); m = TensorMove(d); w = Update(inout m); return w }
// Only this slot's write is left out. With `While(f, f)`, slot 1 is the same buffer and wins the copy-back,
// and its write stays in the slice as a hazard.
std::optional<Access> Slicer::RejoiningCopyBack(NodeId copy) const {
  const NodeId loop = graph_.wrapper_of(copy);
  if (loop == kNone || graph_.role(loop) != Role::kLoop || graph_.rebinds(loop)) return std::nullopt;
  const Port slot = AliasOrigin(graph_, {copy, 0});
  if (!slot.connected() || graph_.role(slot.node) != Role::kParameter) return std::nullopt;
  const Use returned = graph_.returned(graph_.body_of(copy), graph_.node(slot.node).index);
  if (returned.node == kNone || AliasOrigin(graph_, returned) != Port{copy, 0}) return std::nullopt;
  return Access{order_.copy_back(loop), graph_.body_of(copy), true};
}

// The source is a lasting buffer, and a later result is stored or placed in it:
//   v = Variable(); m = TensorMove(v); w = Update(inout m); back = TensorMove(w) into v
// If that is a copy, as here, it may be the destination's last reader: merged, it is onto itself, which
// leaves the same contents. If it reads the source, as `Neg(v) into v after w` would, that read is still in
// the slice.
std::optional<Access> Slicer::RejoiningFill(NodeId copy, const Roots& roots, AccessFinder& finder) {
  const BodyId body = graph_.body_of(copy);
  if (roots.only == kNone || !flow_.vertex(roots.only).is_lasting() ||
      analysis_.nesting.loop_depth(body) > 0 || flow_.vertex(flow_.of(Port{copy, 0})).reaches_output()) {
    return std::nullopt;
  }
  std::vector<Access> fillings;
  std::size_t looked_at = 0;
  for (const Access write : flow_.accesses(true)[roots.only]) {
    if (write.filled != kNone) fillings.push_back(write);
    if (++looked_at == kShortSearch) break;
  }
  if (fillings.empty()) return std::nullopt;
  const AccessList destination = finder.WholeDestination();
  for (const Found& found : destination.found) {
    const NodeId reader = order_.node(found.access.event);
    if (!IsPlainCopy(graph_, reader)) continue;
    const VertexId stored = flow_.of(Port{reader, 0});
    if (flow_.IsFilled(stored) && *flow_.sources()[stored] == roots.only)
      fillings.push_back(flow_.Filling(stored));
  }
  std::optional<Access> first;
  for (const Access& filling : fillings) {
    if (first && order_.rank(first->event) < order_.rank(filling.event)) continue;
    const auto precedes = [&](const Found& found) {
      return found.access.event == filling.event ? IsPlainCopy(graph_, order_.node(filling.event))
                                                 : order_.Before(found.access.event, filling.event);
    };
    const Nesting::View view = analysis_.nesting.ViewOf(filling.body, body);
    if (view.branches.empty() && view.loop == kNone && order_.Before(order_.start(copy), filling.event) &&
        std::ranges::all_of(destination.found, precedes)) {
      first = filling;
    }
  }
  return first;
}

// An event that does nothing can be put off along with the copy, so the search looks through a few of those:
// in `m = TensorMove(f); v = Reshape(m); r = Relu(v)`, the copy need not run until just before `r`.
std::vector<EventId> Slicer::FirstSuccessors(NodeId copy) {
  std::vector<EventId> found;
  std::vector<EventId> pending = {order_.start(copy)};
  analysis_.seen_events.Clear();
  for (std::size_t next = 0; next < pending.size(); ++next) {
    for (const EventId event : order_.successors()[pending[next]]) {
      if (!analysis_.seen_events.Insert(event)) continue;
      const Role role = graph_.role(order_.node(event));
      const bool idle = !flow_.active(event) && role != Role::kBranch && role != Role::kLoop;
      (idle && pending.size() < kShortSearch ? pending : found).push_back(event);
    }
  }
  return found;
}

Slice Slicer::Relate(NodeId copy, const CopyAccesses& sides, Direction direction) {
  struct Entry {
    Found found;
    NodeId loop;
    Slice::Touch touch;
  };
  std::vector<Entry> writes;
  std::vector<Entry> reads;
  std::map<NodeId, std::uint32_t> selectors;
  for (const AccessList* side : {&sides.source, &sides.destination}) {
    for (const Found& found : side->found) {
      Nesting::View view = analysis_.nesting.ViewOf(found.access.body, graph_.body_of(copy));
      if (found.any_branch) view.branches.clear();
      Entry entry = {found, view.loop, {.destination = side == &sides.destination}};
      AddGuard(graph_, view.branches, selectors, entry.touch);
      (found.access.write ? writes : reads).push_back(std::move(entry));
    }
  }

  const bool source_written = !writes.empty() && !writes.front().touch.destination;
  // The order leaves out the edges into a Merge, and with them some of the copy's successors.
  const bool anywhere =
      direction == Direction::kInsertion || !source_written || analysis_.beyond.HasMergeAfter(copy);
  const std::vector<EventId> successors = anywhere ? std::vector<EventId>() : FirstSuccessors(copy);
  const auto precedes = [&](const Entry& entry, const Entry& write) {
    const EventId event = entry.found.access.event;
    if (const NodeId loop = write.found.later_trip; loop != kNone)
      return order_.Before(order_.start(loop), event) && order_.Before(event, order_.end(loop));
    if (entry.loop != kNone && entry.loop == write.loop) return false;
    // No other step comes between the copy and its only successor, so any write after the one is after
    // both. In `m = TensorMove(f); r = Relu(m); w = Update(inout f)`, `w` races with `m` already.
    const bool at_once = entry.touch.destination && successors.size() == 1 && successors[0] == event &&
                         write.found.access.event != event && !order_.Before(write.found.access.event, event);
    return at_once || order_.Before(event, write.found.access.event);
  };
  const auto relate = [&](const Entry& entry) {
    Slice::Touch touch = entry.touch;
    for (std::uint32_t k = 0; k < writes.size() && !entry.found.and_later; ++k) {
      if (writes[k].touch.destination != touch.destination && precedes(entry, writes[k]))
        touch.precedes.push_back(k);
    }
    return touch;
  };
  Slice slice;
  for (const Entry& entry : writes) slice.writes.push_back(relate(entry));
  for (const Entry& entry : reads) slice.reads.insert(relate(entry));

  if (anywhere) {
    slice.successors.emplace();
    return slice;
  }
  for (const EventId successor : successors) {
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
