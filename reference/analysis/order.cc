#include "reference/analysis/order.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"

namespace copyproof::analysis {

Order::Order(const Graph& graph)
    : graph_(graph),
      events_(std::size_t{graph.node_limit()} + graph.body_limit()),
      bodies_(graph.body_limit()) {
  std::vector<Event> sequence = NumberEvents();
  edges_.reserve(graph.use_limit() + events_.size());
  for (const Event event : sequence) {
    if (event < graph.node_limit()) AddEdgesInto(event);
  }
  TieLooseEnds(sequence);
  GrowForest(sequence, kForward);
  std::ranges::reverse(sequence);
  GrowForest(sequence, kBackward);
}

Event Order::ExitOf(NodeId id) const {
  return IsWrapper(graph_.role(id)) ? EndOf(graph_.bodies(id).back()) : id;
}

BodyId Order::BodyOf(Event event) const {
  return event < graph_.node_limit() ? graph_.body_of(event) : event - graph_.node_limit();
}

bool Order::InBody(Event event, BodyId body) const {
  return body == kRoot ||
         (position(bodies_[body].start) < position(event) && position(event) <= position(EndOf(body)));
}

bool Order::InWrapper(Event event, NodeId wrapper) const {
  return position(wrapper) < position(event) && position(event) <= position(ExitOf(wrapper));
}

BodyId Order::BodyAround(Event event, NodeId wrapper) const {
  if (!InWrapper(event, wrapper)) return kNone;
  return *std::ranges::partition_point(graph_.bodies(wrapper),
                                       [&](BodyId body) { return position(EndOf(body)) < position(event); });
}

bool Order::Exclusive(Event a, Event b) const {
  for (BodyId body = BarrierOf(BodyOf(a)); !InBody(b, body);) {
    const NodeId wrapper = graph_.body(body).wrapper;
    if (InWrapper(b, wrapper)) return graph_.role(wrapper) == Role::kBranch;
    body = BarrierOf(graph_.body_of(wrapper));
  }
  return false;
}

std::vector<Event> Order::NumberEvents() {
  std::vector<Event> sequence;
  sequence.reserve(events_.size());
  std::vector<BodyId> open = {kRoot};
  const auto close_body = [&] {
    sequence.push_back(EndOf(open.back()));
    open.pop_back();
  };
  for (const NodeId id : TopologicalOrder(graph_)) {
    while (open.back() != graph_.body_of(id)) close_body();
    sequence.push_back(id);
    OpenBodies(id);
    open.insert(open.end(), graph_.bodies(id).rbegin(), graph_.bodies(id).rend());
  }
  while (!open.empty()) close_body();
  for (std::uint32_t k = 0; k < sequence.size(); ++k) events_[sequence[k]] = {.position = k, .rank = k};
  return sequence;
}

void Order::OpenBodies(NodeId wrapper) {
  Event start = wrapper;
  for (const BodyId body : graph_.bodies(wrapper)) {
    bodies_[body] = bodies_[graph_.body_of(wrapper)];
    bodies_[body].start = std::exchange(start, EndOf(body));
    if (graph_.role(wrapper) != Role::kCall) bodies_[body].barrier = body;
    if (graph_.role(wrapper) == Role::kLoop) bodies_[body].loop = wrapper;
  }
}

void Order::AddEdge(Event from, Event to, Link link) {
  const auto edge = static_cast<std::uint32_t>(edges_.size());
  edges_.push_back({{to, from},
                    {std::exchange(events_[from].first_edge[kForward], edge),
                     std::exchange(events_[to].first_edge[kBackward], edge)},
                    link});
}

void Order::AddEdgesInto(NodeId id) {
  const bool call = graph_.role(id) == Role::kCall;
  const Link link = IsMerge(graph_, id) ? Link::kIntoMerge : Link::kOrders;
  bool waits = false;
  const auto add = [&](NodeId from, Link kind) {
    if (link == Link::kIntoMerge && IsBackEdge(graph_, from, id)) return;
    AddEdge(ExitOf(from), id, kind);
    waits = waits || kind == Link::kOrders;
  };
  for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
    if (const Port source = graph_.source({id, k}); source.connected()) {
      add(source.node, call ? Link::kIntoCall : link);
    }
  }
  for (const NodeId from : graph_.control_in(id)) add(from, link);
  const BodyId body = graph_.body_of(id);
  if (!waits && body != kRoot) AddEdge(bodies_[body].start, id);
  if (graph_.role(id) == Role::kParameter && graph_.role(graph_.wrapper_of(id)) == Role::kCall) {
    const Port source = graph_.source({graph_.wrapper_of(id), graph_.node(id).index});
    if (source.connected()) AddEdge(ExitOf(source.node), id);
  }
  for (const BodyId inner : graph_.bodies(id)) {
    AddEdge(bodies_[inner].start, EndOf(inner));
    if (call && graph_.return_node(inner) != kNone) AddEdge(graph_.return_node(inner), EndOf(inner));
  }
}

// What nothing waits for still runs before the end of the nearest barrier around it.
void Order::TieLooseEnds(const std::vector<Event>& sequence) {
  std::vector<bool> awaited(events_.size());
  for (const Edge& edge : edges_) {
    if (edge.link == Link::kOrders) awaited[edge.far_end[kBackward]] = true;
  }
  for (const Event event : sequence) {
    if (awaited[event] || event == Last()) continue;
    const NodeId node = event < graph_.node_limit() ? event : graph_.body(BodyOf(event)).wrapper;
    AddEdge(event, EndOf(BarrierOf(graph_.body_of(node))));
  }
}

