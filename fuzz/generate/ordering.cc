#include "fuzz/generate/ordering.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "graph/traversal.h"

namespace copyproof {
namespace {

// Visits nodes in topological order, and leaves each wrapper once all within it has been visited.
template <typename Enter, typename Leave>
void Walk(const Graph& graph, Enter enter, Leave leave) {
  std::vector<NodeId> open;
  const auto leave_up_to = [&](NodeId wrapper) {
    for (; !open.empty() && open.back() != wrapper; open.pop_back()) leave(open.back());
  };
  for (const NodeId id : TopologicalOrder(graph)) {
    leave_up_to(graph.wrapper_of(id));
    enter(id);
    if (IsWrapper(graph.role(id))) open.push_back(id);
  }
  leave_up_to(kNone);
}

using Buffers = std::set<std::uint32_t>;

// The buffers that each port can be.
class Aliases {
 public:
  Aliases(const Graph& graph, const std::vector<NodeId>& transparent)
      : graph_(graph),
        transparent_(transparent.begin(), transparent.end()),
        ports_(graph.port_limit()),
        written_(graph.port_limit()) {
    Walk(graph, [&](NodeId id) { Enter(id); }, [&](NodeId id) { Leave(id); });
    for (const auto& [input, output] : graph.reuse().pairs) Place(input, output);
  }

  Buffers Of(Port port) const { return ports_[graph_.port_number(port)]; }
  // Leaves out the source of a transparent copy.
  Buffers WrittenBy(Port port) const { return written_[graph_.port_number(port)]; }
  Buffers Of(Use use) const {
    if (use.node == kNone) return {};
    const Port source = graph_.source(use);
    return source.connected() ? Of(source) : Buffers{graph_.port_limit() + graph_.use_number(use)};
  }

 private:
  std::uint32_t Named(const std::string& key) {
    const auto next = static_cast<std::uint32_t>(graph_.port_limit() + graph_.use_limit() + named_.size());
    return named_.emplace(key, next).first->second;
  }

  std::uint32_t Input(NodeId id) {
    const Node& node = graph_.node(id);
    return Named(node.index == kNone ? "unnumbered " + node.name : "input " + std::to_string(node.index));
  }

  Buffers OfResult(Port port) {
    const Node& node = graph_.node(port.node);
    switch (graph_.role(port.node)) {
      case Role::kInput:
        return {Input(port.node)};
      case Role::kParameter:
        return Of(Use{graph_.wrapper_of(port.node), node.index});
      case Role::kVariable:
      case Role::kConstant:
        return {Named("variable " + node.name)};
      case Role::kLoop:
        return Of(Use{port.node, port.index});
      case Role::kCall:
      case Role::kBranch:
        return {};
      default:
        break;
    }
    if (const std::uint32_t k = graph_.aliased_operand(port); k != kNone) return Of(Use{port.node, k});
    const std::string store(graph_.store(port));
    if (store.empty()) return {graph_.port_number(port)};
    const NodeId input = graph_.InputNamed(store);
    return {input == kNone ? Named("variable " + store) : Input(input)};
  }

  void Enter(NodeId id) {
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      const std::uint32_t number = graph_.port_number({id, k});
      Buffers& buffers = ports_[number] = written_[number] = OfResult({id, k});
      if (transparent_.contains(id)) buffers.merge(Of(Use{id, k}));
    }
  }

  void Leave(NodeId wrapper) {
    if (graph_.role(wrapper) == Role::kLoop) return;
    for (std::uint32_t k = 0; k < graph_.result_count(wrapper); ++k) {
      Buffers& buffers = ports_[graph_.port_number({wrapper, k})];
      for (const BodyId body : graph_.bodies(wrapper)) buffers.merge(Of(graph_.returned(body, k)));
    }
  }

  void Place(std::uint32_t input, std::uint32_t output) {
    Buffers fresh = Of(Use{graph_.return_node(kRoot), output});
    fresh.erase(fresh.lower_bound(graph_.port_limit()), fresh.end());
    const std::uint32_t address = Named("input " + std::to_string(input));
    const auto place = [&](Buffers& buffers) {
      if (std::ranges::any_of(buffers, [&](std::uint32_t buffer) { return fresh.contains(buffer); })) {
        buffers.insert(address);
      }
    };
    std::ranges::for_each(ports_, place);
    std::ranges::for_each(written_, place);
  }

