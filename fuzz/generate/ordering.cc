#include "fuzz/generate/ordering.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "graph/traversal.h"
#include "reference/analysis/order.h"

namespace copyproof {
namespace {

// Numbers the buffers: fresh ones by their port, then unconnected operands, then lasting buffers as the
// topological order first meets them. Conflicts are taken in this order, so a seed's edges depend on it.
class Buffers {
 public:
  using Set = std::set<std::uint32_t>;

  Buffers(const Graph& graph, const OrderingSettings& settings)
      : graph_(graph),
        marked_rebinding_only_(settings.marked_rebinding_only),
        transparent_(settings.transparent.begin(), settings.transparent.end()) {
    for (const NodeId id : TopologicalOrder(graph)) {
      for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
        if (graph.lasting({id, k}) != kNone) Number(graph.lasting({id, k}));
      }
    }
    for (const auto& [input, output] : graph.reuse().pairs) {
      for (const std::uint32_t buffer : Of({graph.return_node(kRoot), output})) {
        placed_in_[buffer].push_back(Number(graph.lasting_input(input)));
      }
    }
  }

  // Those that the operand can be.
  Set Of(Use use) { return Collect({}, {use}); }
  // Leaves out the source of a transparent copy.
  Set WrittenBy(Port port) { return Collect(Own(port), Feeds(port)); }
  bool Rebinds(NodeId id) const {
    return marked_rebinding_only_ ? graph_.node(id).rebinds : graph_.rebinds(id);
  }

 private:
  std::vector<Use> Feeds(Port port) const {
    std::vector<Use> feeds;
    ForEachFeed(graph_, port, [&](Use feed) { feeds.push_back(feed); });
    // A slot's first feed is the loop's operand.
    if (!feeds.empty() && graph_.role(feeds[0].node) == Role::kLoop && !Rebinds(feeds[0].node))
      feeds.resize(1);
    return feeds;
  }

  std::uint32_t Number(LastingId buffer) {
    return numbers_.emplace(buffer, graph_.port_limit() + graph_.use_limit() + numbers_.size()).first->second;
  }

  // The buffer that starts at the port, if one does, and the paired inputs that it may be placed in.
  Set Own(Port port) {
    if (!Feeds(port).empty() || IsWrapper(graph_.role(port.node))) return {};
    if (graph_.lasting(port) != kNone) return {Number(graph_.lasting(port))};
    Set own = {graph_.port_number(port)};
    if (const auto placed = placed_in_.find(*own.begin()); placed != placed_in_.end()) {
      own.insert(placed->second.begin(), placed->second.end());
    }
    return own;
  }

  Set Collect(Set buffers, std::vector<Use> open) {
    std::set<Port> seen;
    while (!open.empty()) {
      const Port port = graph_.source(open.back());
      if (!port.connected()) buffers.insert(graph_.port_limit() + graph_.use_number(open.back()));
      open.pop_back();
      if (!port.connected() || !seen.insert(port).second) continue;
      buffers.merge(Own(port));
      for (const Use feed : Feeds(port)) open.push_back(feed);
      if (transparent_.contains(port.node)) open.push_back({port.node, port.index});
    }
    return buffers;
  }

  const Graph& graph_;
  bool marked_rebinding_only_;
  std::set<NodeId> transparent_;
  std::map<LastingId, std::uint32_t> numbers_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> placed_in_;
};

// For each buffer that the node itself touches, whether it writes. A loop answers for its tests and copies.
std::map<std::uint32_t, bool> Accesses(const Graph& graph, Buffers& buffers, NodeId id,
                                       bool marked_writes_only) {
  std::map<std::uint32_t, bool> accesses;
  const auto touch = [&](const Buffers::Set& touched, bool writes) {
    for (const std::uint32_t buffer : touched) accesses[buffer] |= writes;
  };
  const auto read_operands = [&](NodeId of, std::uint32_t first, bool writes) {
    for (std::uint32_t k = first; k < graph.operand_count(of); ++k) touch(buffers.Of({of, k}), writes);
  };
  const Role role = graph.role(id);
  if (role == Role::kView) read_operands(id, 1, false);
  if (role == Role::kBranch) touch(buffers.Of({id, 0}), false);
  if (role == Role::kOperator || IsCopy(role)) {
    for (Use use = {id, 0}; use.index < graph.operand_count(id); ++use.index) {
      const bool marked = graph.clobbers(id) || graph.node(id).operands[use.index].writes;
      touch(buffers.Of(use), graph.writes(use) && (marked || !marked_writes_only));
    }
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) touch(buffers.WrittenBy({id, k}), true);
  }
  if (role == Role::kLoop) {
    for (const BodyId body : graph.bodies(id)) {
      if (graph.return_node(body) != kNone) read_operands(graph.return_node(body), 0, false);
    }
    if (!buffers.Rebinds(id)) read_operands(id, 0, true);
  }
  return accesses;
}

