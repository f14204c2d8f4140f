// Fact 1: the graphs match, and one order suits both.
#include <algorithm>
#include <memory_resource>
#include <tuple>

#include "graph/traversal.h"
#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

bool SameNode(const Graph& a, NodeId in_a, const Graph& b, NodeId in_b) {
  const Node& x = a.node(in_a);
  const Node& y = b.node(in_b);
  bool same = x.type == y.type && a.role(in_a) == b.role(in_b) && x.index == y.index &&
              a.bodies(in_a).size() == b.bodies(in_b).size() && x.operands.size() == y.operands.size();
  for (std::uint32_t k = 0; same && k < x.operands.size(); ++k) {
    same = a.writes({in_a, k}) == b.writes({in_b, k}) &&
           (a.body_of(in_a) == kRoot || x.operands[k].returns == y.operands[k].returns);
  }
  for (std::uint32_t k = 0; same && k < std::min(x.results.size(), y.results.size()); ++k) {
    same = a.aliased_operand({in_a, k}) == b.aliased_operand({in_b, k}) &&
           a.store({in_a, k}) == b.store({in_b, k}) &&
           (a.role(in_a) == Role::kCopy || !KnownToDiffer(x.results[k].type, y.results[k].type));
  }
  // The notation leaves out an unused result that has a buffer of its own.
  const auto& [graph, id] = x.results.size() > y.results.size() ? std::tie(a, in_a) : std::tie(b, in_b);
  for (Port port = {id, std::min(a.result_count(in_a), b.result_count(in_b))};
       same && port.index < graph.result_count(id); ++port.index) {
    same = graph.uses(port).empty() && graph.store(port).empty() &&
           (graph.role(id) == Role::kView || graph.aliased_operand(port) == kNone);
  }
  return same;
}

// Whether the node is a pinned copy, and whether it is one that converts.
Both<bool> Guards(const Graph& graph, NodeId id) {
  if (id == kNone || graph.role(id) != Role::kCopy) return {};
  return {graph.node(id).pinned, graph.converts(id)};
}

// The operand whose contents a result passes on, if any.
Use PassedOn(const Graph& graph, Port port) {
  const Role role = graph.role(port.node);
  if (role == Role::kParameter) return {graph.wrapper_of(port.node), graph.node(port.node).index};
  if (role == Role::kCopy || role == Role::kLoop) return {port.node, port.index};
  return role == Role::kView ? Use{port.node, 0} : Use{};
}

}  // namespace

Line::Line(const Graph& before, const Graph& after) : graph{&before, &after} {
  if (before.reuse() != after.reuse()) throw Abstention(Reason::kDifferent, "the reuse options differ");
  for (const Side side : kSides) {
    step_of[side].resize(graph[side]->node_limit(), kNone);
    end_of[side].resize(graph[side]->body_limit(), kNone);
  }
  std::vector<Step> open;  // The steps to come, the next one last.
  const auto open_body = [&](const Step& end) {
    open.push_back(end);
    const std::vector<Step> body = SortedBody({BodyEndedBy(kA, end), BodyEndedBy(kB, end)});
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

// Pairs nodes by name, and NetOutputs whatever their names. Leaves each node's place in `step_of`.
std::vector<Step> Line::MatchedBody(Both<BodyId> body) {
  const auto key = [&](Side side, NodeId id) {
    return graph[side]->role(id) == Role::kReturn ? std::string_view() : graph[side]->node(id).name;
  };
  std::vector<Step> matched;
  const Both<std::vector<NodeId>> nodes = {graph[kA]->NodesIn(body[kA]), graph[kB]->NodesIn(body[kB])};
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::string_view, std::uint32_t> places(2 * nodes[kA].size(), &arena);
  for (const Side side : {kB, kA}) {
    for (const NodeId id : nodes[side]) {
      const auto [place, added] = places.try_emplace(key(side, id), matched.size());
      if (added) matched.push_back({{kNone, kNone}, graph[side]->role(id)});
      if (std::exchange(matched[place->second].node[side], id) != kNone)
        throw Abstention(Reason::kDifferent, "two nodes are named '{}'", place->first);
      step_of[side][id] = place->second;
    }
  }
  for (const Step& step : matched) {
    const bool fits = step.in(kA) && step.in(kB)
                          ? SameNode(*graph[kA], step.node[kA], *graph[kB], step.node[kB])
                          : step.role == Role::kCopy || step.role == Role::kNoOp;
    const Side side = step.in(kA) ? kA : kB;
    if (!fits)
      throw Abstention(Reason::kDifferent, "the graphs differ in '{}'",
                       graph[side]->node(step.node[side]).name);
  }
  return matched;
}

// Any order would be sound. This one puts a deleted copy late, where it reads what its consumer now does.
std::vector<Step> Line::SortedBody(Both<BodyId> body) {
  const std::vector<Step> matched = MatchedBody(body);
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
        if (IsBackEdge(*graph[side], from, step.node[side])) return;
        if (states[step_of[side][from]] == State::kWaiting)
          throw Abstention(Reason::kOrder, "the graphs order '{}' and '{}' in opposite ways",
                           graph[side]->node(from).name, graph[side]->node(step.node[side]).name);
        open.push_back(step_of[side][from]);
      });
    }
  }
  return sorted;
}

