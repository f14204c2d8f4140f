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
#include <numeric>

#include "graph/traversal.h"
#include "verifier/prover/cone/cone.h"

namespace copyproof::prover {

namespace {

constexpr std::size_t kStepsPerQuestion = 16;

std::uint32_t PlaceIn(std::span<const std::uint32_t> list, std::uint32_t item) {
  return static_cast<std::uint32_t>(std::ranges::find(list, item) - list.begin());
}

}  // namespace

class Cutter {
 public:
  explicit Cutter(const Cone& cone)
      : cone_(cone), graph_(cone.analysis_.graph), order_(cone.analysis_.order) {}

  Cone::Cut Run() && {
    cut_.graph.SetOperators(graph_.shared_operators());
    bodies_[cone_.top_] = kRoot;
    std::set<NodeId> all = cone_.nodes_;
    all.insert(cone_.stubs_.begin(), cone_.stubs_.end());
    if (!cone_.aligned_) ChooseSlots();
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
    const NodeId made = cut_.ids[id] = Excerpt(body, id);
    if (cone_.extent_.kind == Extent::Kind::kAliases && cone_.IsAtRim(id)) cut_.graph.TreatAsOperator(made);
    for (std::uint32_t k = 0; k < node.results.size() && !slots_.contains(id); ++k) {
      if (!cone_.Holds(Port{id, k})) cut_.graph.DropStore({made, k});
    }
    for (const BodyId inner : cone_.BodiesOf(id)) bodies_[inner] = cut_.graph.AddBody(made);
    if (const auto only = cone_.only_bodies_.find(id); only != cone_.only_bodies_.end())
      cut_.branches[node.name] = PlaceIn(graph_.bodies(id), only->second);
  }

  // A slot whose buffer is outside the cone would be cut out as one that nothing touches, so it can go. Then
  // the cuts of a loop's many caches are small, and alike.
  void ChooseSlots() {
    for (const NodeId id : cone_.nodes_) {
      if (graph_.role(id) != Role::kLoop || !cone_.analysis_.nesting.HasOwnName(id)) continue;
      std::vector<std::uint32_t>& slots = slots_[id];
      for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
        if (cone_.Holds(Use{id, k})) slots.push_back(k);
      }
    }
    const auto keep = [&](NodeId loop, std::uint32_t slot) {
      if (const auto found = slots_.find(loop); found != slots_.end()) found->second.push_back(slot);
    };
    // Some nodes are there only to carry order.
    for (const NodeId id : cone_.nodes_) {
      if (graph_.role(id) == Role::kParameter) keep(graph_.wrapper_of(id), graph_.node(id).index);
      for (std::uint32_t k = 0; graph_.role(id) == Role::kCall && k < graph_.operand_count(id); ++k)
        keep(graph_.source({id, k}).node, graph_.source({id, k}).index);
    }
    for (auto& [loop, slots] : slots_) {
      std::ranges::sort(slots);
      slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
      cut_.slots[graph_.node(loop).name] = slots;
    }
  }

  // The whole graph's number for each operand that the node has in the cut.
  std::vector<std::uint32_t> KeptOperands(NodeId id) const {
    if (const auto own = slots_.find(id); own != slots_.end()) return own->second;
    std::vector<std::uint32_t> operands;
    if (const std::vector<std::uint32_t>* slots = SlotsReturnedBy(id)) {
      for (const std::uint32_t slot : *slots) {
        if (const Use use = graph_.returned(graph_.body_of(id), slot); use.node != kNone)
          operands.push_back(use.index);
      }
      return operands;
    }
    operands.resize(graph_.operand_count(id));
    std::iota(operands.begin(), operands.end(), 0);
    return operands;
  }

  // Null unless the node is the NetOutput of a narrowed loop's body.
  const std::vector<std::uint32_t>* SlotsReturnedBy(NodeId id) const {
    const auto loop = slots_.find(graph_.wrapper_of(id));
    const bool returns = loop != slots_.end() && id == graph_.return_node(graph_.bodies(loop->first)[1]);
    return returns ? &loop->second : nullptr;
  }

