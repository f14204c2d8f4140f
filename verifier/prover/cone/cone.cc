// Grows a cone. cutter.cc says why it can stand for its graph.
#include "verifier/prover/cone/cone.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"

namespace copyproof::prover {

Cone::Cone(Analysis& analysis, std::size_t most, Extent extent)
    : analysis_(analysis), most_(most), extent_(std::move(extent)) {
  for (BodyId body = extent_.branch; body != kRoot; body = analysis.nesting.parent(body)) {
    const NodeId wrapper = analysis.graph.body(body).wrapper;
    if (analysis.graph.role(wrapper) == Role::kBranch) only_bodies_[wrapper] = body;
  }
}

void Cone::AddVertex(VertexId seed) {
  const Flow& flow = analysis_.flow;
  pending_.assign(1, {seed, 0});
  while (!pending_.empty() && !too_large()) {
    const Step step = pending_.back();
    pending_.pop_back();
    if (!OnThePaths(flow.vertex(step.id).port.node) || !vertices_.insert(step.id).second) continue;
    if (beyond_ == nullptr) beyond_ = flow.beyond(step.id);
    TouchUsers(step);
    if (too_large()) return;
    FollowCopies(step);
    for (const auto* edges : {&flow.sources(), &flow.targets(), &flow.ties()}) {
      for (const VertexId next : (*edges)[step.id]) pending_.push_back({next, step.hops});
    }
  }
}

// A sample follows a copy downstream when it takes it as a reader. A deleted copy is an alias.
void Cone::FollowCopies(Step step) {
  const Flow& flow = analysis_.flow;
  if (extent_.kind == Extent::Kind::kWhole) {
    for (const NodeId copy : flow.copies()[step.id]) {
      for (const VertexId end : {flow.of(Use{copy, 0}), flow.of(Port{copy, 0})}) pending_.push_back({end, 0});
    }
  }
  const Flow::Vertex& vertex = flow.vertex(step.id);
  if (extent_.kind != Extent::Kind::kSample || vertex.kind == Flow::Kind::kOperand || vertex.is_lasting())
    return;
  const NodeId maker = vertex.port.node;
  if (!analysis_.graph.contains(maker) || !IsPlainCopy(analysis_.graph, maker)) return;
  if (!extent_.is_spent || !extent_.is_spent(maker))
    pending_.push_back({flow.of(Use{maker, 0}), step.hops + 1});
}

void Cone::TouchUsers(Step step) {
  const Graph& graph = analysis_.graph;
  const Flow::Vertex& vertex = analysis_.flow.vertex(step.id);
  for (const std::uint32_t output : analysis_.flow.outputs()[step.id]) outputs_.insert(output);
  if (vertex.port.node == kNone || !graph.contains(vertex.port.node)) return;
  Touch(vertex.port.node);
  if (vertex.kind == Flow::Kind::kOperand || vertex.is_lasting()) return;
  std::uint32_t readers = 0;
  for (const Use use : graph.uses(vertex.port)) {
    if (too_large()) return;
    if (extent_.kind != Extent::Kind::kSample || !OnlyReads(graph, use)) {
      Touch(use.node);
    } else if (readers < extent_.readers && Samples(use, step.hops)) {
      ++readers;
      Touch(use.node);
      if (IsPlainCopy(graph, use.node))
        pending_.push_back({analysis_.flow.of(Port{use.node, 0}), step.hops + 1});
    } else {
      skipped_readers_ = skipped_readers_ || use.node != extent_.copy;
    }
  }
}

// Any choice of readers is sound. This one passes over those that are likely to show nothing.
bool Cone::Samples(Use use, std::uint32_t hops) const {
  const Graph& graph = analysis_.graph;
  if (IsPlainCopy(graph, use.node) &&
      (hops >= extent_.hops || analysis_.flow.beyond(analysis_.flow.of(Port{use.node, 0})) != nullptr))
    return false;
  if (extent_.copy == kNone) return true;
  return use.node != extent_.copy &&
         (analysis_.nesting.loop_depth(graph.body_of(extent_.copy)) > 0 ||
          !analysis_.order.Before(analysis_.order.start(use.node), analysis_.order.start(extent_.copy)));
}

bool Cone::IsAtRim(NodeId id) const {
  return IsPlainCopy(analysis_.graph, id) && Holds(Use{id, 0}) != Holds(Port{id, 0});
}

bool Cone::IsPartial() const {
  return skipped_readers_ || std::ranges::any_of(nodes_, [&](NodeId id) { return IsAtRim(id); });
}

bool Cone::OnThePaths(NodeId id) const {
  return id == kNone || only_bodies_.empty() ||
         !analysis_.nesting.Exclusive(analysis_.graph.body_of(id), extent_.branch);
}

std::span<const BodyId> Cone::BodiesOf(NodeId wrapper) const {
  const auto only = only_bodies_.find(wrapper);
  return only == only_bodies_.end() ? analysis_.graph.bodies(wrapper) : std::span(&only->second, 1);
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
  if (!Matters(edge.to) || !OnThePaths(edge.to)) return;
  nodes_.insert({edge.from, edge.to});
  edge_targets_.insert(edge.to);
}

void Cone::AddCopy(NodeId copy) {
  AddPortsOf(copy);
  nodes_.insert(copy);
  copies_.insert(copy);
  // The cut states no order through this copy but by its own edges, so even a sample keeps all its
  // neighbours.
  for (const NodeId from : analysis_.graph.control_in(copy)) Touch(from);
  ForEachSuccessor(analysis_.graph, copy, [&](NodeId to) { Touch(to); });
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
    for (const BodyId body : BodiesOf(id)) {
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
      if (other.Holds(Use{id, k})) AddVertex(analysis_.flow.of(Use{twin, k}));
    }
    for (std::uint32_t k = 0; k < std::min(graph.result_count(twin), other_graph.result_count(id)); ++k) {
      if (other.Holds(Port{id, k})) AddVertex(analysis_.flow.of(Port{twin, k}));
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
  before.aligned_ = after.aligned_ = true;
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

}  // namespace copyproof::prover