// A copy is *guarded* if it is pinned or converts. Each one stays, and each operand keeps its *gate*: the
// nearest result behind it, across other copies, views and Data, that is a guarded copy's, or a wrapper's
// with a gate behind it. The operands at a gate keep theirs in turn, so nothing goes round a guarded copy.
//   m = TensorMove(x) converts; v = Reshape(m); r = Exp(v)    # the gate of r is m; Exp(x) would have none
void Line::CheckGuardedCopies() const {
  const auto plain = [&](const Step& step) {
    return step.role != Role::kCopy || std::ranges::all_of(kSides, [&](Side side) {
             return Guards(*graph[side], step.node[side]) == Both<bool>{};
           });
  };
  if (std::ranges::all_of(steps, plain)) return;
  Both<std::vector<Port>> gates = {std::vector<Port>(graph[kA]->port_limit()),
                                   std::vector<Port>(graph[kB]->port_limit())};
  const auto gate = [&](Side side, Use use) {
    const Port source = use.node == kNone ? Port{} : graph[side]->source(use);
    return source.connected() ? gates[side][graph[side]->port_number(source)] : Port{};
  };
  for (const Step& step : steps) {
    const NodeId in_a = step.node[kA];
    for (const Side side : kSides) {
      const NodeId id = step.node[side];
      for (std::uint32_t k = 0; id != kNone && k < graph[side]->result_count(id); ++k) {
        Port& own = gates[side][graph[side]->port_number({id, k})];
        if (step.ends == kNone) own = gate(side, PassedOn(*graph[side], {id, k}));
        const bool returned = step.ends != kNone && step.role != Role::kLoop &&
                              gate(kA, graph[kA]->returned(BodyEndedBy(kA, step), k)).connected();
        if (returned || Guards(*graph[kA], in_a) != Both<bool>{}) own = {in_a, k};
      }
    }
  }
  for (StepId id = 0; id < size(); ++id) {
    const auto [in_a, in_b] = steps[id].node;
    const auto [was_pinned, converted] = Guards(*graph[kA], in_a);
    const auto [is_pinned, converts] = Guards(*graph[kB], in_b);
    if (converted != converts || (was_pinned && !is_pinned))
      throw Abstention(Reason::kGuardedCopy, "{} is pinned or converts in one graph only", Name(id));
    for (std::uint32_t k = 0; in_a != kNone && in_b != kNone && k < graph[kA]->operand_count(in_a); ++k) {
      if (const Port old = gate(kA, {in_a, k}); old.connected() && old != gate(kB, {in_b, k}))
        throw Abstention(Reason::kGuardedCopy, "{} goes round '{}'", Name(id),
                         graph[kA]->node(old.node).name);
    }
  }
}

}  // namespace copyproof::checker
