// Why a cone can stand for its graph.
//
// Contents are named by the write that made them, not by what that write read. So what a read sees depends
// only on the writes to its buffer, on the copies that feed those, and on the order among them. The cut-out
// graph has all of these. Its other operands are left unconnected, which gives them buffers that nothing else
// touches, and control edges restate every order that ran through the nodes left out. Its schedules are
// therefore exactly the whole graph's, restricted to it, and a failure in it is a failure of the whole. A
// proof needs more, as a match found here might disturb a race elsewhere: see races.h.
#include "verifier/prover/cone/cone.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"

namespace copyproof::prover {

void Cone::AddVertex(VertexId seed) {
  const Flow& flow = analysis_.flow;
  std::vector<VertexId> pending = {seed};
  while (!pending.empty() && !too_large()) {
    const VertexId id = pending.back();
    pending.pop_back();
    if (!vertices_.insert(id).second) continue;
    if (beyond_ == nullptr) beyond_ = flow.beyond(id);
    TouchUsers(id);
    for (const auto* edges : {&flow.sources(), &flow.targets(), &flow.ties()}) {
      for (const VertexId next : (*edges)[id]) pending.push_back(next);
    }
  }
}

void Cone::TouchUsers(VertexId id) {
  const Graph& graph = analysis_.graph;
  const Flow::Vertex& vertex = analysis_.flow.vertex(id);
  for (const std::uint32_t output : analysis_.flow.outputs()[id]) outputs_.insert(output);
  if (vertex.port.node == kNone || !graph.contains(vertex.port.node)) return;
  Touch(vertex.port.node);
  if (vertex.kind == Flow::Kind::kOperand || vertex.named()) return;
  for (const Use use : graph.uses(vertex.port)) Touch(use.node);
}

// The root's NetOutput touches nothing when it runs, and has edges from all over the graph. It is left out,
// unless something waits for it.
bool Cone::Matters(NodeId id) const {
  return id != analysis_.graph.return_node(kRoot) || !analysis_.graph.control_out(id).empty();
}

void Cone::Touch(NodeId id) {
  if (Matters(id)) nodes_.insert(id);
}

void Cone::AddPortsOf(NodeId id) {
  for (std::uint32_t k = 0; k < analysis_.graph.operand_count(id); ++k)
    AddVertex(analysis_.flow.of(Use{id, k}));
  for (std::uint32_t k = 0; k < analysis_.graph.result_count(id); ++k)
    AddVertex(analysis_.flow.of(Port{id, k}));
}

void Cone::AddEndsOf(ControlEdge edge) {
  if (!Matters(edge.to)) return;
  nodes_.insert({edge.from, edge.to});
  edge_targets_.insert(edge.to);
}

void Cone::AddCopy(NodeId copy) {
  AddPortsOf(copy);
  nodes_.insert(copy);
  copies_.insert(copy);
  for (const NodeId from : analysis_.graph.control_in(copy)) Touch(from);
  for (const NodeId to : analysis_.graph.control_out(copy)) Touch(to);
}

// Two nodes on either side of a Merge are ordered or not by which of its inputs is live.
const std::string* Cone::Approximation() const {
  if (beyond_ != nullptr || analysis_.beyond.empty()) return beyond_;
  const std::string* earlier_merge = nullptr;
  bool later_merge = false;
  for (const NodeId id : nodes_) {
    if (const std::string* cause = analysis_.beyond.MergeBefore(id)) earlier_merge = cause;
    later_merge = later_merge ||
                  (analysis_.beyond.HasMergeAfter(id) && analysis_.flow.active(analysis_.order.start(id)));
  }
  return later_merge ? earlier_merge : nullptr;
}

// A model often sits whole inside a call. Starting from that call's body spares cutting out its many
// operands.
BodyId Cone::Top() const {
  const Graph& graph = analysis_.graph;
  if (nodes_.empty() || !outputs_.empty()) return kRoot;
  BodyId top = graph.body_of(*nodes_.begin());
  for (const NodeId id : nodes_) {
    if (graph.body_of(id) == kRoot) return kRoot;
    const bool at_the_edge = graph.role(id) == Role::kParameter || graph.role(id) == Role::kReturn;
    top = analysis_.nesting.CommonAncestor(top, graph.body_of(at_the_edge ? graph.wrapper_of(id) : id));
  }
  while (analysis_.nesting.barrier(top) != kRoot)
    top = analysis_.nesting.parent(analysis_.nesting.barrier(top));
  return top;
}

// Adds the wrappers around the nodes, and the Data and NetOutput nodes that carry order through their bodies.
void Cone::Complete(BodyId top) {
  const Graph& graph = analysis_.graph;
  top_ = top;
  std::vector<NodeId> pending(nodes_.begin(), nodes_.end());
  const auto keep = [&](NodeId id) {
    if (id != kNone && nodes_.insert(id).second) pending.push_back(id);
  };
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (graph.body_of(id) != top) keep(graph.wrapper_of(id));
    for (const BodyId body : graph.bodies(id)) {
      keep(graph.return_node(body));
      if (graph.role(id) == Role::kCall) std::ranges::for_each(graph.parameters(body), keep);
    }
    for (std::uint32_t k = 0; graph.role(id) == Role::kCall && k < graph.operand_count(id); ++k) {
      const Port source = graph.source({id, k});
      if (!source.connected()) continue;
      if (IsWrapper(graph.role(source.node))) {
        stubs_.insert(source.node);
      } else {
        keep(source.node);
      }
    }
  }
}

