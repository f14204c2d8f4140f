// The destination's accesses are those downstream of the copy's result. The source's are those downstream of
// anything upstream of its operand. Both sets err on the large side. Left out are the accesses that can be in
// no hazard, which here are `early`, `other` and, if nothing writes `m`, `late`:
//
//   early = Update(inout f)                           # It precedes the copy.
//   late = Abs(early)                                 # It reads one buffer, and the other is never written.
//   c = If(x, early) { d = Data(1); m = TensorMove(d) } {
//     e = Data(1); other = Update(inout e)            # It lies in another branch than the copy.
//   }
#include "verifier/prover/hazards/sides.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace copyproof::prover {
namespace {

constexpr std::size_t kFirstWalkLimit = 64;
constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

}  // namespace

AccessFinder::AccessFinder(Analysis& analysis, Upstream& upstream, WriteChains& chains, NodeId copy)
    : analysis_(analysis),
      flow_(analysis.flow),
      order_(analysis.order),
      upstream_(upstream),
      chains_(chains),
      copy_(order_.start(copy)),
      body_(analysis.graph.body_of(copy)),
      operand_(flow_.of(Use{copy, 0})),
      result_(flow_.of(Port{copy, 0})) {}

// Lists the smaller side in full. Of the other, all that is known to follow it counts as one access: in
//   m = TensorMove(f); r = Relu(m); a = Update(inout f) after r; b = Update(inout a); c = Update(inout b)
// `a` stands for `b` and `c` too.
CopyAccesses AccessFinder::Both(const std::optional<Access>& rejoining, std::size_t most_steps) {
  const bool reads_harmless = !flow_.vertex(result_).written && !flow_.vertex(result_).reaches_output();
  const Upstream::Above above = upstream_.UpToClear(operand_, reads_harmless);
  const Upstream::Above result = {.vertices = {result_}};
  for (std::size_t limit = kFirstWalkLimit + above.vertices.size();; limit *= 4) {
    if (AccessList source = Collect(above, {reads_harmless, limit, nullptr, rejoining}); source.complete) {
      const bool unwritten =
          std::ranges::none_of(source.found, [](const Found& f) { return f.access.write; });
      AccessList destination = Collect(result, {unwritten, most_steps, &source});
      return {std::move(source), std::move(destination)};
    }
    if (AccessList destination = Collect(result, {false, limit, nullptr}); destination.complete) {
      AccessList source = Collect(above, {reads_harmless, most_steps, &destination, rejoining});
      return {std::move(source), std::move(destination)};
    }
  }
}

AccessList AccessFinder::WholeDestination() {
  return Collect({.vertices = {result_}}, {false, kNoLimit, nullptr});
}

AccessList AccessFinder::Collect(const Upstream::Above& starts, Walk walk) {
  analysis_.seen_vertices.Clear();
  for (const VertexId id : starts.vertices) analysis_.seen_vertices.Insert(id);
  walk.pending = starts.vertices;
  for (const VertexId later_store : starts.later_stores) {
    Note(flow_.Filling(later_store), walk);
    Enter(later_store, walk);
  }
  for (std::size_t steps = 0; !walk.pending.empty();) {
    const VertexId at = walk.pending.back();
    walk.pending.pop_back();
    if (CollectChain(at, walk)) continue;
    steps += flow_.accesses(walk.writes_only).size(at) + flow_.targets(walk.writes_only).size(at);
    if (steps > walk.limit) return {.complete = false};
    walk.side.output = walk.side.output || flow_.vertex(at).output;
    for (const Access access : flow_.accesses(walk.writes_only)[at]) Note(access, walk);
    for (const VertexId to : flow_.targets(walk.writes_only)[at]) Enter(to, walk);
  }
  return std::move(walk.side);
}

// Stands in for all the writes downstream of `hub`, if they form a chain that the other side is clear of.
bool AccessFinder::CollectChain(VertexId hub, Walk& walk) {
  const std::vector<Access>* chain = walk.writes_only && walk.other != nullptr ? chains_.Of(hub) : nullptr;
  if (chain == nullptr) return false;
  auto first = std::ranges::partition_point(
      *chain, [&](const Access& write) { return order_.rank(write.event) < order_.rank(copy_); });
  while (first != chain->begin() && !order_.Before(std::prev(first)->event, copy_)) --first;
  if (first == chain->end()) return true;
  if (!Follows(first->event, walk)) return false;
  walk.side.found.push_back({.access = *first, .and_later = true, .any_branch = true});
  return true;
}

void AccessFinder::Note(const Access& access, Walk& walk) {
  if (!flow_.active(access.event) || access.event == copy_ ||
      analysis_.nesting.Exclusive(access.body, body_) || order_.Before(access.event, copy_)) {
    return;
  }
  if (walk.rejoining) {
    // A copy-back's writes look alike, and a second one is another slot's.
    const bool own =
        access == *walk.rejoining && (access.filled != kNone || !std::exchange(walk.passed_rejoining, true));
    if (own || order_.Before(walk.rejoining->event, access.event)) return;
  }
  walk.side.found.push_back({access});
}

void AccessFinder::Enter(VertexId id, Walk& walk) {
  const Flow::Vertex& vertex = flow_.vertex(id);
  const BodyId body = analysis_.graph.body_of(vertex.port.node);
  const EventId ready = order_.end(vertex.port.node);
  if (!analysis_.seen_vertices.Insert(id) || analysis_.nesting.Exclusive(body, body_)) return;
  if (walk.rejoining && (ready == walk.rejoining->event || order_.Before(walk.rejoining->event, ready)))
    return;
  if (Follows(ready, walk)) {
    walk.side.found.push_back({.access = {ready, body, vertex.written}, .and_later = true});
    walk.side.output = walk.side.output || vertex.reaches_output();
  } else {
    walk.pending.push_back(id);
  }
}

bool AccessFinder::Follows(EventId event, const Walk& walk) {
  const auto earlier = [&](const Found& found) { return order_.Before(found.access.event, event); };
  return walk.other != nullptr && std::ranges::all_of(walk.other->found, earlier) &&
         order_.Before(copy_, event);
}

}  // namespace copyproof::prover
