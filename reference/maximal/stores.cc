#include "reference/maximal/stores.h"

#include <algorithm>
#include <iterator>

namespace copyproof::maximal {

bool Stores::AnyAccess(LastingId lasting, const Window& window, AccessWalker& walker,
                       const AccessVisitor& visit) {
  constexpr std::size_t kFewOrigins = 2;
  if (window.start == kNone || analysis_.aliases.origins_in(lasting).size() <= kFewOrigins)
    return walker.AtLasting(lasting, visit);
  if (visit(FinalStateOf(analysis_, lasting))) return true;
  Timeline& timeline = TimelineOf(lasting);
  AddFences(lasting, timeline, analysis_.order.rank(window.start));
  const std::size_t first = LastFenceBefore(timeline, window.start);
  for (const std::size_t k : timeline.unwritten) {
    if (k >= first) break;
    if (walker.AtOrigin(timeline.origins[k], lasting, visit)) return true;
  }
  for (std::size_t k = first; k < timeline.origins.size();) {
    const Port origin = timeline.origins[k];
    const bool long_chain = IsWritten(analysis_.graph, origin) && timeline.chain_end[k] - k > kFewOrigins;
    if (long_chain && window.is_past_end && window.is_past_end(origin.node)) {
      k = timeline.chain_end[k];
    } else if (walker.AtOrigin(timeline.origins[k++], lasting, visit)) {
      return true;
    }
  }
  return false;
}

Stores::Timeline& Stores::TimelineOf(LastingId lasting) {
  const auto [place, is_new] = timelines_.try_emplace(lasting);
  Timeline& timeline = place->second;
  if (!is_new) return timeline;
  std::vector<Port>& origins = timeline.origins;
  for (const Port origin : analysis_.aliases.origins_in(lasting)) {
    if (!analysis_.aliases.LiesIn(origin, lasting)) continue;
    if (!IsWritten(analysis_.graph, origin)) timeline.unwritten.push_back(origins.size());
    origins.push_back(origin);
  }
  timeline.chain_end.resize(origins.size());
  for (std::size_t k = origins.size(); k-- > 0;) {
    const bool chained = k + 1 < origins.size() && IsWritten(analysis_.graph, origins[k + 1]) &&
                         analysis_.order.NotAfter(origins[k].node, origins[k + 1].node);
    timeline.chain_end[k] = chained ? timeline.chain_end[k + 1] : k + 1;
  }
  return timeline;
}

// Looks only as far as the copy at hand, since its deletion would spoil the fences after it. After a search
// in vain it waits for twice as many origins, so that stores in no order are not searched for each copy.
void Stores::AddFences(LastingId lasting, Timeline& timeline, std::uint32_t highest_rank) {
  Order& order = analysis_.order;
  const auto last_fence = [&] { return timeline.fences.empty() ? 0 : timeline.fences.back(); };
  const auto is_due = [&](std::size_t k) {
    return k < timeline.origins.size() && order.rank(timeline.origins[k].node) <= highest_rank;
  };
  std::size_t k = last_fence();
  if (!is_due(k + std::max<std::size_t>(2 * timeline.searched_in_vain, 1))) return;
  std::vector<Event> running;
  walker_.Start({});
  for (; is_due(k); ++k) {
    const Port store = timeline.origins[k];
    if (!IsWritten(analysis_.graph, store)) continue;
    while (!running.empty() && order.NotAfter(running.back(), store.node)) running.pop_back();
    if (running.empty() && k > last_fence()) {
      by_rank_.emplace(order.rank(store.node), lasting, timeline.fences.size());
      timeline.fences.push_back(k);
    }
    running.push_back(store.node);
    if (!is_due(k + 1)) break;
    walker_.Down(store, [&](const Access& access) {
      running.push_back(access.event);
      return false;
    });
  }
  timeline.searched_in_vain = k - last_fence();
}

std::size_t Stores::LastFenceBefore(const Timeline& timeline, NodeId node) {
  const auto later = std::ranges::partition_point(timeline.fences, [&](std::size_t fence) {
    return analysis_.order.NotAfter(timeline.origins[fence].node, node);
  });
  return later == timeline.fences.begin() ? 0 : *std::prev(later);
}

// The accesses to the destination come to lie below whatever the copy reads. A fence after such a store runs
// after that read, and so has no lower rank.
void Stores::BeforeDeletion(NodeId copy) {
  for (; !by_rank_.empty() && std::get<0>(by_rank_.top()) >= analysis_.order.rank(copy); by_rank_.pop()) {
    const auto [rank, lasting, earlier] = by_rank_.top();
    Timeline& timeline = timelines_.at(lasting);
    timeline.fences.resize(std::min(timeline.fences.size(), earlier));
    timeline.searched_in_vain = 0;
  }
}

void Stores::ForgetAll() {
  timelines_ = decltype(timelines_)();
  by_rank_ = {};
}

}  // namespace copyproof::maximal
