#include "verifier/prover/analysis/order.h"

#include <algorithm>

#include "graph/traversal.h"

namespace copyproof::prover {
namespace {

std::uint32_t EventCount(const Graph& graph, NodeId id) {
  if (!graph.contains(id)) return 0;
  if (graph.role(id) == Role::kLoop) return 4;
  return IsWrapper(graph.role(id)) ? 2 : 1;
}

bool IsLoopBody(const Graph& graph, BodyId body) {
  const NodeId wrapper = graph.body(body).wrapper;
  return graph.role(wrapper) == Role::kLoop && graph.bodies(wrapper)[1] == body;
}

}  // namespace

Order::Order(const Graph& graph, const Nesting& nesting, Scope scope) {
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    starts_.push_back(size());
    nodes_.insert(nodes_.end(), EventCount(graph, id), id);
  }
  starts_.push_back(size());
  predecessors_.Resize(size());
  successors_.Resize(size());
  forward_.seen.Resize(size());
  backward_.seen.Resize(size());
  Rank(graph);
  if (scope == Scope::kFlattened) {
    LinkFlattened(graph, nesting);
  } else {
    LinkEachBody(graph);
  }
  std::vector<EventId> events = ByRank();
  downward_ = Forest(events, predecessors_);
  std::ranges::reverse(events);
  upward_ = Forest(events, successors_);
}

Order::Forest::Forest(const std::vector<EventId>& parents_first, const Lists<EventId>& parents)
    : first(parents_first.size()), size(parents_first.size(), 1) {
  std::vector<EventId> parent(size.size(), kNone);
  std::vector<std::uint32_t> depth(size.size());
  for (const EventId event : parents_first) {
    for (const EventId above : parents[event]) {
      if (depth[above] < depth[event]) continue;
      depth[event] = depth[above] + 1;
      parent[event] = above;
    }
  }
  for (auto event = parents_first.rbegin(); event != parents_first.rend(); ++event) {
    if (parent[*event] != kNone) size[parent[*event]] += size[*event];
  }
  std::vector<std::uint32_t> next_child(size.size());
  std::uint32_t next_root = 0;
  for (const EventId event : parents_first) {
    std::uint32_t& next = parent[event] == kNone ? next_root : next_child[parent[event]];
    first[event] = next;
    next_child[event] = next + 1;
    next += size[event];
  }
}

std::vector<EventId> Order::ByRank() const {
  std::vector<EventId> events(size());
  for (EventId event = 0; event < size(); ++event) events[rank(event)] = event;
  return events;
}

void Order::LinkEachBody(const Graph& graph) {
  for (const NodeId id : graph.Nodes()) {
    ForEachPredecessor(graph, id, [&](NodeId from) {
      if (!IsBackEdge(graph, from, id)) Link(start(from), start(id));
    });
  }
}

void Order::Link(EventId from, EventId to) {
  successors_.Add(from, to);
  predecessors_.Add(to, from);
}

// A wrapper's later events take their ranks when the walk leaves the bodies that they wait for.
void Order::Rank(const Graph& graph) {
  ranks_.assign(size(), kNone);
  std::uint32_t next = 0;
  const auto place_up_to = [&](NodeId id, EventId last) {
    for (EventId event = start(id); event <= last; ++event) {
      if (ranks_[event] == kNone) ranks_[event] = next++;
    }
  };
  std::vector<NodeId> open;
  const auto close_down_to = [&](NodeId wrapper) {
    for (; !open.empty() && open.back() != wrapper; open.pop_back())
      place_up_to(open.back(), end(open.back()));
  };
  for (const NodeId id : TopologicalOrder(graph)) {
    const NodeId wrapper = graph.wrapper_of(id);
    close_down_to(wrapper);
    if (wrapper != kNone && IsLoopBody(graph, graph.body_of(id))) place_up_to(wrapper, test(wrapper));
    place_up_to(id, start(id));
    if (IsWrapper(graph.role(id))) open.push_back(id);
  }
  close_down_to(kNone);
}

void Order::LinkEdgesInto(const Graph& graph, NodeId id) {
  const Role role = graph.role(id);
  if (role == Role::kCall) {
    for (const NodeId from : graph.control_in(id)) Link(end(from), start(id));
    if (const NodeId last = graph.return_node(graph.bodies(id)[0]); last != kNone) Link(end(last), end(id));
  } else if (!IsMerge(graph, id)) {
    ForEachPredecessor(graph, id, [&](NodeId from) { Link(end(from), start(id)); });
  }
  for (EventId event = start(id); event < end(id); ++event) Link(event, event + 1);

  const NodeId wrapper = graph.wrapper_of(id);
  if (wrapper == kNone) return;
  if (predecessors_.size(start(id)) == 0) {
    Link(IsLoopBody(graph, graph.body_of(id)) ? test(wrapper) : start(wrapper), start(id));
  }
  if (role == Role::kParameter && graph.role(wrapper) == Role::kCall) {
    const Port operand = graph.source({wrapper, graph.node(id).index});
    if (operand.connected()) Link(end(operand.node), start(id));
  }
}

