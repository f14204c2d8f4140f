// The memory model (docs/memory-model.md), row by row: the steps, buffers and order of each kind of node.
#include <algorithm>
#include <numeric>

#include "graph/traversal.h"
#include "verifier/interpreter/program.h"
#include "verifier/interpreter/sharing.h"

namespace copyproof::interpreter {

class ProgramBuilder::Unroller {
 public:
  Unroller(const ProgramBuilder& builder, const Chooser& choose)
      : builder_(builder),
        graph_(builder.graph_),
        vocabulary_(builder.vocabulary_),
        choose_(choose),
        operand_buffers_(graph_.use_limit()),
        result_buffers_(graph_.port_limit()),
        last_step_(graph_.node_limit()) {}

  Program Run() && {
    for (BufferId buffer = 0; buffer < vocabulary_.lasting().size(); ++buffer) {
      NewBuffer(vocabulary_.Intern({Fact::Kind::kInitial, {}, buffer}));
    }
    frames_.push_back({});
    while (true) {
      Frame& frame = frames_.back();
      const std::vector<NodeId>& order = builder_.order_[frame.body];
      if (frame.next < order.size()) {
        AddNode(order[frame.next++]);
      } else if (frame.body != kRoot) {
        LeaveBody();
      } else {
        break;
      }
    }
    ObserveOutputs();
    ObserveState();
    const auto waived = [&](const auto& each) { return vocabulary_.waives(each.obligation); };
    std::erase_if(program_.observations, waived);
    std::erase_if(program_.sharings, waived);
    SortObservations();
    std::ranges::sort(program_.sharings);
    return std::move(program_);
  }

 private:
  // One run of a body.
  struct Frame {
    BodyId body = kRoot;
    TripsId trips = kOutsideLoops;
    StepId start = kNone;         // The whole body waits for it.
    std::uint32_t trip = 0;       // Of a loop's body or condition,
    std::uint32_t all_trips = 0;  // and how many the loop makes.
    std::size_t first_loose = 0;
    std::size_t next = 0;  // In the body's order.
  };

  Instance Here(NodeId id) const { return {vocabulary_.Key(builder_.side_, id), frames_.back().trips}; }
  BufferId& buffer(Port port) { return result_buffers_[graph_.port_number(port)]; }
  BufferId& buffer(Use use) { return operand_buffers_[graph_.use_number(use)]; }
  std::vector<BufferId> OperandBuffers(NodeId id) {
    std::vector<BufferId> buffers;
    buffers.reserve(std::size_t{graph_.operand_count(id)} + graph_.result_count(id));
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) buffers.push_back(buffer(Use{id, k}));
    return buffers;
  }

  BufferId NewBuffer(FactId initial = kNone) {
    program_.initial.push_back(initial);
    return static_cast<BufferId>(program_.initial.size() - 1);
  }
  BufferId Unconnected(NodeId id, std::uint32_t port) {
    return NewBuffer(vocabulary_.Intern({Fact::Kind::kUnconnected, Here(id), port}));
  }

  // The functions below describe the step begun last.
  StepId BeginStep(const Instance& instance) {
    loose_.push_back(program_.size());
    program_.steps.push_back(instance);
    program_.predecessors.Open();
    program_.reads.Open();
    program_.writes.Open();
    return loose_.back();
  }
  void WaitFor(StepId step) {
    if (step != kNone) program_.predecessors.Add(step);
  }
  void AddRead(std::uint32_t port, BufferId from) {
    if (vocabulary_.waives(Obligation::kRead)) return;
    program_.reads.Add({from, static_cast<ObservationId>(program_.observations.size())});
    const FactId place = vocabulary_.Intern({Fact::Kind::kRead, program_.steps.back(), port});
    program_.observations.push_back({Obligation::kRead, place, from, program_.size() - 1});
  }
  void AddWrite(std::uint32_t port, BufferId to) {
    program_.writes.Add({to, vocabulary_.Intern({Fact::Kind::kWritten, program_.steps.back(), port})});
  }
  // Returns whether it does anything.
  bool AddCopy(BufferId from, BufferId to, std::uint32_t port) {
    if (SameList(program_, from, to)) return false;
    program_.writes.Add({.buffer = to, .from = from});
    if (Repeats(program_, to)) AddOverlap(port, port, to);
    return true;
  }
  void AddCopy(Use from, Port to) {
    const BufferId destination = BindResult(to);
    const std::uint32_t port = graph_.operand_count(to.node) + to.index;
    if (AddCopy(buffer(from), destination, port) && Meet(program_, buffer(from), destination))
      AddOverlap(from.index, port, destination);
    NoteSize(destination, graph_.size(to).elements);
  }
  void NoteSize(BufferId tensor, std::optional<std::int64_t> size) {
    if (size && vocabulary_.has_parts() && !program_.parts.contains(tensor))
      program_.sizes.try_emplace(tensor, *size);
  }
  void AddOverlap(std::uint32_t port, std::uint32_t other, BufferId shared) {
    program_.sharings.push_back(
        {Obligation::kOverlap, program_.steps.back(), port, other, kNone, program_.BufferOf(shared)});
  }