// Hangs each event from the neighbour that ends the longest path to it. The forest then holds the graph's
// spine, and most questions about distant events are answered by it after a few steps of search.
void Order::GrowForest(const std::vector<Event>& sequence, Direction direction) {
  const Direction back = direction == kForward ? kBackward : kForward;
  std::vector<Event> parent(events_.size(), kNone);
  std::vector<std::uint32_t> depth(events_.size());
  for (const Event event : sequence) {
    for (std::uint32_t edge = events_[event].first_edge[back]; edge != kNone;
         edge = edges_[edge].next[back]) {
      const Event neighbour = edges_[edge].far_end[back];
      if (edges_[edge].link != Link::kOrders || depth[neighbour] < depth[event]) continue;
      parent[event] = neighbour;
      depth[event] = depth[neighbour] + 1;
    }
  }
  const auto subtree = [&](Event event) -> Subtree& { return events_[event].subtree[direction]; };
  for (auto event = sequence.rbegin(); event != sequence.rend(); ++event) {
    if (parent[*event] != kNone) subtree(parent[*event]).size += subtree(*event).size;
  }
  std::uint32_t next_root = 0;
  std::vector<std::uint32_t> next_child(events_.size());
  for (const Event event : sequence) {
    std::uint32_t& next = parent[event] == kNone ? next_root : next_child[parent[event]];
    subtree(event).first = std::exchange(next, next + subtree(event).size);
    next_child[event] = subtree(event).first + 1;
  }
}

bool Order::InOneTree(Event a, Event b) const {
  return events_[a].subtree[kForward].Holds(events_[b].subtree[kForward]) ||
         events_[b].subtree[kBackward].Holds(events_[a].subtree[kBackward]);
}

// Searches from both ends, one edge at a time, among the events whose ranks lie between theirs. It stops when
// either end runs out, so an event with thousands of edges costs nothing unless both ends meet one.
bool Order::Reaches(Event a, Event b, Link weakest) {
  if (rank(a) > rank(b)) return false;
  if (InOneTree(a, b)) return true;
  if (++search_ == 0) {
    for (EventLinks& event : events_) event.seen = {0, 0};
    search_ = 1;
  }
  const auto open = [&](Event event, Direction direction) {
    events_[event].seen[direction] = search_;
    if (const std::uint32_t edge = events_[event].first_edge[direction]; edge != kNone) {
      open_[direction].push_back(edge);
    }
  };
  for (auto& edges : open_) edges.clear();
  open(a, kForward);
  open(b, kBackward);
  for (Direction direction = kForward; !open_[direction].empty();) {
    const Direction other = direction == kForward ? kBackward : kForward;
    const Edge& edge = edges_[open_[direction].back()];
    open_[direction].pop_back();
    if (edge.next[direction] != kNone) open_[direction].push_back(edge.next[direction]);
    const Event event = edge.far_end[direction];
    if (edge.link <= weakest && rank(a) <= rank(event) && rank(event) <= rank(b) &&
        events_[event].seen[direction] != search_) {
      if (events_[event].seen[other] == search_) return true;
      if (direction == kForward ? InOneTree(event, b) : InOneTree(a, event)) return true;
      open(event, direction);
    }
    direction = other;
  }
  return false;
}

bool Order::TouchesNoMemory(Event event) const {
  if (event >= graph_.node_limit()) {
    return event != Last() && graph_.role(graph_.body(BodyOf(event)).wrapper) == Role::kCall;
  }
  const Role role = graph_.role(event);
  if (role == Role::kView) return graph_.operand_count(event) == 1;
  if (IsCopy(role)) return !graph_.contains(event);
  return role != Role::kOperator && role != Role::kBranch && role != Role::kLoop;
}

std::vector<Event> Order::NearestSteps(NodeId copy, Direction direction) const {
  constexpr std::size_t kMostEdges = 64;
  std::vector<Event> met = {copy};
  std::vector<Event> steps;
  std::size_t edges = 0;
  for (std::size_t k = 0; k < met.size(); ++k) {
    if (k > 0 && !TouchesNoMemory(met[k])) {
      steps.push_back(met[k]);
      continue;
    }
    for (std::uint32_t at = events_[met[k]].first_edge[direction]; at != kNone;
         at = edges_[at].next[direction]) {
      const Edge& edge = edges_[at];
      if (edge.link == Link::kIntoMerge || ++edges > kMostEdges) return {copy};
      const Event next = edge.far_end[direction];
      if (edge.link == Link::kOrders && std::ranges::find(met, next) == met.end()) met.push_back(next);
    }
  }
  return steps;
}

void Order::AddControl(ControlEdge edge) {
  AddEdge(ExitOf(edge.from), edge.to, IsMerge(graph_, edge.to) ? Link::kIntoMerge : Link::kOrders);
  const std::uint32_t ceiling = rank(edge.to);
  std::vector<Event> open = {ExitOf(edge.from)};
  while (!open.empty()) {
    EventLinks& event = events_[open.back()];
    open.pop_back();
    if (event.rank <= ceiling) continue;
    event.rank = ceiling;
    for (std::uint32_t at = event.first_edge[kBackward]; at != kNone; at = edges_[at].next[kBackward]) {
      open.push_back(edges_[at].far_end[kBackward]);
    }
  }
}

}  // namespace copyproof::analysis
