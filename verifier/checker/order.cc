// Fact 2, and the order that fact 5 rests on.
#include <algorithm>
#include <numeric>

#include "graph/traversal.h"
#include "verifier/checker/internal.h"

namespace copyproof::checker {

Order::Order(StepId size, const std::vector<Edge>& edges, Work& work) : work_(work), size_(size) {
  for (const std::size_t way : {kForward, kBackward}) {
    first_[way].resize(size + 1);
    ends_[way].resize(edges.size());
    seen_[way].resize(size);
    for (const auto& [from, to] : edges) ++first_[way][way == kForward ? from : to];
    std::partial_sum(first_[way].begin(), first_[way].end(), first_[way].begin());
    for (const auto& [from, to] : edges)
      ends_[way][--first_[way][way == kForward ? from : to]] = way == kForward ? to : from;
  }
  FindSpine();
}

void Order::FindSpine() {
  std::vector<std::uint32_t> depth(size_);
  for (StepId id = 0; id < size_; ++id) {
    for (const StepId from : Next(kBackward, id)) depth[id] = std::max(depth[id], depth[from] + 1);
  }
  joins_spine_.resize(size_, kNone);
  leaves_spine_.resize(size_, 0);
  for (StepId id = std::ranges::max_element(depth) - depth.begin();;) {
    joins_spine_[id] = id;
    leaves_spine_[id] = id + 1;
    if (depth[id] == 0) break;
    id = std::ranges::max(Next(kBackward, id), {}, [&](StepId from) { return depth[from]; });
  }
  for (StepId id = 0, back = size_ - 1; id < size_; ++id, --back) {
    for (const StepId from : Next(kBackward, id))
      leaves_spine_[id] = std::max(leaves_spine_[id], leaves_spine_[from]);
    for (const StepId to : Next(kForward, back))
      joins_spine_[back] = std::min(joins_spine_[back], joins_spine_[to]);
  }
}

// Steps that are far apart are mostly ordered by way of the spine. Else two searches run towards each other,
// and the one that has cost less goes next.
bool Order::Leads(StepId from, StepId to) {
  if (from == to || joins_spine_[from] < leaves_spine_[to]) return true;
  seen_[kForward][from] = seen_[kBackward][to] = ++search_;
  found_[kForward] = {from};
  found_[kBackward] = {to};
  Both<std::size_t> done = {0, 0};
  Both<std::size_t> cost = {0, 0};
  while (done[kForward] < found_[kForward].size() && done[kBackward] < found_[kBackward].size()) {
    const auto next = [&](std::size_t way) { return Next(way, found_[way][done[way]]); };
    const auto next_cost = [&](std::size_t way) { return cost[way] + next(way).size(); };
    const std::size_t way = next_cost(kForward) < next_cost(kBackward) ? kForward : kBackward;
    cost[way] = next_cost(way);
    work_.Spend(next(way).size());
    for (const StepId id : next(way)) {
      if (seen_[1 - way][id] == search_) return true;
      if (from < id && id < to && std::exchange(seen_[way][id], search_) != search_)
        found_[way].push_back(id);
    }
    ++done[way];
  }
  return false;
}

// A step is *intact* if `other` puts it after all that it follows here, exempt steps aside. That is so if
// each walk back from it, through exempt steps, meets an intact step that leads to it in `other`.
//   a = F(); n = NoOp() after a; b = G() after n    # without n, b is intact if it waits for a
Edge Order::LostIn(Order& other, const std::function<bool(StepId)>& exempt) const {
  std::vector<bool> intact(size_);
  std::vector<StepId> stand_in(size_);  // Cuts short a chain of steps that are not intact.
  std::vector<StepId> walked_for(size_, kNone);
  std::vector<StepId> open;
  for (StepId id = 0; id < size_; ++id) {
    const std::span<const StepId> before = Next(kBackward, id);
    intact[id] = !exempt(id) || !other.Next(kForward, id).empty();  // Else it is of no use to later steps.
    for (open.assign(before.begin(), before.end()); intact[id] && !open.empty();) {
      const StepId from = stand_in[open.back()];
      open.pop_back();
      if (std::exchange(walked_for[from], id) == id || (intact[from] && other.Leads(from, id))) continue;
      if (!exempt(from) && !exempt(id)) return {from, id};
      intact[id] = exempt(from);
      work_.Spend(Next(kBackward, from).size());
      for (const StepId earlier : Next(kBackward, from)) open.push_back(earlier);
    }
    stand_in[id] = !intact[id] && before.size() == 1 ? stand_in[before[0]] : id;
  }
  return {kNone, kNone};
}

// A wrapper's bodies are put one after another. That is true of a loop, whose trips are too, so one trip
// shows all its races. The bodies of an If exclude each other, which is as good:
//   i = If(c, x) { a = Data(1); w = Scale(inout a) } { b = Data(1); r = Exp(b) }    # w and r do not race
Order RunOrder(const Line& line, Side side, Work& work) {
  const Graph& graph = *line.graph[side];
  std::vector<Edge> edges;
  std::vector<StepId> start(graph.body_limit(), kNone);              // What the whole body waits for,
  std::vector<StepId> awaited(graph.body_limit(), line.size() - 1);  // and what waits for the whole body.
  const auto done = [&](NodeId id) {
    if (graph.role(id) != Role::kCall) return line.LastStep(side, id);
    const NodeId returns = graph.return_node(graph.bodies(id)[0]);
    return line.step_of[side][returns == kNone ? id : returns];
  };
  for (StepId id = 0; id < line.size(); ++id) {
    const Step& step = line.steps[id];
    const NodeId node = step.node[side];
    if (step.ends != kNone || node == kNone) continue;
    const BodyId body = graph.body_of(node);
    const auto wait_for = [&](NodeId from) { edges.emplace_back(done(from), id); };
    if (body != kRoot) edges.emplace_back(start[body], id);
    if (step.role == Role::kCall) {
      std::ranges::for_each(graph.control_in(node), wait_for);
    } else {
      ForEachPredecessor(graph, node, wait_for);
    }
    if (step.role == Role::kParameter) {
      const Port source = graph.source({graph.wrapper_of(node), graph.node(node).index});
      if (source.connected()) wait_for(source.node);
    }
    StepId last = id;
    for (const BodyId inner : graph.bodies(node)) {
      start[inner] = last;
      awaited[inner] = step.role == Role::kCall ? awaited[body] : line.end_of[side][inner];
      if (step.role != Role::kCall) last = edges.emplace_back(last, awaited[inner]).second;
    }
    edges.emplace_back(last, awaited[body]);
  }
  return {line.size(), edges, work};
}

void CheckNodeOrder(const Line& line, Work& work) {
  const auto order_of = [&](Side side) {
    const Graph& graph = *line.graph[side];
    std::vector<Edge> edges;
    for (const NodeId id : graph.Nodes()) {
      ForEachPredecessor(graph, id, [&](NodeId from) {
        edges.emplace_back(line.step_of[side][from], line.step_of[side][id]);
      });
    }
    return Order(line.size(), edges, work);
  };
  Order in_b = order_of(kB);
  const auto [from, to] = order_of(kA).LostIn(in_b, [&](StepId id) {
    return IsCopy(line.steps[id].role) || line.steps[id].role == Role::kNoOp || !line.steps[id].in(kB);
  });
  if (from != kNone)
    throw Abstention(Reason::kOrder, "{} no longer waits for {}", line.Name(to), line.Name(from));
}

}  // namespace copyproof::checker
