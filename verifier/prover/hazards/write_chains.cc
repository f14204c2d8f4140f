#include "verifier/prover/hazards/write_chains.h"

#include <algorithm>
#include <set>

namespace copyproof::prover {
namespace {

constexpr std::uint32_t kFewestWorthAChain = 8;

}  // namespace

const std::vector<Access>* WriteChains::Of(VertexId hub) {
  const Flow& flow = analysis_.flow;
  if (flow.accesses(true).size(hub) + flow.targets(true).size(hub) < kFewestWorthAChain) return nullptr;
  auto known = chains_.find(hub);
  if (known == chains_.end()) {
    known = chains_.emplace(hub, Make(hub)).first;
    made_.push_back(hub);
  }
  return known->second ? &*known->second : nullptr;
}

std::optional<std::vector<Access>> WriteChains::Make(VertexId hub) {
  const Flow& flow = analysis_.flow;
  std::vector<Access> writes;
  std::set<VertexId> seen = {hub};
  for (std::vector<VertexId> pending = {hub}; !pending.empty();) {
    const VertexId at = pending.back();
    pending.pop_back();
    for (const Access write : flow.accesses(true)[at]) writes.push_back(write);
    for (const VertexId to : flow.targets(true)[at]) {
      if (seen.insert(to).second) pending.push_back(to);
    }
  }
  Order& order = analysis_.order;
  std::ranges::sort(writes, {}, [&](const Access& write) { return order.rank(write.event); });
  writes.erase(std::unique(writes.begin(), writes.end()), writes.end());
  const auto unordered = [&](const Access& a, const Access& b) { return !order.Before(a.event, b.event); };
  if (std::ranges::adjacent_find(writes, unordered) != writes.end()) return std::nullopt;
  for (const VertexId id : seen) watchers_.Add(id, hub);
  return writes;
}

void WriteChains::Follow(const Flow::Changes& changes) {
  for (const VertexId id : changes.tails_of_writes) {
    for (const VertexId hub : watchers_[id]) chains_.erase(hub);
    watchers_.Clear(id);
  }
}

void WriteChains::ForgetSince(std::size_t count) {
  for (; made_.size() > count; made_.pop_back()) chains_.erase(made_.back());
}

}  // namespace copyproof::prover