void Order::LinkFlattened(const Graph& graph, const Nesting& nesting) {
  const std::vector<NodeId> nodes = graph.Nodes();
  for (const NodeId id : nodes) LinkEdgesInto(graph, id);
  for (const NodeId id : nodes) {
    const BodyId barrier = nesting.barrier(graph.body_of(id));
    if (barrier == kRoot || successors_.size(end(id)) > 0) continue;
    const NodeId wrapper = graph.body(barrier).wrapper;
    Link(end(id), IsLoopBody(graph, barrier) ? copy_back(wrapper) : start(wrapper) + 1);
  }
}

void Order::Search::Start(EventId event) {
  seen.Clear();
  seen.Insert(event);
  queue.assign(1, event);
  next = 0;
  cost = 0;
}

// Expands one event, staying within the ranks of `span`. Returns whether it met the other search.
bool Order::Advance(Search& search, const Lists<EventId>& edges, const Search* other, EventEdge span) {
  const EventId at = search.queue[search.next++];
  search.cost += edges.size(at) + 1;
  for (const EventId event : edges[at]) {
    const bool arrives = &search == &forward_ ? OnOnePath(event, span.to) : OnOnePath(span.from, event);
    if (other != nullptr && (arrives || other->seen.contains(event))) return true;
    const bool within = rank(event) >= rank(span.from) && rank(event) <= rank(span.to);
    if (within && search.seen.Insert(event)) search.queue.push_back(event);
  }
  return false;
}

// Searches from both ends and always takes the cheaper step, so a node with many edges is seldom expanded.
bool Order::Before(EventId a, EventId b) {
  if (rank(a) >= rank(b)) return false;
  if (OnOnePath(a, b)) return true;
  forward_.Start(a);
  backward_.Start(b);
  while (forward_.next < forward_.queue.size() && backward_.next < backward_.queue.size()) {
    const bool forward = forward_.cost + successors_.size(forward_.queue[forward_.next]) <=
                         backward_.cost + predecessors_.size(backward_.queue[backward_.next]);
    if (forward ? Advance(forward_, successors_, &backward_, {a, b})
                : Advance(backward_, predecessors_, &forward_, {a, b})) {
      return true;
    }
  }
  return false;
}

// Pearce and Kelly's update: only the events between the two ranks that the edge affects swap ranks.
bool Order::TryAdd(EventEdge edge) {
  if (edge.from == edge.to || Before(edge.to, edge.from)) return false;
  if (rank(edge.from) > rank(edge.to)) {
    forward_.Start(edge.to);
    backward_.Start(edge.from);
    const EventEdge span = {edge.to, edge.from};
    while (forward_.next < forward_.queue.size()) Advance(forward_, successors_, nullptr, span);
    while (backward_.next < backward_.queue.size()) Advance(backward_, predecessors_, nullptr, span);
    std::vector<EventId> moved;
    std::vector<std::uint32_t> free_ranks;
    for (Search* search : {&backward_, &forward_}) {
      std::ranges::sort(search->queue, {}, [&](EventId event) { return rank(event); });
      for (const EventId event : search->queue) {
        moved.push_back(event);
        free_ranks.push_back(rank(event));
      }
    }
    std::ranges::sort(free_ranks);
    for (std::size_t k = 0; k < moved.size(); ++k) ranks_[moved[k]] = free_ranks[k];
  }
  Link(edge.from, edge.to);
  return true;
}

void Order::Remove(EventEdge edge) {
  successors_.Remove(edge.from, edge.to);
  predecessors_.Remove(edge.to, edge.from);
}

std::vector<EventEdge> Order::LostIn(Order& other, const std::vector<NodeId>& twin_nodes) const {
  std::vector<EventId> twins(size(), kNone);
  for (EventId event = 0; event < size(); ++event) {
    if (const NodeId id = twin_nodes[node(event)]; id != kNone)
      twins[event] = other.start(id) + event - start(node(event));
  }
  std::vector<EventEdge> lost;
  Lists<EventId> looked_through;
  looked_through.Resize(size());
  std::vector<EventId> earlier;
  for (const EventId event : ByRank()) {
    earlier.clear();
    for (const EventId from : predecessors_[event]) {
      if (twins[from] != kNone) earlier.push_back(twins[from]);
      for (const EventId beyond : looked_through[from]) earlier.push_back(beyond);
    }
    std::ranges::sort(earlier);
    earlier.erase(std::unique(earlier.begin(), earlier.end()), earlier.end());
    for (const EventId from : earlier) {
      if (twins[event] == kNone) {
        looked_through.Add(event, from);
      } else if (!other.Before(from, twins[event])) {
        lost.push_back({from, twins[event]});
      }
    }
  }
  return lost;
}

}  // namespace copyproof::prover
