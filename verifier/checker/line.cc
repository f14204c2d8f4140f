// Fact 1: the graphs match, and one order suits both.
#include <algorithm>

#include "graph/traversal.h"
#include "verifier/checker/internal.h"

namespace copyproof::checker {

Line::Line(const Graph& before, const Graph& after, const Matching& matching) : graph{&before, &after} {
  for (const Side side : kSides) {
    step_of[side].resize(graph[side]->node_limit(), kNone);
    end_of[side].resize(graph[side]->body_limit(), kNone);
  }
  std::vector<Step> open;  // The steps to come, the next one last.
  const auto open_body = [&](const Step& end) {
    open.push_back(end);
    const std::vector<Step> body = SortedBody({BodyEndedBy(kA, end), BodyEndedBy(kB, end)}, matching);
    open.insert(open.end(), body.rbegin(), body.rend());
  };
  open_body({{kNone, kNone}, Role::kReturn, 0});
  while (!open.empty()) {
    const Step step = open.back();
    open.pop_back();
    for (const Side side : kSides) {
      if (step.in(side))
        (step.ends == kNone ? step_of[side][step.node[side]] : end_of[side][BodyEndedBy(side, step)]) =
            size();
    }
    steps.push_back(step);
    if (step.ends != kNone || !IsWrapper(step.role)) continue;
    for (std::uint32_t k = before.bodies(step.node[kA]).size(); k-- > 0;)
      open_body({step.node, step.role, k});
  }
  CheckGuardedCopies();
}

std::string Line::Name(StepId id) const {
  const Side side = steps[id].node[kA] == kNone ? kB : kA;
  const NodeId node = steps[id].node[side];
  return node == kNone ? "the caller" : fmt::format("'{}'", graph[side]->node(node).name);
}

// Any order would be sound. This one puts a deleted copy late, where it reads what its consumer now does.
std::vector<Step> Line::SortedBody(Both<BodyId> body, const Matching& matching) {
  std::vector<Step> matched;
  for (const NodeId id : graph[kB]->NodesIn(body[kB]))
    matched.push_back({{matching.in_before[id], id}, graph[kB]->role(id)});
  for (const NodeId id : graph[kA]->NodesIn(body[kA])) {
    if (matching.in_after[id] == kNone) matched.push_back({{id, kNone}, graph[kA]->role(id)});
  }
  for (std::uint32_t place = 0; place < matched.size();
       ++place) {  // For now, `step_of` is a place in `matched`.
    for (const Side side : kSides) {
      if (matched[place].in(side)) step_of[side][matched[place].node[side]] = place;
    }
  }
  enum class State : std::uint8_t { kNew, kWaiting, kDone };
  std::vector<State> states(matched.size());
  std::vector<Step> sorted;
  std::vector<std::uint32_t> open;
  for (std::uint32_t place = matched.size(); place-- > 0;) open.push_back(place);
  while (!open.empty()) {
    const Step& step = matched[open.back()];
    State& state = states[open.back()];
    if (state != State::kNew) {
      if (std::exchange(state, State::kDone) == State::kWaiting) sorted.push_back(step);
      open.pop_back();
      continue;
    }
    state = State::kWaiting;
    for (const Side side : kSides) {
      if (!step.in(side)) continue;
      ForEachPredecessor(*graph[side], step.node[side], [&](NodeId from) {
        if (states[step_of[side][from]] == State::kWaiting)
          throw Abstention(Reason::kOrder, "the graphs order '{}' and '{}' in opposite ways",
                           graph[side]->node(from).name, graph[side]->node(step.node[side]).name);
        open.push_back(step_of[side][from]);
      });
    }
  }
  return sorted;
}

// A copy is *guarded* if it is pinned or converts. Each one stays as it is. And if there is one, each operand
// comes from the same result in both graphs, plain copies aside, so nothing goes round it:
//   m = TensorMove(x) converts; p = TensorMove(m); r = Exp(p)    # r comes from m; Exp(x) would not
void Line::CheckGuardedCopies() const {
  const auto guards = [&](Side side, NodeId id) {
    const bool copy = id != kNone && IsCopy(graph[side]->role(id));
    return std::pair(copy && graph[side]->node(id).pinned, copy && graph[side]->converts(id));
  };
  const auto guarded = [&](const Step& step) { return guards(kA, step.node[kA]) != std::pair(false, false); };
  const bool any = std::ranges::any_of(steps, guarded);
  Both<std::map<Port, Edge>>
      behind;  // For the result of a plain copy: the step and the result that it comes from.
  const auto origin = [&](Side side, Use use) {
    const Port source = graph[side]->source(use);
    if (!source.connected()) return Edge{kNone, 0};
    return behind[side].try_emplace(source, step_of[side][source.node], source.index).first->second;
  };
  for (StepId id = 0; id < size(); ++id) {
    const auto [in_a, in_b] = steps[id].node;
    if (guards(kA, in_a).first > guards(kB, in_b).first || guards(kA, in_a).second != guards(kB, in_b).second)
      throw Abstention(Reason::kGuardedCopy, "{} is pinned or converts in one graph only", Name(id));
    for (const Side side : kSides) {
      const NodeId node = steps[id].node[side];
      for (std::uint32_t k = 0; any && node != kNone && k < graph[side]->operand_count(node); ++k) {
        if (steps[id].role == Role::kCopy && !guarded(steps[id]))
          behind[side][{node, k}] = origin(side, {node, k});
        if (side == kB && in_a != kNone && k < graph[kA]->operand_count(in_a) &&
            origin(kA, {in_a, k}) != origin(kB, {in_b, k}))
          throw Abstention(Reason::kGuardedCopy, "{} may go round a copy that is pinned or converts",
                           Name(id));
      }
    }
  }
}

}  // namespace copyproof::checker