class Orderer {
 public:
  Orderer(const Graph& graph, const OrderingSettings& settings)
      : graph_(graph),
        settings_(settings),
        buffers_(graph, settings),
        order_(graph),
        awaited_(graph.node_limit()) {}

  std::vector<ControlEdge> Run() {
    for (const NodeId id : TopologicalOrder(graph_)) Visit(id);
    return {edges_.begin(), edges_.end()};
  }

  bool left_a_race() const { return left_a_race_; }

 private:
  struct Access {
    NodeId node;
    bool writes;
  };

  void Visit(NodeId id) {
    const auto follow = [&](NodeId from) { FollowAwaited(from, id); };
    if (graph_.role(id) == Role::kCall) {
      std::ranges::for_each(graph_.control_in(id), follow);
    } else {
      ForEachPredecessor(graph_, id, follow);
    }
    if (graph_.role(id) == Role::kParameter) {
      const Port source = graph_.source({graph_.wrapper_of(id), graph_.node(id).index});
      if (source.connected()) follow(source.node);
    }
    for (const auto& [buffer, writes] : Accesses(graph_, buffers_, id, settings_.marked_writes_only)) {
      std::vector<Access>& earlier = accesses_[buffer];
      // The latest first, since it tends to come after the others.
      for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
        if ((writes || other->writes) && !order_.NotAfterIfMergesWait(other->node, id))
          Order(other->node, id);
      }
      earlier.push_back({id, writes});
    }
  }

  // The node and the wrappers around it, outermost last.
  std::vector<NodeId> Nesting(NodeId id) const {
    std::vector<NodeId> nesting;
    for (; id != kNone; id = graph_.wrapper_of(id)) nesting.push_back(id);
    return nesting;
  }

  // Edges stay within one body, so the edge joins the two nodes' wrappers where their nestings part.
  void Order(NodeId first, NodeId second) {
    std::vector<NodeId> from = Nesting(first);
    std::vector<NodeId> to = Nesting(second);
    while (from.back() == to.back()) {
      from.pop_back();
      to.pop_back();
    }
    if (graph_.body_of(from.back()) != graph_.body_of(to.back())) return;  // They never run at once.
    if (settings_.skip && settings_.skip()) return;
    for (std::size_t k = 0; k + 1 < from.size(); ++k) {
      if (!WaitsFor(from[k + 1], first)) MakeCallWaitFor(from[k], from[k + 1]);
    }
    AddEdge({from.back(), to.back()});
    order_.AddControl({from.back(), to.back()});
    FollowAwaited(from.back(), to.back());
  }

  bool WaitsFor(NodeId wrapper, NodeId inner) {
    const auto waits = [&](NodeId id) { return order_.NotAfterIfMergesWait(inner, order_.ExitOf(id)); };
    return waits(wrapper) || std::ranges::any_of(awaited_[wrapper], waits);
  }

  void FollowAwaited(NodeId call, NodeId successor) {
    for (const NodeId inner : awaited_[call]) order_.AddControl({inner, successor});
  }

  void MakeCallWaitFor(NodeId inner, NodeId call) {
    const NodeId end = graph_.return_node(graph_.body_of(inner));
    if (end == kNone) {
      left_a_race_ = true;
      return;
    }
    AddEdge({inner, end});
    awaited_[call].push_back(inner);
    awaited_[call].insert(awaited_[call].end(), awaited_[inner].begin(), awaited_[inner].end());
  }

  void AddEdge(ControlEdge edge) {
    if (!graph_.HasControl(edge)) edges_.insert(edge);
  }

  const Graph& graph_;
  const OrderingSettings& settings_;
  Buffers buffers_;
  analysis::Order order_;
  // By call: the nodes that it was made to wait for. `order_` learns of them only for the successors that are
  // visited afterwards. That can cost a needless edge, which the graphs of released seeds have.
  std::vector<std::vector<NodeId>> awaited_;
  std::map<std::uint32_t, std::vector<Access>> accesses_;
  std::set<ControlEdge> edges_;
  bool left_a_race_ = false;
};

}  // namespace

std::vector<ControlEdge> EdgesAgainstRaces(const Graph& graph, const OrderingSettings& settings) {
  return Orderer(graph, settings).Run();
}

bool IsOrdered(const Graph& graph) {
  const OrderingSettings settings;
  Orderer orderer(graph, settings);
  return orderer.Run().empty() && !orderer.left_a_race();
}

}  // namespace copyproof
