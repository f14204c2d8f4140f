// Cuts a cone out as a graph of its own. Why that can stand for the whole graph:
//
// Contents are named by the write that made them, not by what that write read. So what a read sees depends
// only on the writes to its buffer, on the copies that feed those, and on the order among them. The cut-out
// graph has all of these. Its other operands are left unconnected, which gives them buffers that nothing else
// touches, and control edges restate every order that ran through the nodes left out. Its schedules are
// therefore exactly the whole graph's, restricted to it, and a failure in it is a failure of the whole. A
// proof needs more, as a match found here might disturb a race elsewhere: see analysis/races.h.
//
//   f = Neg(x); m = TensorMove(f)          f = Neg(_); m = TensorMove(f)
//   r = Relu(m); s = Abs(r)          ->    r = Relu(m)
//   w = Update(inout f, s)                 w = Update(inout f, _) after r
#include <algorithm>

#include "graph/traversal.h"
#include "verifier/prover/cone/cone.h"

namespace copyproof::prover {

class Cutter {
 public:
  explicit Cutter(const Cone& cone)
      : cone_(cone), graph_(cone.analysis_.graph), order_(cone.analysis_.order) {}

  Cone::Cut Run() && {
    cut_.graph.SetOperators(graph_.shared_operators());
    bodies_[cone_.top_] = kRoot;
    std::set<NodeId> all = cone_.nodes_;
    all.insert(cone_.stubs_.begin(), cone_.stubs_.end());
    for (const NodeId id : all) AddNode(id);  // A wrapper's id is below those of the nodes in its bodies.
    for (const NodeId id : cone_.nodes_) ConnectOperands(id);
    RestateOrder();
    AddOutputsAndOptions();
    if (const auto finished = cut_.graph.Finish(); !finished) {
      throw InternalError("the prover cut out an invalid graph: " + finished.error().message);
    }
    return std::move(cut_);
  }

 private:
  bool IsStub(NodeId id) const { return !cone_.nodes_.contains(id); }

  void AddNode(NodeId id) {
    const Node& node = graph_.node(id);
    const BodyId body = bodies_.at(graph_.body_of(id));
    if (id == graph_.return_node(kRoot)) {
      // Here the root's NetOutput only carries order. Another node gets its outputs.
      cut_.ids[id] = cut_.graph.AddNode(body, {.name = node.name, .type = "NoOp"});
      return;
    }
    if (IsStub(id)) {
      cut_.ids[id] = cut_.graph.AddNode(body, {.name = node.name,
                                               .type = "(" + node.type + ")",
                                               .results = std::vector<Result>(node.results.size())});
      return;
    }
    const NodeId made = cut_.ids[id] = cut_.graph.AddExcerpted(body, graph_, id);
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      if (!cone_.vertices_.contains(cone_.analysis_.flow.of(Port{id, k}))) cut_.graph.DropStore({made, k});
    }
    for (const BodyId inner : graph_.bodies(id)) bodies_[inner] = cut_.graph.AddBody(made);
  }

  Port Mapped(Port port) const { return port.connected() ? Port{cut_.ids.at(port.node), port.index} : port; }

  void ConnectOperands(NodeId id) {
    if (id == graph_.return_node(kRoot)) return;
    for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index) {
      if (cone_.Holds(use) || graph_.role(id) == Role::kCall) {
        cut_.graph.Connect({cut_.ids.at(id), use.index}, Mapped(graph_.source(use)));
      }
    }
  }

  // An event that nothing precedes and that does nothing orders nothing, however far back it lies.
  void RestateOrder() {
    std::uint32_t lowest = kNone;
    for (const auto& [id, made] : cut_.ids) {
      const EventId end = order_.end(id);
      const bool idle = !cone_.analysis_.flow.active(end) && order_.predecessors().size(end) == 0;
      if (!idle || cone_.edge_targets_.contains(id)) lowest = std::min(lowest, order_.rank(end));
    }
    for (const auto& [id, made] : cut_.ids) {
      if (!cone_.copies_.contains(id)) AddEdgesInto(id, lowest);
    }
    for (const NodeId id : cone_.copies_) {
      const NodeId copy = cut_.ids.at(id);
      for (const NodeId from : graph_.control_in(id)) cut_.graph.AddControl({cut_.ids.at(from), copy});
      ForEachSuccessor(graph_, id, [&](NodeId to) {
        const bool by_control = to == graph_.return_node(kRoot) || graph_.HasControl({id, to});
        if (by_control && cone_.Matters(to)) cut_.graph.AddControl({copy, cut_.ids.at(to)});
      });
    }
  }

  // Walks back through the nodes left out, to the nearest ones that are kept.
  void AddEdgesInto(NodeId id, std::uint32_t lowest) {
    const BodyId body = graph_.body_of(id);
    Marks& seen = cone_.analysis_.seen_events;
    seen.Clear();
    std::vector<EventId> pending = {IsStub(id) ? order_.end(id) : order_.start(id)};
    while (!pending.empty()) {
      const EventId at = pending.back();
      pending.pop_back();
      for (const EventId event : order_.predecessors()[at]) {
        const NodeId from = order_.node(event);
        const auto kept = from == id ? cut_.ids.end() : cut_.ids.find(from);
        if (kept == cut_.ids.end()) {
          if (order_.rank(event) >= lowest && seen.Insert(event)) pending.push_back(event);
        } else if (graph_.body_of(from) == body && !cone_.copies_.contains(from)) {
          cut_.graph.AddControl({kept->second, cut_.ids.at(id)});
        }
      }
    }
  }

  void AddOutputsAndOptions() {
    Reuse reuse;
    for (const NodeId id : cone_.nodes_) {
      const std::uint32_t index = graph_.node(id).index;
      if (graph_.role(id) == Role::kInput && graph_.reuse().donated.contains(index))
        reuse.donated.insert(index);
    }
    cut_.outputs.assign(cone_.outputs_.begin(), cone_.outputs_.end());
    if (!cut_.outputs.empty()) {
      const NodeId whole = graph_.return_node(kRoot);
      const NodeId made = cut_.graph.AddNode(kRoot, {.name = graph_.node(whole).name,
                                                     .type = graph_.node(whole).type,
                                                     .operands = std::vector<Operand>(cut_.outputs.size())});
      for (std::uint32_t k = 0; k < cut_.outputs.size(); ++k) {
        cut_.graph.Connect({made, k}, Mapped(graph_.source({whole, cut_.outputs[k]})));
        const std::uint32_t input = cone_.analysis_.flow.paired_input(cut_.outputs[k]);
        if (input != kNone) reuse.pairs.emplace(input, k);
      }
    }
    Options options;
    reuse.WriteTo(options);
    cut_.graph.SetOptions(std::move(options));
  }

  const Cone& cone_;
  const Graph& graph_;
  const Order& order_;
  std::map<BodyId, BodyId> bodies_;
  Cone::Cut cut_;
};

Cone::Cut Cone::CutOut() {
  if (top_ == kNone) Complete(Top());
  return Cutter(*this).Run();
}

Cone::Cut Cone::Whole(const Graph& graph) {
  Cut cut = {.graph = graph};
  for (const NodeId id : graph.Nodes()) cut.ids.emplace_hint(cut.ids.end(), id, id);
  for (std::uint32_t output = 0; output < graph.output_count(); ++output) cut.outputs.push_back(output);
  return cut;
}

}  // namespace copyproof::prover