  NodeId Excerpt(BodyId body, NodeId id) {
    const Node& whole = graph_.node(id);
    const std::vector<std::uint32_t>* returned = SlotsReturnedBy(id);
    if (returned == nullptr && !slots_.contains(id)) {
      const NodeId made = cut_.graph.AddExcerpted(body, graph_, id);
      const auto loop = slots_.find(graph_.wrapper_of(id));
      if (loop != slots_.end() && graph_.role(id) == Role::kParameter) {
        Node data = whole;
        data.index = PlaceIn(loop->second, whole.index);
        cut_.graph.ReplaceNode(made, std::move(data));
      }
      return made;
    }
    const std::vector<std::uint32_t> operands = KeptOperands(id);
    std::vector<std::uint32_t> results;
    Node node = {.name = whole.name, .type = whole.type, .rebinds = graph_.rebinds(id)};
    for (const std::uint32_t k : operands) {
      node.operands.push_back(
          {.returns = returned == nullptr ? kNone : PlaceIn(*returned, whole.operands[k].returns)});
      if (returned != nullptr || k >= whole.results.size()) continue;
      results.push_back(k);
      node.results.push_back({.type = whole.results[k].type});
    }
    return cut_.graph.AddExcerpted(body, graph_, id, std::move(node), operands, results);
  }

  Port Mapped(Port port) const {
    if (!port.connected()) return port;
    const auto loop = slots_.find(port.node);
    return {cut_.ids.at(port.node), loop == slots_.end() ? port.index : PlaceIn(loop->second, port.index)};
  }

  void ConnectOperands(NodeId id) {
    if (id == graph_.return_node(kRoot)) return;
    for (Use made = {cut_.ids.at(id), 0}; const std::uint32_t k : KeptOperands(id)) {
      if (cone_.Holds(Use{id, k}) || graph_.role(id) == Role::kCall)
        cut_.graph.Connect(made, Mapped(graph_.source({id, k})));
      ++made.index;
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

  // Walks back through the nodes left out, to the nearest ones that are kept. If those are far away, it is
  // cheaper to ask about each kept node.
  void AddEdgesInto(NodeId id, std::uint32_t lowest) {
    const EventId target = IsStub(id) ? order_.end(id) : order_.start(id);
    const auto may_precede = [&](NodeId from) {
      return graph_.body_of(from) == graph_.body_of(id) && !cone_.copies_.contains(from);
    };
    Marks& seen = cone_.analysis_.seen_events;
    seen.Clear();
    std::vector<EventId> pending = {target};
    for (std::size_t steps = 0; !pending.empty();) {
      const EventId at = pending.back();
      steps += order_.predecessors().size(at);
      if (steps > kStepsPerQuestion * cut_.ids.size()) break;
      pending.pop_back();
      for (const EventId event : order_.predecessors()[at]) {
        const NodeId from = order_.node(event);
        const auto kept = from == id ? cut_.ids.end() : cut_.ids.find(from);
        if (kept == cut_.ids.end()) {
          if (order_.rank(event) >= lowest && seen.Insert(event)) pending.push_back(event);
        } else if (may_precede(from)) {
          cut_.graph.AddControl({kept->second, cut_.ids.at(id)});
        }
      }
    }
    if (pending.empty()) return;
    for (const auto& [from, made] : cut_.ids) {
      if (may_precede(from) && order_.Before(order_.end(from), target))
        cut_.graph.AddControl({made, cut_.ids.at(id)});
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
  Order& order_;
  std::map<BodyId, BodyId> bodies_;
  std::map<NodeId, std::vector<std::uint32_t>> slots_;  // Those that each narrowed loop keeps.
  Cone::Cut cut_;
};

void Cone::Cut::Renumber(Verdict& verdict) const {
  if (!verdict.counterexample) return;
  Counterexample& story = *verdict.counterexample;
  if (story.obligation == Obligation::kOutput || story.obligation == Obligation::kOutputAlias) {
    story.port = outputs.at(story.port);
    if (story.other == story.at.node) story.other_port = outputs.at(story.other_port);
  }
  if (const auto loop = slots.find(story.at.node);
      loop != slots.end() && story.at.phase == Phase::kCopyBack) {
    for (std::uint32_t* port : {&story.port, &story.other_port}) *port = loop->second.at(*port);
  }
  for (PathChoice& choice : story.path) {
    if (const auto only = branches.find(choice.wrapper.node); only != branches.end())
      choice.value = only->second;
  }
}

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
