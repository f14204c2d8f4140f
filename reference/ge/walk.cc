#include "reference/ge/walk.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "graph/traversal.h"
#include "reference/layout/ge_types.h"

namespace copyproof::ge {
namespace {

constexpr std::size_t kDeepestNesting = 25;
constexpr std::size_t kVisitsForEachNode = 10;
constexpr std::size_t kMostEdgesInTurn = 1000;  // A node with more waits for an empty queue.

std::vector<NodeId> Distinct(std::vector<NodeId> nodes) {
  if (nodes.size() <= 1) return nodes;
  std::unordered_set<NodeId> met;
  std::erase_if(nodes, [&](NodeId id) { return !met.insert(id).second; });
  return nodes;
}

struct NodeState {
  bool seen = false;  // Has been in the queue.
  bool due_again = false;
  std::uint32_t ready_operands = 0;  // So many of the first operands are known to have seen producers.
};

// One walk over one body: breadth first, then once more over the neighbours of what was deleted.
class BodyWalk {
 public:
  BodyWalk(const Graph& graph, BodyId body, std::size_t depth, std::vector<NodeState>& states)
      : graph_(graph), depth_(depth), states_(states) {
    std::vector<NodeId> starts;
    for (const NodeId id : graph.NodesIn(body)) {
      states_[id] = {};
      visits_left_ += kVisitsForEachNode;
      std::size_t edges = 0;
      ForEachPredecessor(graph, id, [&](NodeId) { ++edges; });
      if (edges == 0) starts.push_back(id);
      if (edges > kMostEdgesInTurn) crowded_.push_back(id);
    }
    for (const bool inputs : {true, false}) {
      for (const NodeId id : starts) {
        if (IsWalkedFirst(graph, id) == inputs) Enqueue(id);
      }
    }
  }

  std::size_t depth() const { return depth_; }

  // Offers one node and gives it, or kNone at the end. A deletion within a node's bodies changes no edge of
  // this body, so its successors can be queued before they are walked.
  NodeId Step(const Rules::Offer& offer) {
    const NodeId id = Pop();
    if (id == kNone) return kNone;
    if (graph_.node(id).type == kTensorMove) {
      std::vector<NodeId> successors = Successors(graph_, id);
      const std::vector<NodeId> predecessors = Predecessors(graph_, id);
      if (offer(id)) {
        for (const NodeId neighbour : predecessors) LookAgainAt(neighbour);
        for (const NodeId neighbour : successors) LookAgainAt(neighbour);
        std::ranges::sort(successors, {}, [&](NodeId to) -> auto& { return graph_.node(to).name; });
        for (const NodeId to : successors) EnqueueInTurn(to);
        return id;
      }
    }
    ForEachSuccessor(graph_, id, [&](NodeId to) { EnqueueInTurn(to); });
    return id;
  }

 private:
  NodeId Pop() {
    while (visits_left_ > 0) {
      if (queue_.empty()) Refill();
      if (queue_.empty()) break;
      const NodeId id = queue_.front();
      queue_.pop_front();
      if (!graph_.contains(id)) continue;
      states_[id].due_again = false;
      --visits_left_;
      return id;
    }
    return kNone;
  }

  void Refill() {
    for (const NodeId id : crowded_) {
      if (!states_[id].seen && IsReady(id)) Enqueue(id);
    }
    for (const NodeId id : std::exchange(again_, {})) {
      if (std::exchange(states_[id].due_again, false)) Enqueue(id);
    }
  }

  void Enqueue(NodeId id) {
    states_[id].seen = true;
    queue_.push_back(id);
  }

  void EnqueueInTurn(NodeId id) {
    if (!states_[id].seen && !std::ranges::binary_search(crowded_, id) && IsReady(id)) Enqueue(id);
  }

  void LookAgainAt(NodeId id) {
    if (!states_[id].seen && !IsReady(id)) return;
    if (!std::exchange(states_[id].due_again, true)) again_.push_back(id);
  }

  bool CountsAsSeen(NodeId id) const {
    return id == kNone || states_[id].seen || Is(graph_, id, Construct::kNextIteration);
  }

  // A deletion only ever moves an operand to a producer that has been seen, so the count stays true.
  bool IsReady(NodeId id) {
    std::uint32_t& ready = states_[id].ready_operands;
    while (ready < graph_.operand_count(id) && CountsAsSeen(graph_.source({id, ready}).node)) ++ready;
    return ready == graph_.operand_count(id) &&
           std::ranges::all_of(graph_.control_in(id), [&](NodeId from) { return CountsAsSeen(from); });
  }

  const Graph& graph_;
  std::size_t depth_;
  std::vector<NodeState>& states_;
  std::size_t visits_left_ = 0;
  std::deque<NodeId> queue_;
  std::vector<NodeId> again_;
  std::vector<NodeId> crowded_;  // Sorted.
};

}  // namespace

void Walk(const Graph& graph, const Rules::Offer& offer) {
  std::vector<NodeState> states(graph.node_limit());
  std::vector<BodyWalk> open;
  open.emplace_back(graph, kRoot, 0, states);
  while (!open.empty()) {
    const NodeId id = open.back().Step(offer);
    const std::size_t depth = open.back().depth() + 1;
    if (id == kNone) {
      open.pop_back();
    } else if (depth <= kDeepestNesting) {
      const auto bodies = graph.bodies(id);
      for (std::size_t k = bodies.size(); k-- > 0;) open.emplace_back(graph, bodies[k], depth, states);
    }
  }
}

std::vector<NodeId> Predecessors(const Graph& graph, NodeId id) {
  std::vector<NodeId> nodes;
  ForEachPredecessor(graph, id, [&](NodeId from) { nodes.push_back(from); });
  return Distinct(std::move(nodes));
}

std::vector<NodeId> Successors(const Graph& graph, NodeId id) {
  std::vector<NodeId> nodes;
  ForEachSuccessor(graph, id, [&](NodeId to) { nodes.push_back(to); });
  return Distinct(std::move(nodes));
}

}  // namespace copyproof::ge
