#include "verifier/prover/hazards/upstream.h"

#include <algorithm>
#include <utility>

namespace copyproof::prover {
namespace {

constexpr std::size_t kMostLaterStores = 8;

// Lists `start` and what lies upstream of it, sources first. `descend` says whether to go above a vertex, and
// must allow that once at most for each.
template <typename Descend>
std::vector<VertexId> SourcesFirst(const Flow& flow, VertexId start, Descend descend) {
  std::vector<VertexId> listed;
  std::vector<std::pair<VertexId, bool>> stack = {{start, false}};
  while (!stack.empty()) {
    const auto [id, expanded] = stack.back();
    stack.pop_back();
    if (expanded) {
      listed.push_back(id);
    } else if (descend(id)) {
      stack.emplace_back(id, true);
      for (const VertexId from : flow.sources()[id]) stack.emplace_back(from, false);
    }
  }
  return listed;
}

}  // namespace

Upstream::Upstream(Analysis& analysis) : analysis_(analysis), flow_(analysis.flow), roots_(flow_.size()) {
  for (Cache& cache : caches_) {
    cache.answers.resize(flow_.size());
    cache.blockers.resize(flow_.size());
    cache.later_stores.Resize(flow_.size());
    cache.watchers.Resize(flow_.size());
  }
  seen_.Resize(flow_.size());
  above_.Resize(flow_.size());
}

const Roots& Upstream::RootsOf(VertexId id) {
  seen_.Clear();
  const auto unknown = [&](VertexId at) { return roots_[at].loop_depth == kNone && seen_.Insert(at); };
  for (const VertexId at : SourcesFirst(flow_, id, unknown)) {
    const Flow::Vertex& vertex = flow_.vertex(at);
    Roots& roots = roots_[at];
    if (flow_.sources().size(at) == 0) {
      const BodyId body = vertex.is_lasting() ? kRoot : analysis_.graph.body_of(vertex.port.node);
      roots = {.state = vertex.kind == Flow::Kind::kState,
               .paired = vertex.kind == Flow::Kind::kPaired,
               .loop_depth = analysis_.nesting.loop_depth(body),
               .only = at};
      continue;
    }
    roots = roots_[*flow_.sources()[at]];
    for (const VertexId from : flow_.sources()[at]) {
      const Roots& more = roots_[from];
      roots = {.state = roots.state || more.state,
               .paired = roots.paired || more.paired,
               .loop_depth = std::min(roots.loop_depth, more.loop_depth),
               .only = roots.only == more.only ? roots.only : kNone};
    }
  }
  return roots_[id];
}

Upstream::Above Upstream::UpToClear(VertexId id, bool writes_only) {
  Cache& cache = caches_[writes_only ? 1 : 0];
  const auto blocked_first = [&](std::vector<VertexId>& stops) {
    seen_.Clear();
    return SourcesFirst(flow_, id, [&](VertexId at) {
      if (!seen_.Insert(at)) return false;
      if (cache.answers[at] == Answer::kClear) stops.push_back(at);
      return cache.answers[at] != Answer::kClear;
    });
  };
  std::vector<VertexId> stops;
  for (const VertexId at : blocked_first(stops)) {
    if (cache.answers[at] == Answer::kUnknown) Classify(at, writes_only);
  }
  stops.clear();
  Above above = {.vertices = blocked_first(stops)};
  for (const VertexId stop : stops) {
    above.vertices.push_back(stop);
    for (const VertexId later_store : cache.later_stores[stop]) above.later_stores.push_back(later_store);
  }
  return above;
}

// The event of a store or an in-place operator is the vertex's own, and counts as over.
bool Upstream::IsOver(const Access& access, VertexId id) {
  if (access.event == kNone) return false;
  const NodeId node = flow_.vertex(id).port.node;
  const EventId ready = analysis_.order.end(node);
  return !flow_.active(access.event) || access.event == ready ||
         analysis_.nesting.Exclusive(access.body, analysis_.graph.body_of(node)) ||
         analysis_.order.Before(access.event, ready);
}

bool Upstream::Blocks(const Access& access, Check& check) {
  check.blocker = access;
  const EventId ready = analysis_.order.end(flow_.vertex(check.id).port.node);
  if (access.filled == kNone || !analysis_.order.Before(ready, access.event))
    return !IsOver(access, check.id);
  if (seen_.Insert(access.filled)) check.later_stores.push_back(access.filled);
  return check.later_stores.size() > kMostLaterStores;
}

bool Upstream::EnterBlocks(VertexId neighbour, Check& check) {
  const auto body_of = [&](VertexId id) { return analysis_.graph.body_of(flow_.vertex(id).port.node); };
  if (analysis_.nesting.Exclusive(body_of(neighbour), body_of(check.id))) return false;
  if (flow_.IsFilled(neighbour) && Blocks(flow_.Filling(neighbour), check)) return true;
  if (seen_.Insert(neighbour)) check.visited.push_back(neighbour);
  return false;
}

bool Upstream::NeighboursBlock(VertexId at, Check& check) {
  if (!check.writes_only && flow_.vertex(at).output) return Blocks({kNone, kRoot, false}, check);
  for (const Access access : flow_.accesses(check.writes_only)[at]) {
    if (Blocks(access, check)) return true;
  }
  for (const VertexId to : flow_.targets(check.writes_only)[at]) {
    if (EnterBlocks(to, check)) return true;
  }
  return false;
}

// Walks up from the vertex and down to every neighbour, and notes the first access that is not over.
bool Upstream::FindBlocker(Check& check) {
  const Cache& cache = caches_[check.writes_only ? 1 : 0];
  seen_.Clear();
  above_.Clear();
  seen_.Insert(check.id);
  std::vector<VertexId> up = {check.id};
  for (std::size_t next = 0; !up.empty();) {
    const VertexId at = up.back();
    up.pop_back();
    for (const VertexId from : flow_.sources()[at]) {
      if (!above_.Insert(from)) continue;
      if (seen_.Insert(from)) check.visited.push_back(from);
      if (cache.answers[from] == Answer::kClear) {
        for (const VertexId later_store : cache.later_stores[from]) {
          if (EnterBlocks(later_store, check)) return true;
        }
        continue;
      }
      // What blocked a source most likely blocks this too, which spares a walk along a blocked chain.
      if (cache.answers[from] == Answer::kBlocked && Blocks(cache.blockers[from], check)) return true;
      up.push_back(from);
    }
    for (; next < check.visited.size(); ++next) {
      if (NeighboursBlock(check.visited[next], check)) return true;
    }
  }
  return false;
}

void Upstream::Classify(VertexId id, bool writes_only) {
  Cache& cache = caches_[writes_only ? 1 : 0];
  Check check = {id, writes_only};
  if (flow_.sources().size(id) > 0 && FindBlocker(check)) {
    cache.answers[id] = Answer::kBlocked;
    cache.blockers[id] = check.blocker;
    return;
  }
  cache.answers[id] = Answer::kClear;
  clear_.push_back(id);
  cache.later_stores.Clear(id);
  for (const VertexId later_store : check.later_stores) cache.later_stores.Add(id, later_store);
  for (const auto* watched : {&check.visited, &check.later_stores}) {
    for (const VertexId other : *watched) cache.watchers.Add(other, id);
  }
}

void Upstream::Forget(Cache& cache, VertexId id, bool itself) {
  if (itself) cache.answers[id] = Answer::kUnknown;
  std::vector<VertexId> pending = {id};
  while (!pending.empty()) {
    const VertexId at = pending.back();
    pending.pop_back();
    for (const VertexId watcher : cache.watchers[at]) {
      if (std::exchange(cache.answers[watcher], Answer::kUnknown) == Answer::kClear)
        pending.push_back(watcher);
    }
    cache.watchers.Clear(at);
  }
}

void Upstream::Follow(const Flow::Changes& changes) {
  for (Cache& cache : caches_) {
    for (const VertexId id : changes.tails) Forget(cache, id, false);
    for (const VertexId id : changes.heads) Forget(cache, id, true);
  }
  // Roots are known only where they are known for all sources, so the walk can stop at an unknown one.
  std::vector<VertexId> pending = changes.heads;
  while (!pending.empty()) {
    const VertexId at = pending.back();
    pending.pop_back();
    if (std::exchange(roots_[at], {}).loop_depth == kNone) continue;
    for (const VertexId to : flow_.targets()[at]) pending.push_back(to);
  }
}

void Upstream::ForgetSince(std::size_t count) {
  for (; clear_.size() > count; clear_.pop_back()) {
    for (Cache& cache : caches_) Forget(cache, clear_.back(), true);
  }
}

}  // namespace copyproof::prover
