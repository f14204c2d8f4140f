#include "verifier/prover/analysis/flow.h"

#include <algorithm>
#include <utility>

namespace copyproof::prover {

Flow::Flow(const Graph& graph, const Order& order, const BeyondModel& beyond)
    : graph_(graph), order_(order), paired_inputs_(PairedInputs(graph)), active_(order.size()) {
  AddVertices();
  std::vector<NodeId> rebinding;
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) AddResult({id, k});
    if (graph.role(id) == Role::kLoop) {
      AddLoopAccesses(id);
      if (graph.rebinds(id)) rebinding.push_back(id);
    } else {
      AddOperatorAccesses(id);
    }
  }
  AddOutputs();
  if (!rebinding.empty()) MarkRebound(rebinding);
  if (!beyond.empty()) MarkBeyond(beyond);
  changes_ = {};
}

VertexId Flow::AddVertex(Vertex vertex) {
  vertices_.push_back(vertex);
  return size() - 1;
}

void Flow::AddVertices() {
  vertices_.resize(graph_.port_limit());
  for (const LastingBuffer& buffer : graph_.lasting_buffers()) {
    const Kind reused = buffer.paired ? Kind::kPaired : Kind::kDonated;
    const bool input = buffer.kind == LastingBuffer::Kind::kInput;
    AddVertex({.kind = buffer.is_state() ? Kind::kState : reused, .port = {input ? buffer.node : kNone}});
  }
  use_vertices_.assign(graph_.use_limit(), kNone);
  for (const NodeId id : graph_.Nodes()) {
    for (Port port = {id, 0}; port.index < graph_.result_count(id); ++port.index) {
      vertices_[of(port)] = {.kind = IsFresh(graph_, port) ? Kind::kFresh : Kind::kResult, .port = port};
    }
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      const Port source = graph_.source({id, k});
      use_vertices_[graph_.use_number({id, k})] =
          source.connected() ? of(source) : AddVertex({.kind = Kind::kOperand, .port = {id, k}});
    }
  }
  for (auto* lists : {&sources_, &targets_, &written_targets_, &ties_, &copies_, &outputs_})
    lists->Resize(size());
  accesses_.Resize(size());
  writes_.Resize(size());
}

void Flow::AddResult(Port port) {
  ForEachAliasedUse(graph_, port, [&](Use use) { Link(of(use), of(port)); });
  if (const LastingId buffer = graph_.lasting(port); buffer != kNone) {
    Link(of_lasting(buffer), of(port));
    if (graph_.lasting_of(port.node) == kNone) Touch(of_lasting(buffer), Filling(of(port)));
  }
}

void Flow::AddOperatorAccesses(NodeId id) {
  const Role role = graph_.role(id);
  const auto touch = [&](std::uint32_t operand, bool write) {
    Touch(of(Use{id, operand}), {order_.start(id), graph_.body_of(id), write});
  };
  if (role == Role::kBranch) touch(0, false);
  if (role == Role::kWriteBack) {
    touch(0, true);
    touch(1, false);
    Tie(of(Use{id, 0}), of(Use{id, 1}));
  }
  if (role != Role::kOperator && role != Role::kCopy && role != Role::kView) return;
  for (std::uint32_t k = role == Role::kView ? 1 : 0; k < graph_.operand_count(id); ++k)
    touch(k, graph_.writes({id, k}));
  if (role == Role::kView) return;
  active_[order_.start(id)] = true;
  for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
    if (const std::uint32_t operand = graph_.aliased_operand({id, k}); operand != kNone) touch(operand, true);
    if (IsPlainCopy(graph_, id)) {
      for (const VertexId end : {of(Use{id, 0}), of(Port{id, 0})}) copies_.Add(end, id);
    } else if (role == Role::kCopy) {
      Tie(of(Use{id, k}), of(Port{id, k}));
    }
  }
}

// The copy-back counts as touching every slot, copied or not, because two slots with one buffer can overlap.
void Flow::AddLoopAccesses(NodeId loop) {
  const BodyId condition = graph_.bodies(loop)[0];
  const BodyId body = graph_.bodies(loop)[1];
  if (const NodeId tested = graph_.return_node(condition); tested != kNone) {
    for (std::uint32_t k = 0; k < graph_.operand_count(tested); ++k) {
      Touch(of(Use{tested, k}), {order_.test(loop), condition, false});
    }
  }
  for (std::uint32_t k = 0; k < graph_.operand_count(loop) && !graph_.rebinds(loop); ++k) {
    const Use returned = graph_.returned(body, k);
    const bool copied = returned.node != kNone && !IsSlot(graph_, AliasOrigin(graph_, returned), k);
    Touch(of(Use{loop, k}), {order_.copy_back(loop), body, copied});
    if (!copied) continue;
    Touch(of(returned), {order_.copy_back(loop), body, false});
    Tie(of(returned), of(Use{loop, k}));
  }
}

void Flow::AddOutputs() {
  const auto source = [&](std::uint32_t output) { return of(Use{graph_.return_node(kRoot), output}); };
  for (std::uint32_t output = 0; output < graph_.output_count(); ++output) {
    vertices_[source(output)].output = true;
    outputs_.Add(source(output), output);
    Summarize(source(output), {.first_output = output});
  }
  for (const auto& [input, output] : graph_.reuse().pairs) Tie(of_input(input), source(output));
  for (const VertexId result : std::exchange(moved_, {})) Place(result);
}