bool Cone::Adopt(const Cone& other, const std::vector<NodeId>& twins,
                 const std::vector<LastingId>& lasting_twins) {
  const Graph& graph = analysis_.graph;
  const Graph& other_graph = other.analysis_.graph;
  const std::size_t known = vertices_.size() + nodes_.size() + stubs_.size();
  for (const NodeId id : other.nodes_) {
    const NodeId twin = twins[id];
    if (twin == kNone) continue;
    nodes_.insert(twin);
    for (std::uint32_t k = 0; k < std::min(graph.operand_count(twin), other_graph.operand_count(id)); ++k) {
      if (other.Holds({id, k})) AddVertex(analysis_.flow.of(Use{twin, k}));
    }
    for (std::uint32_t k = 0; k < std::min(graph.result_count(twin), other_graph.result_count(id)); ++k) {
      if (other.vertices_.contains(other.analysis_.flow.of(Port{id, k})))
        AddVertex(analysis_.flow.of(Port{twin, k}));
    }
  }
  // A store that only the other graph makes still shows in this one, at the variable's other ports.
  for (const VertexId id : other.vertices_) {
    const LastingId buffer = other.analysis_.flow.lasting(id);
    if (buffer != kNone && lasting_twins[buffer] != kNone)
      AddVertex(analysis_.flow.of_lasting(lasting_twins[buffer]));
  }
  for (const std::uint32_t output : other.outputs_)
    AddVertex(analysis_.flow.of(Use{graph.return_node(kRoot), output}));
  for (const NodeId id : other.stubs_) stubs_.insert(twins[id]);
  return vertices_.size() + nodes_.size() + stubs_.size() > known;
}

void Cone::Align(Cone& before, Cone& after, const Matching& matching) {
  const auto exchange = [&] {
    const bool grew = after.Adopt(before, matching.in_after, matching.lasting_in_after);
    return before.Adopt(after, matching.in_before, matching.lasting_in_before) || grew;
  };
  while (exchange() && !before.too_large() && !after.too_large()) {
  }
  if (before.too_large() || after.too_large()) return;
  const NodeId old_wrapper = before.analysis_.graph.body(before.Top()).wrapper;
  const NodeId new_wrapper = after.analysis_.graph.body(after.Top()).wrapper;
  const bool same_top = old_wrapper != kNone && matching.in_after[old_wrapper] == new_wrapper;
  const BodyId old_top = same_top ? before.Top() : kRoot;
  const BodyId new_top = same_top ? after.Top() : kRoot;
  do {
    before.Complete(old_top);
    after.Complete(new_top);
  } while (exchange());
}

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
