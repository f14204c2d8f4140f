#include "reference/maximal/races.h"

#include <algorithm>
#include <span>
#include <utility>

namespace copyproof::maximal {

using Kind = Access::Kind;

std::optional<Race> Races::OrderReadersFirst(NodeId copy, EdgePlan& plan) {
  Merger merger(analysis_, copy);
  std::vector<Access> reads;
  std::vector<Access> writes;
  for (const Access& access : NearestAccesses(merger)) {
    const bool onto_itself =
        access.partner.connected() && merger.AlwaysShared(access.port, access.partner, Side::kAfter);
    if (access.node == copy || onto_itself) continue;
    if (access.writes()) writes.push_back(access);
    if (access.kind == Kind::kRead || access.kind == Kind::kCopyRead) reads.push_back(access);
  }
  std::ranges::sort(writes, {},
                    [&](const Access& write) { return std::pair(order_.position(write.event), write); });
  const bool chained = std::ranges::adjacent_find(writes, [&](const Access& a, const Access& b) {
                         return !order_.NotAfter(a.event, b.event);
                       }) == writes.end();
  std::optional<Race> first;
  for (const Access& read : reads) {
    if (std::ranges::find(writes, read.event, &Access::event) != writes.end()) continue;
    const auto is_earlier = [&](const Access& write) { return order_.Before(write.event, read.event); };
    const auto start = chained ? std::ranges::partition_point(writes, is_earlier) : writes.begin();
    for (const Access& write : std::span(start, writes.end())) {
      if (chained && order_.Before(read.event, write.event)) break;
      const Race race{read, write};
      if (RacesAlready(race, merger) && plan.OrderBefore(read, write) && !first) first = race;
    }
  }
  return first;
}

// The bound keeps n copies of one buffer from costing n walks over all of it.
std::vector<Access> Races::NearestAccesses(Merger& merger) {
  constexpr std::size_t kMostAccesses = 128;  // For each of the three walks.
  std::vector<Access> accesses;
  std::size_t limit = 0;
  const AccessVisitor note = [&](const Access& access) {
    accesses.push_back(access);
    return accesses.size() >= limit;
  };
  std::vector<Port> lasting_origins;
  walker_.Start({});
  limit = kMostAccesses;
  walker_.Down(merger.result(), note);
  limit = accesses.size() + kMostAccesses;
  walker_.Up(merger.source(), note, lasting_origins);
  limit = accesses.size() + kMostAccesses;
  lasting_origins.insert(lasting_origins.end(), merger.displaced().begin(), merger.displaced().end());
  for (const Port origin : lasting_origins) {
    const LastingId lasting = merger.LastingAfter(origin);
    if (lasting != kNone && walker_.AtLasting(lasting, note)) break;
  }
  return accesses;
}

// Either the two race while the copy is there, or the read takes over a race of the copy's own read.
bool Races::RacesAlready(const Race& race, Merger& merger) {
  if (!Unordered(race.read.event, race.write.event)) return false;
  return merger.OnSomePath(race.write, race.read, kNone, [&](const BufferPair& pair) {
    const bool inherited = pair.second.through && Unordered(merger.copy(), race.write.event);
    return pair.shared_after && (pair.shared_before || inherited);
  });
}

}  // namespace copyproof::maximal