void Flow::MarkRebound(const std::vector<NodeId>& loops) {
  rebound_.resize(size());
  Marks seen;
  seen.Resize(size());
  for (const NodeId loop : loops) {
    for (std::uint32_t k = 0; k < graph_.operand_count(loop); ++k) {
      for (const VertexId id : Component(of(Use{loop, k}), seen)) rebound_[id] = true;
    }
  }
}

void Flow::MarkBeyond(const BeyondModel& beyond) {
  beyond_.resize(size());
  Marks seen;
  seen.Resize(size());
  const auto mark = [&](VertexId seed, const std::string* cause) {
    if (cause == nullptr) return;
    for (const VertexId id : Component(seed, seen)) beyond_[id] = cause;
  };
  for (const NodeId id : graph_.Nodes()) {
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) mark(of(Port{id, k}), beyond.OfNode(id));
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) mark(of(Use{id, k}), beyond.OfUse({id, k}));
  }
}

std::vector<VertexId> Flow::Component(VertexId seed, Marks& seen) const {
  std::vector<VertexId> members;
  if (seen.Insert(seed)) members.push_back(seed);
  for (std::size_t next = 0; next < members.size(); ++next) {
    for (const auto* edges : {&sources_, &targets_}) {
      for (const VertexId id : (*edges)[members[next]]) {
        if (seen.Insert(id)) members.push_back(id);
      }
    }
  }
  return members;
}

void Flow::Touch(VertexId id, Access access) {
  active_[access.event] = true;
  accesses_.Add(id, access);
  if (!access.write) return;
  writes_.Add(id, access);
  Summarize(id, {.written = true});
}

void Flow::Tie(VertexId a, VertexId b) {
  ties_.Add(a, b);
  ties_.Add(b, a);
}

void Flow::LinkWritten(VertexId from, VertexId to) {
  written_targets_.Add(from, to);
  changes_.tails.push_back(from);
  changes_.tails_of_writes.push_back(from);
}

void Flow::Link(VertexId from, VertexId to) {
  sources_.Add(to, from);
  targets_.Add(from, to);
  if (vertices_[to].written) LinkWritten(from, to);
  changes_.tails.push_back(from);
  changes_.heads.push_back(to);
  Summarize(from, vertices_[to]);
}

// Folds `downstream`'s summary into a vertex and all upstream of it, stopping wherever nothing changes.
void Flow::Summarize(VertexId id, const Vertex& downstream) {
  std::vector<VertexId> pending;
  for (;; id = pending.back(), pending.pop_back()) {
    Vertex& vertex = vertices_[id];
    const bool newly_written = downstream.written && !vertex.written;
    const bool earlier = downstream.first_output < vertex.first_output;
    if (newly_written || earlier) {
      vertex.written = vertex.written || downstream.written;
      vertex.first_output = std::min(vertex.first_output, downstream.first_output);
      if (earlier && vertex.kind == Kind::kFresh) moved_.push_back(id);
      for (const VertexId from : sources_[id]) {
        pending.push_back(from);
        if (newly_written) LinkWritten(from, id);
      }
    }
    if (pending.empty()) return;
  }
}

bool Flow::IsFilled(VertexId result) const {
  const Vertex& vertex = vertices_[result];
  if (vertex.kind == Kind::kFresh) return sources_.size(result) > 0;
  return vertex.kind == Kind::kResult && !graph_.store(vertex.port).empty();
}

Access Flow::Filling(VertexId result) const {
  const NodeId node = vertices_[result].port.node;
  return {order_.start(node), graph_.body_of(node), true, result};
}

VertexId Flow::PlaceFor(std::uint32_t first_output) const {
  const bool paired = first_output != kNone && paired_inputs_[first_output] != kNone;
  return paired ? of_input(paired_inputs_[first_output]) : kNone;
}

// Takes a fresh result out of the input that it is placed in. The input's summary keeps what it had from the
// result; nothing is decided by a lasting buffer's summary.
void Flow::Detach(VertexId result) {
  for (const VertexId from : sources_[result]) {
    targets_.Remove(from, result);
    written_targets_.Remove(from, result);
    accesses_.Remove(from, Filling(result));
    writes_.Remove(from, Filling(result));
  }
  sources_.Clear(result);
  changes_.heads.push_back(result);
}

void Flow::Place(VertexId result) {
  Detach(result);
  const VertexId input = PlaceFor(vertices_[result].first_output);
  if (input == kNone) return;
  Link(input, result);
  Touch(input, Filling(result));
  changes_.tails_of_writes.push_back(input);
}

Flow::Changes Flow::Merge(NodeId copy) {
  active_[order_.start(copy)] = false;
  for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
    const VertexId result = of(Port{copy, k});
    Detach(result);
    vertices_[result].kind = Kind::kResult;
    Link(of(Use{copy, k}), result);
  }
  for (const VertexId result : std::exchange(moved_, {})) Place(result);
  return std::exchange(changes_, {});
}

}  // namespace copyproof::prover
