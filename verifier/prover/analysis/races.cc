#include "verifier/prover/analysis/races.h"

#include <algorithm>
#include <ranges>

namespace copyproof::prover {

// Sweeps the accesses in rank order. One that precedes a write need not be looked at again: whatever follows
// that write follows it too, and whatever excludes that write follows it or excludes it. Trips are barriers,
// so one trip speaks for all.
std::optional<UnorderedPair> FindUnorderedPair(Analysis& analysis, const std::vector<VertexId>& group,
                                               const std::function<bool(const Access&)>& counts) {
  if (std::ranges::none_of(group, [&](VertexId id) { return analysis.flow.vertex(id).written; }))
    return std::nullopt;
  std::vector<Access> accesses;
  for (const VertexId id : group) {
    for (const Access access : analysis.flow.accesses()[id]) {
      if (analysis.flow.active(access.event) && (!counts || counts(access))) accesses.push_back(access);
    }
  }
  std::ranges::sort(accesses, {}, [&](const Access& access) {
    return std::pair(analysis.order.rank(access.event), access.write);
  });
  std::vector<Access> open_reads;
  std::vector<Access> open_writes;
  std::optional<UnorderedPair> found;
  for (const Access& access : accesses) {
    const auto superseded = [&](const Access& open) {
      if (analysis.nesting.Exclusive(open.body, access.body)) return false;
      if (!found && open.event != access.event && !analysis.order.Before(open.event, access.event))
        found = open.write ? UnorderedPair{open, access} : UnorderedPair{access, open};
      return access.write;
    };
    std::erase_if(open_writes, superseded);
    if (access.write) std::erase_if(open_reads, superseded);
    if (found) break;
    (access.write ? open_writes : open_reads).push_back(access);
  }
  return found;
}

namespace {

template <typename Vertices>
std::vector<VertexId> RacingGroups(Analysis& analysis, const Vertices& vertices) {
  std::vector<VertexId> racing;
  analysis.seen_vertices.Clear();
  for (const VertexId id : vertices) {
    const std::vector<VertexId> group = analysis.flow.Component(id, analysis.seen_vertices);
    if (!group.empty() && (analysis.flow.beyond(id) != nullptr || FindUnorderedPair(analysis, group)))
      racing.push_back(id);
  }
  return racing;
}

}  // namespace

std::vector<VertexId> MayRace(Analysis& analysis, const std::set<VertexId>& vertices) {
  return RacingGroups(analysis, vertices);
}

std::vector<VertexId> MayRace(Analysis& analysis) {
  return RacingGroups(analysis, std::views::iota(VertexId{0}, analysis.flow.size()));
}

// Nobody knows when what is beyond the model touches its buffers.
RaceSpans::RaceSpans(Analysis& analysis) : analysis_(analysis) {
  const std::vector<VertexId> seeds = MayRace(analysis);
  analysis.seen_vertices.Clear();
  for (const VertexId seed : seeds) {
    Span span = analysis.flow.beyond(seed) != nullptr ? Span{0, kNone} : Span{};
    for (const VertexId id : analysis.flow.Component(seed, analysis.seen_vertices)) Widen(span, id);
    groups_.emplace_back(seed, span);
  }
}

void RaceSpans::Widen(Span& span, VertexId id) const {
  const Order& order = analysis_.order;
  const auto include = [&](EventId event) {
    if (!analysis_.flow.active(event)) return;
    NodeId node = order.node(event);
    const NodeId loop = analysis_.nesting.ViewOf(analysis_.graph.body_of(node), kRoot).loop;
    if (loop != kNone) node = loop;
    span = {std::min(span.low, order.rank(order.start(node))),
            std::max(span.high, order.rank(order.end(node)))};
  };
  const Flow::Vertex& vertex = analysis_.flow.vertex(id);
  if (vertex.kind == Flow::Kind::kFresh) include(order.start(vertex.port.node));
  for (const Access access : analysis_.flow.accesses()[id]) include(access.event);
}

std::vector<VertexId> RaceSpans::Meeting(const std::set<VertexId>& cone) const {
  Span own;
  for (const VertexId id : cone) Widen(own, id);
  std::vector<VertexId> seeds;
  for (const auto& [seed, span] : groups_) {
    if (span.low <= own.high && own.low <= span.high && !cone.contains(seed)) seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace copyproof::prover
