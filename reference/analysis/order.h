// Which steps run before which, with calls inlined.
//
// An event is a node's own step (a wrapper's start), or the end of a body. The end of a loop's condition is
// its test, and the end of its body is its copy-back. The bodies of an If, Case or While are chained one
// after the other, so `Before(a, b)` means: if both run, in the same trips of the loops around both, then a
// runs first. A deleted copy stays as a waypoint, since its deletion keeps all order.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace copyproof::analysis {

using Event = std::uint32_t;  // A node's id is its event.

class Order {
 public:
  explicit Order(const Graph& graph);

  Event EndOf(BodyId body) const { return graph_.node_limit() + body; }
  Event Last() const { return EndOf(kRoot); }  // Outputs and final contents are taken here.
  Event ExitOf(NodeId id) const;               // What the node's successors wait for.

  bool Before(Event a, Event b) { return a != b && (b == Last() || Reaches(a, b, Link::kOrders)); }
  bool NotAfter(Event a, Event b) { return a == b || Before(a, b); }
  // The same, if a Merge waited for all its predecessors, as other nodes do.
  bool NotAfterIfMergesWait(Event a, Event b) { return a == b || Reaches(a, b, Link::kIntoMerge); }
  // Whether a path of the graph's own edges leads from one node to another, even one that orders nothing.
  bool Leads(NodeId from, NodeId to) { return from == to || Reaches(from, to, Link::kIntoCall); }

  // The steps that wait for `copy` with nothing that touches memory in between; or just `copy`, if they are
  // many. The copy can be put off until the first of them runs, and nobody can tell.
  std::vector<Event> FirstSuccessors(NodeId copy) const { return NearestSteps(copy, kForward); }
  // The reverse: it can run as soon as the last of these has.
  std::vector<Event> LastPredecessors(NodeId copy) const { return NearestSteps(copy, kBackward); }

  // No event has a higher rank than one after it. Ranks only ever fall.
  std::uint32_t rank(Event event) const { return events_[event].rank; }
  // A fixed numbering that follows the data edges, and gives the events of each body one interval.
  std::uint32_t position(Event event) const { return events_[event].position; }

  bool InBody(Event event, BodyId body) const;  // At any depth.
  bool InWrapper(Event event, NodeId wrapper) const;
  BodyId BodyOf(Event event) const;
  BodyId BodyAround(Event event, NodeId wrapper) const;  // The wrapper's body that holds it, or kNone.
  // The innermost body around `body`, itself included, that belongs to an If, Case or While. Else the root.
  BodyId BarrierOf(BodyId body) const { return bodies_[body].barrier; }
  NodeId LoopAround(Event event) const { return bodies_[BodyOf(event)].loop; }  // The innermost, or kNone.
  // Whether they lie in different branches of one If or Case.
  bool Exclusive(Event a, Event b) const;

  // Follows a new control edge, which must close no cycle.
  void AddControl(ControlEdge edge);

 private:
  // A search for one kind also follows the kinds above it.
  enum class Link : std::uint8_t {
    kOrders,
    kIntoMerge,  // A Merge waits for only one of its predecessors.
    kIntoCall,   // A call's operand holds up the body's Data, not its start.
  };
  enum Direction : std::uint8_t { kForward, kBackward };

  struct Edge {
    std::array<Event, 2> far_end;       // By direction,
    std::array<std::uint32_t, 2> next;  // as is the next edge of the near end.
    Link link;
  };
  // An event's place in a depth-first numbering of a spanning forest.
  struct Subtree {
    std::uint32_t first = 0;
    std::uint32_t size = 1;
    bool Holds(const Subtree& other) const { return other.first - first < size; }
  };
  struct EventLinks {
    std::uint32_t position = 0;
    std::uint32_t rank = 0;
    std::array<std::uint32_t, 2> first_edge = {kNone, kNone};
    std::array<Subtree, 2> subtree;
    std::array<std::uint32_t, 2> seen = {0, 0};
  };
  struct BodyLinks {
    Event start = kNone;
    BodyId barrier = kRoot;
    NodeId loop = kNone;
  };

  std::vector<Event> NumberEvents();
  void OpenBodies(NodeId wrapper);
  void AddEdge(Event from, Event to, Link link = Link::kOrders);
  void AddEdgesInto(NodeId id);
  void TieLooseEnds(const std::vector<Event>& sequence);
  void GrowForest(const std::vector<Event>& sequence, Direction direction);
  bool InOneTree(Event a, Event b) const;
  bool Reaches(Event a, Event b, Link weakest);
  bool TouchesNoMemory(Event event) const;
  std::vector<Event> NearestSteps(NodeId copy, Direction direction) const;

  const Graph& graph_;
  std::vector<EventLinks> events_;
  std::vector<BodyLinks> bodies_;
  std::vector<Edge> edges_;
  std::uint32_t search_ = 0;
  std::array<std::vector<std::uint32_t>, 2> open_;  // The next edge of each event that a search has open.
};

}  // namespace copyproof::analysis