  const Graph& graph_;
  std::set<NodeId> transparent_;
  std::vector<Buffers> ports_;
  std::vector<Buffers> written_;
  std::map<std::string, std::uint32_t> named_;
};

// For each buffer that the node itself touches, whether it writes. A loop answers for its tests and copies.
std::map<std::uint32_t, bool> Accesses(const Graph& graph, const Aliases& aliases, NodeId id,
                                       bool marked_writes_only) {
  std::map<std::uint32_t, bool> accesses;
  const auto touch = [&](const Buffers& buffers, bool writes) {
    for (const std::uint32_t buffer : buffers) accesses[buffer] |= writes;
  };
  const auto read_operands = [&](NodeId of, std::uint32_t first, bool writes) {
    for (std::uint32_t k = first; k < graph.operand_count(of); ++k) touch(aliases.Of(Use{of, k}), writes);
  };
  const Role role = graph.role(id);
  if (role == Role::kView) read_operands(id, 1, false);
  if (role == Role::kBranch) touch(aliases.Of(Use{id, 0}), false);
  if (role == Role::kOperator || role == Role::kCopy) {
    for (Use use = {id, 0}; use.index < graph.operand_count(id); ++use.index) {
      const bool marked = graph.clobbers(id) || graph.node(id).operands[use.index].writes;
      touch(aliases.Of(use), graph.writes(use) && (marked || !marked_writes_only));
    }
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) touch(aliases.WrittenBy({id, k}), true);
  }
  if (role == Role::kLoop) {
    for (const BodyId body : graph.bodies(id)) {
      if (graph.return_node(body) != kNone) read_operands(graph.return_node(body), 0, false);
    }
    read_operands(id, 0, true);
  }
  return accesses;
}

class NodeSet {
 public:
  NodeSet() = default;
  explicit NodeSet(std::uint32_t limit) : words_(limit / 64 + 1) {}
  bool contains(NodeId id) const { return (words_[id / 64] >> (id % 64) & 1) != 0; }
  void Add(NodeId id) { words_[id / 64] |= std::uint64_t{1} << (id % 64); }
  void Add(const NodeSet& other) {
    for (std::size_t k = 0; k < other.words_.size(); ++k) words_[k] |= other.words_[k];
  }

 private:
  std::vector<std::uint64_t> words_;
};

class Orderer {
 public:
  Orderer(const Graph& graph, const OrderingSettings& settings)
      : graph_(graph),
        settings_(settings),
        aliases_(graph, settings.transparent),
        done_(graph.node_limit()),
        at_start_(graph.body_limit(), NodeSet(graph.node_limit())),
        within_(at_start_) {}

  std::vector<ControlEdge> Run() {
    Walk(graph_, [&](NodeId id) { Enter(id); }, [&](NodeId id) { Leave(id); });
    return {edges_.begin(), edges_.end()};
  }

  bool left_a_race() const { return left_a_race_; }

 private:
  struct Access {
    NodeId node;
    bool writes;
  };

  void Enter(NodeId id) {
    const Role role = graph_.role(id);
    NodeSet& done = done_[id] = at_start_[graph_.body_of(id)];
    for (const NodeId from : graph_.control_in(id)) done.Add(done_[from]);
    if (role != Role::kCall) ForEachPredecessor(graph_, id, [&](NodeId from) { done.Add(done_[from]); });
    if (role == Role::kParameter) {
      const Port source = graph_.source({graph_.wrapper_of(id), graph_.node(id).index});
      if (source.connected()) done.Add(done_[source.node]);
    }
    done.Add(id);
    within_[graph_.body_of(id)].Add(id);
    for (const auto& [buffer, writes] : Accesses(graph_, aliases_, id, settings_.marked_writes_only)) {
      std::vector<Access>& earlier = accesses_[buffer];
      // The latest first, since it tends to come after the others.
      for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
        if ((writes || other->writes) && !done.contains(other->node)) Order(other->node, id);
      }
      earlier.push_back({id, writes});
    }
    for (const BodyId body : graph_.bodies(id)) at_start_[body] = done;
  }

  void Leave(NodeId wrapper) {
    for (const BodyId body : graph_.bodies(wrapper)) {
      within_[graph_.body_of(wrapper)].Add(within_[body]);
      if (graph_.return_node(body) != kNone) done_[wrapper].Add(done_[graph_.return_node(body)]);
      if (graph_.role(wrapper) != Role::kCall) done_[wrapper].Add(within_[body]);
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
      if (!done_[from[k + 1]].contains(first)) MakeCallWaitFor(from[k], from[k + 1]);
    }
    AddEdge({from.back(), to.back()});
    for (const NodeId id : to) {
      done_[id].Add(done_[from.back()]);
      for (const BodyId body : graph_.bodies(id)) at_start_[body].Add(done_[from.back()]);
    }
  }

  void MakeCallWaitFor(NodeId inner, NodeId call) {
    const NodeId end = graph_.return_node(graph_.body_of(inner));
    if (end == kNone) {
      left_a_race_ = true;
      return;
    }
    AddEdge({inner, end});
    done_[call].Add(done_[inner]);
  }

  void AddEdge(ControlEdge edge) {
    if (!graph_.HasControl(edge)) edges_.insert(edge);
  }

  const Graph& graph_;
  const OrderingSettings& settings_;
  Aliases aliases_;
  std::vector<NodeSet> done_;      // What has run for certain when the node's successors may start.
  std::vector<NodeSet> at_start_;  // What has when any node of the body may.
  std::vector<NodeSet> within_;    // The body's nodes, at any depth.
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