  void AddNode(NodeId id) {
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      const Port source = graph_.source({id, k});
      const bool fed = source.connected() && !IsBackEdge(graph_, source.node, id);
      buffer(Use{id, k}) = fed ? buffer(source) : Unconnected(id, k);
      if (!fed) NoteSize(buffer(Use{id, k}), graph_.size(Use{id, k}).elements);
    }
    last_step_[id] = BeginStep(Here(id));
    AddOrder(id);
    switch (graph_.role(id)) {
      case Role::kInput:
      case Role::kVariable:
      case Role::kConstant:
        return BindAllResults(id, vocabulary_.BufferOf(builder_.side_, graph_.lasting_of(id)));
      case Role::kParameter:
        return BindAllResults(id, buffer(Use{graph_.wrapper_of(id), graph_.node(id).index}));
      case Role::kView:
        return AddView(id);
      case Role::kCopy:
      case Role::kWriteBack:
        for (std::uint32_t k = 0; k < graph_.result_count(id); ++k)
          AddCopy({id, graph_.copied_operand({id, k})}, {id, k});
        return;
      case Role::kOperator:
        return AddOperator(id);
      case Role::kCall:
        return EnterBody({graph_.bodies(id)[0], frames_.back().trips});
      case Role::kBranch:
        AddRead(0, buffer(Use{id, 0}));
        return EnterBody({graph_.bodies(id)[Decide(id)], frames_.back().trips});
      case Role::kLoop:
        return EnterCondition(id, 0, Decide(id));
      case Role::kNoOp:
      case Role::kReturn:
        return;
    }
  }

  void AddOrder(NodeId id) {
    WaitFor(frames_.back().start);
    const auto wait = [&](NodeId from) {
      if (!IsBackEdge(graph_, from, id)) WaitFor(last_step_[from]);
    };
    if (graph_.role(id) == Role::kCall) {
      std::ranges::for_each(graph_.control_in(id), wait);
    } else {
      ForEachPredecessor(graph_, id, wait);
    }
    if (graph_.role(id) == Role::kParameter) {
      const Port source = graph_.source({graph_.wrapper_of(id), graph_.node(id).index});
      if (source.connected()) WaitFor(last_step_[source.node]);
    }
  }

  void BindAllResults(NodeId id, BufferId to) {
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      buffer(Port{id, k}) = to;
      NoteSize(to, graph_.size(Port{id, k}).elements);
    }
  }

  // Nobody sees what a view or an operator reads if only one graph has it.
  void AddReads(NodeId id, std::uint32_t first) {
    for (std::uint32_t k = first; k < graph_.operand_count(id) && vocabulary_.InBoth(builder_.side_, id); ++k)
      AddRead(k, buffer(Use{id, k}));
  }

  void AddView(NodeId id) {
    AddReads(id, 1);
    const BufferId operand = buffer(Use{id, 0});
    const std::optional<Window> window = graph_.node(id).part ? WindowOf(graph_, id) : std::nullopt;
    program_.tangled = program_.tangled || (graph_.node(id).part && !window);
    if (!window) return BindAllResults(id, operand);
    ElementList::Strided part = {window->lowest_offset, window->axes};
    if (!graph_.node(id).part->offset) {
      const auto choices = static_cast<std::uint64_t>(window->highest_offset - window->lowest_offset + 1);
      part.offset += static_cast<std::int64_t>(
          Decide({.wrapper = Here(id), .branches = choices, .lowest_offset = part.offset}));
    }
    buffer(Port{id, 0}) = NewBuffer();
    program_.parts.emplace(buffer(Port{id, 0}), PartOfBuffer{program_.BufferOf(operand),
                                                             ListOf(program_, operand).View(part), part});
  }

  // For an operator or a copy.
  BufferId BindResult(Port port) {
    if (const std::uint32_t operand = graph_.aliased_operand(port); operand != kNone) {
      return buffer(port) = buffer(Use{port.node, operand});
    }
    if (graph_.lasting(port) != kNone)
      return buffer(port) = vocabulary_.BufferOf(builder_.side_, graph_.lasting(port));
    const BufferId placed = builder_.placement_[graph_.port_number(port)];
    return buffer(port) = placed == kNone ? NewBuffer() : placed;
  }

  void AddOperator(NodeId id) {
    const std::uint32_t operands = graph_.operand_count(id);
    std::vector<BufferId> ports = OperandBuffers(id);
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) ports.push_back(BindResult({id, k}));
    AddReads(id, 0);
    for (std::uint32_t k = 0; k < ports.size(); ++k) {
      if (k < operands && !graph_.writes({id, k})) continue;
      AddWrite(k, ports[k]);
      if (Repeats(program_, ports[k])) AddOverlap(k, k, ports[k]);
      if (k >= operands) NoteSize(ports[k], graph_.size(Port{id, k - operands}).elements);
    }
    ForEachPairInOneBuffer(program_, ports, [&](std::uint32_t p, std::uint32_t q) {
      if (PortsMustDiffer(id, p, q, ports) && Meet(program_, ports[p], ports[q])) AddOverlap(p, q, ports[p]);
    });
  }

  bool PortsMustDiffer(NodeId id, std::uint32_t lower, std::uint32_t higher,
                       std::span<const BufferId> ports) {
    const std::uint32_t operands = graph_.operand_count(id);
    if (higher < operands) return graph_.writes({id, lower}) || graph_.writes({id, higher});
    if (lower >= operands) return true;
    if (graph_.aliased_operand({id, higher - operands}) == lower) return false;
    return !vocabulary_.AdmitsResult(builder_.side_, {id, lower}) ||
           !SameList(program_, ports[lower], ports[higher]);
  }

  std::uint64_t Decide(Decision decision) {
    decision.value = choose_(decision);
    program_.path.push_back(decision);
    return decision.value;
  }
  std::uint32_t Decide(NodeId wrapper) {
    return static_cast<std::uint32_t>(
        Decide({Here(wrapper), graph_.role(wrapper) == Role::kLoop, graph_.bodies(wrapper).size()}));
  }

  // The body starts after the step begun last.
  void EnterBody(Frame frame) {
    frame.start = program_.size() - 1;
    frame.first_loose = loose_.size();
    frames_.push_back(frame);
  }

  void EnterCondition(NodeId loop, std::uint32_t trip, std::uint32_t all_trips) {
    EnterBody({.body = graph_.bodies(loop)[0],
               .trips = vocabulary_.Enter(frames_.back().trips, trip),
               .trip = trip,
               .all_trips = all_trips});
  }

  void LeaveBody() {
    const Frame frame = frames_.back();
    frames_.pop_back();
    const NodeId wrapper = graph_.body(frame.body).wrapper;
    if (graph_.role(wrapper) == Role::kLoop) {
      return frame.body == graph_.bodies(wrapper)[0] ? Test(wrapper, frame) : EndTrip(wrapper, frame);
    }
    if (graph_.role(wrapper) == Role::kBranch) {
      last_step_[wrapper] = Join({}, frame);
    } else if (const NodeId returns = graph_.return_node(frame.body); returns != kNone) {
      last_step_[wrapper] = last_step_[returns];
    }
    for (std::uint32_t k = 0; k < graph_.result_count(wrapper); ++k) {
      const Use use = graph_.returned(frame.body, k);
      buffer(Port{wrapper, k}) =
          use.node == kNone ? Unconnected(wrapper, graph_.operand_count(wrapper) + k) : buffer(use);
    }
  }

  // Begins a step that waits for everything in `frame`.
  StepId Join(const Instance& instance, const Frame& frame) {
    const StepId join = BeginStep(instance);
    WaitFor(frame.start);
    for (std::size_t k = frame.first_loose; k + 1 < loose_.size(); ++k) WaitFor(loose_[k]);
    loose_.resize(frame.first_loose);
    loose_.push_back(join);
    return join;
  }

  void Test(NodeId loop, const Frame& frame) {
    last_step_[loop] = Join({Here(loop).node, frame.trips, Phase::kTest}, frame);
    if (const NodeId returns = graph_.return_node(frame.body); returns != kNone) {
      for (std::uint32_t k = 0; k < graph_.operand_count(returns); ++k) AddRead(k, buffer(Use{returns, k}));
    }
    if (frame.trip < frame.all_trips) {
      return EnterBody({.body = graph_.bodies(loop)[1],
                        .trips = frame.trips,
                        .trip = frame.trip,
                        .all_trips = frame.all_trips});
    }
    for (std::uint32_t k = 0; k < graph_.result_count(loop); ++k)
      buffer(Port{loop, k}) = buffer(Use{loop, k});
  }

  void EndTrip(NodeId loop, const Frame& frame) {
    Join({Here(loop).node, frame.trips, Phase::kCopyBack}, frame);
    const std::vector<BufferId> slots = OperandBuffers(loop);
    std::vector<bool> copied(slots.size());
    for (std::uint32_t k = 0; k < slots.size(); ++k) {
      const Use returned = graph_.returned(frame.body, k);
      if (returned.node == kNone) continue;
      if (graph_.rebinds(loop)) {
        buffer(Use{loop, k}) = buffer(returned);
      } else {
        copied[k] = AddCopy(buffer(returned), slots[k], k);
      }
    }
    ForEachPairInOneBuffer(program_, slots, [&](std::uint32_t p, std::uint32_t q) {
      if (copied[p] && Meet(program_, slots[p], slots[q])) AddOverlap(p, q, slots[p]);
      if (copied[q] && Meet(program_, slots[p], slots[q])) AddOverlap(q, p, slots[p]);
    });
    EnterCondition(loop, frame.trip + 1, frame.all_trips);
  }

  void ObserveOutputs() {
    const NodeId returns = graph_.return_node(kRoot);
    if (returns == kNone) return;
    const Instance at = Here(returns);
    const std::vector<BufferId> outputs = OperandBuffers(returns);
    ForEachPairInOneBuffer(program_, outputs, [&](std::uint32_t p, std::uint32_t q) {
      program_.sharings.push_back({Obligation::kOutputAlias, at, q, p});
    });
    for (std::uint32_t k = 0; k < outputs.size(); ++k) {
      program_.observations.push_back(
          {Obligation::kOutput, vocabulary_.Intern({Fact::Kind::kOutput, at, k}), outputs[k]});
      const BufferId whole = program_.BufferOf(outputs[k]);
      if (whole >= vocabulary_.lasting().size()) continue;
      const LastingBuffer& lasting = vocabulary_.lasting()[whole];
      // Two outputs that newly share a donated input are a pair of their own, above.
      const bool allowed = graph_.reuse().pairs.contains({lasting.input, k}) || lasting.donated;
      if (!allowed) program_.sharings.push_back({Obligation::kOutputAlias, at, k, 0, whole});
    }
  }

  void ObserveState() {
    for (BufferId id = 0; id < vocabulary_.lasting().size(); ++id) {
      if (!vocabulary_.lasting()[id].is_state()) continue;
      program_.observations.push_back(
          {Obligation::kState, vocabulary_.Intern({Fact::Kind::kState, {}, id}), id});
    }
  }

  // The two graphs may list their nodes in different orders.
  void SortObservations() {
    std::vector<Observation>& observations = program_.observations;
    std::vector<ObservationId> old_ids(observations.size());
    std::iota(old_ids.begin(), old_ids.end(), 0);
    const auto rank = [](const Observation& seen) { return std::pair(seen.obligation, seen.place); };
    std::ranges::sort(old_ids, {}, [&](ObservationId id) { return rank(observations[id]); });
    std::ranges::sort(observations, {}, rank);
    // The reads were the first observations made, one each, and are still the first.
    const std::span<Read> reads = program_.reads.items();
    for (ObservationId id = 0; id < reads.size(); ++id) reads[old_ids[id]].observation = id;
  }

  const ProgramBuilder& builder_;
  const Graph& graph_;
  Vocabulary& vocabulary_;
  const Chooser& choose_;
  Program program_;
  std::vector<Frame> frames_;
  std::vector<StepId> loose_;  // The steps that no barrier has waited for yet.
  // Of each node's latest run.
  std::vector<BufferId> operand_buffers_;
  std::vector<BufferId> result_buffers_;
  std::vector<StepId> last_step_;  // What its successors wait for.
};

Program ProgramBuilder::Unroll(const Chooser& choose) const { return Unroller(*this, choose).Run(); }

}  // namespace copyproof::interpreter
