// The order that a graph's edges guarantee, and reachability in it.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "verifier/prover/analysis/lists.h"
#include "verifier/prover/analysis/nesting.h"

namespace copyproof::prover {

using EventId = std::uint32_t;

struct EventEdge {
  EventId from;
  EventId to;
};

// A node is one event. A wrapper has a start and an end, and a While a test and a copy-back between them: the
// order is that of one trip. A deleted copy stays as an event that does nothing, which keeps the order
// through it.
class Order {
 public:
  enum class Scope : std::uint8_t {
    // The memory model's order, across bodies. Edges into a Merge are left out, as it need not wait for them.
    kFlattened,
    // What the `order` obligation speaks of: each body alone, with a wrapper as its start.
    kEachBody,
  };

  Order(const Graph& graph, const Nesting& nesting, Scope scope = Scope::kFlattened);

  std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  EventId start(NodeId id) const { return starts_[id]; }
  EventId test(NodeId loop) const { return starts_[loop] + 1; }
  EventId copy_back(NodeId loop) const { return starts_[loop] + 2; }
  EventId end(NodeId id) const { return starts_[id + 1] - 1; }
  NodeId node(EventId event) const { return nodes_[event]; }
  std::uint32_t rank(EventId event) const { return ranks_[event]; }  // Rises along every edge.
  const Lists<EventId>& predecessors() const { return predecessors_; }
  const Lists<EventId>& successors() const { return successors_; }

  // Whether `a` comes strictly before `b` in every schedule.
  bool Before(EventId a, EventId b);

  // Adds nothing, and returns false, if the edge would close a cycle.
  bool TryAdd(EventEdge edge);
  void Remove(EventEdge edge);

  // The edges of this order that `other` does not imply, as edges between its events. `twin_nodes` gives the
  // node of `other` for each of ours, or kNone for one to look through.
  std::vector<EventEdge> LostIn(Order& other, const std::vector<NodeId>& twin_nodes) const;

 private:
  struct Search {
    Marks seen;
    std::vector<EventId> queue;
    std::size_t next = 0;
    std::uint64_t cost = 0;
    void Start(EventId event);
  };

  // A spanning forest of the edges, numbered so that a subtree is an interval. Following the longest paths,
  // it answers most questions about a long chain at once. Edges that are added later leave it true.
  struct Forest {
    std::vector<std::uint32_t> first;
    std::vector<std::uint32_t> size;
    Forest() = default;
    Forest(const std::vector<EventId>& parents_first, const Lists<EventId>& parents);
    bool Holds(EventId ancestor, EventId event) const {
      return first[event] - first[ancestor] < size[ancestor];
    }
  };

  std::vector<EventId> ByRank() const;
  bool OnOnePath(EventId a, EventId b) const { return downward_.Holds(a, b) || upward_.Holds(b, a); }
  void LinkEachBody(const Graph& graph);
  void Link(EventId from, EventId to);
  void LinkFlattened(const Graph& graph, const Nesting& nesting);
  void LinkEdgesInto(const Graph& graph, NodeId id);
  void Rank(const Graph& graph);
  bool Advance(Search& search, const Lists<EventId>& edges, const Search* other, EventEdge span);

  std::vector<EventId> starts_;
  std::vector<NodeId> nodes_;
  std::vector<std::uint32_t> ranks_;
  Lists<EventId> predecessors_;
  Lists<EventId> successors_;
  Forest downward_;
  Forest upward_;
  Search forward_;
  Search backward_;
};

}  // namespace copyproof::prover
