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

}  // namespace copyproof::prover
