#include "verifier/prover/exact/unrolling.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"
#include "verifier/prover/analysis/aliasing.h"

namespace copyproof::prover {

using Tag = Vocabulary::Tag;

void StepSet::Insert(std::size_t step) {
  words_.resize(std::max(words_.size(), step / 64 + 1));
  words_[step / 64] |= std::uint64_t{1} << step % 64;
}

void StepSet::InsertAll(const StepSet& other) {
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (std::size_t k = 0; k < other.words_.size(); ++k) words_[k] |= other.words_[k];
}

namespace {

// Tells apart the steps of one node in one trip.
enum class Stage : std::uint8_t { kRun, kTest, kCopyBack, kTripStart, kEnd };

// Makes `merged` be `tensor` where `condition` holds.
void Include(Tensor& merged, const Tensor& tensor, const Formula& condition) {
  for (const auto& [symbol, own] : tensor) {
    Formula& entry = merged.try_emplace(symbol, false).first->second;
    entry = entry | (condition & own);
  }
}

// Runs the graph symbolically, with a stack of its own in place of recursion.
class Unroller {
 public:
  Unroller(const Graph& graph, const SharedIds& shared_ids, std::uint32_t most_trips, Vocabulary& vocabulary)
      : graph_(graph),
        shared_ids_(shared_ids),
        most_trips_(most_trips),
        vocabulary_(vocabulary),
        placement_(Placement(graph)),
        sorted_(graph.body_limit()),
        tensors_(graph.port_limit()),
        done_(graph.node_limit()),
        result_{.graph = &graph} {
    for (const NodeId id : TopologicalOrder(graph)) sorted_[graph.body_of(id)].push_back(id);
  }

  std::optional<Unrolling> Run(std::size_t most_steps) {
    frames_.push_back({.body = kRoot, .guard = true});
    while (result_.steps.size() <= most_steps) {
      Frame& frame = frames_.back();
      if (frame.next < sorted_[frame.body].size()) {
        Visit(sorted_[frame.body][frame.next++]);
      } else if (frame.body != kRoot) {
        LeaveBody();
      } else {
        for (std::uint32_t k = 0; k < graph_.output_count(); ++k) {
          result_.outputs.push_back(TensorOf({graph_.return_node(kRoot), k}, {}));
        }
        result_.paired_inputs.resize(graph_.output_count());
        for (const auto& [input, output] : graph_.reuse().pairs)
          result_.paired_inputs[output] = SymbolOf(graph_.lasting_input(input));
        return std::move(result_);
      }
    }
    return std::nullopt;
  }

 private:
  // One run of a body. Its wrapper ran in the frame below.
  struct Frame {
    BodyId body;
    Formula guard;
    Trips trips;
    StepSet begin;       // What all its nodes wait for.
    StepSet everything;  // All its steps so far, and those of its wrapper's earlier bodies.
    std::size_t next = 0;
    std::vector<Tensor> slots;  // Of a loop: what each Data is in this trip.
  };

  Tensor TensorOf(Use use, const Trips& trips) {
    const Port source = graph_.source(use);
    if (source.connected()) return tensors_[graph_.port_number(source)];
    const Symbol own = vocabulary_.Intern(Tag::kUnconnected, shared_ids_.nodes[use.node], use.index, trips);
    vocabulary_.NoteSize(own, graph_.size(use).elements);
    return {{own, true}};
  }

  Symbol SymbolOf(LastingId id) {
    const Symbol symbol = vocabulary_.Intern(Tag::kLasting, shared_ids_.lasting[id], 0);
    vocabulary_.lasting.insert(symbol);
    if (graph_.lasting_buffers()[id].donated) vocabulary_.donated.insert(symbol);
    if (graph_.lasting_buffers()[id].is_state()) vocabulary_.state.insert(symbol);
    return symbol;
  }

  // A copy that has been given another operand can have another size in each graph, and is then two buffers.
  Tensor OwnBuffer(Port port, Trips trips) {
    if (const std::optional<std::int64_t> size = graph_.size(port).elements)
      trips.insert(trips.end(), {static_cast<std::uint32_t>(*size >> 32), static_cast<std::uint32_t>(*size)});
    return {{vocabulary_.Intern(Tag::kFresh, shared_ids_.nodes[port.node], port.index, trips), true}};
  }

  Tensor ResultTensor(Port port) {
    const Trips& trips = frames_.back().trips;
    if (graph_.lasting(port) != kNone) return {{SymbolOf(graph_.lasting(port)), true}};
    if (const std::uint32_t input = placement_[graph_.port_number(port)]; input != kNone)
      return {{SymbolOf(graph_.lasting_input(input)), true}};
    if (graph_.role(port.node) == Role::kParameter) {
      const Use bound = {graph_.wrapper_of(port.node), graph_.node(port.node).index};
      const bool slot = graph_.role(bound.node) == Role::kLoop;
      return slot ? frames_.back().slots[bound.index] : TensorOf(bound, frames_.end()[-2].trips);
    }
    if (graph_.node(port.node).part) return PartOf(port.node);
    const std::uint32_t operand = graph_.aliased_operand(port);
    return operand == kNone ? OwnBuffer(port, trips) : TensorOf({port.node, operand}, trips);
  }

  Tensor PartOf(NodeId view) {
    const Frame& frame = frames_.back();
    const Window window = WindowOf(graph_, view).value();
    const Expr offset = vocabulary_.Offset(shared_ids_.nodes[view], frame.trips, window);
    if (!graph_.node(view).part->offset) result_.offsets.push_back({view, frame.trips, frame.guard, offset});
    Tensor part;
    for (const auto& [operand, condition] : TensorOf({view, 0}, frame.trips))
      Include(part, {{vocabulary_.InternView(operand, window, offset), true}}, condition);
    return part;
  }

  void NoteSizes(Port port) {
    for (const auto& [symbol, condition] : tensors_[graph_.port_number(port)])
      vocabulary_.NoteSize(symbol, graph_.size(port).elements);
  }

  // Appends a step after `order`, and adds it to `order`.
  Step& Emit(Step::Kind kind, NodeId id, Stage stage, const Frame& frame, StepSet& order) {
    const Phase phase =
        stage == Stage::kTest ? Phase::kTest : (stage == Stage::kCopyBack ? Phase::kCopyBack : Phase::kRun);
    const Symbol symbol =
        vocabulary_.Intern(Tag::kStep, shared_ids_.nodes[id], static_cast<std::uint32_t>(stage), frame.trips);
    result_.step_of[symbol] = result_.steps.size();
    result_.steps.push_back({kind, id, phase, frame.trips, symbol, frame.guard, {}, {}, {}, order});
    order.Insert(result_.steps.size() - 1);
    return result_.steps.back();
  }

  StepSet Awaited(NodeId id) const {
    StepSet order = frames_.back().begin;
    const auto await = [&](NodeId from) { order.InsertAll(done_[from]); };
    if (graph_.role(id) == Role::kCall) {
      std::ranges::for_each(graph_.control_in(id), await);
    } else {
      ForEachPredecessor(graph_, id, await);
    }
    if (const NodeId wrapper = graph_.wrapper_of(id);
        graph_.role(id) == Role::kParameter && graph_.role(wrapper) == Role::kCall) {
      if (const Port operand = graph_.source({wrapper, graph_.node(id).index}); operand.connected())
        await(operand.node);
    }
    return order;
  }

  void Visit(NodeId id) {
    const Role role = graph_.role(id);
    StepSet order = Awaited(id);
    for (Port port = {id, 0}; port.index < graph_.result_count(id); ++port.index) {
      tensors_[graph_.port_number(port)] = IsWrapper(role) ? Tensor() : ResultTensor(port);
      NoteSizes(port);
    }
    if (IsWrapper(role)) return EnterWrapper(id, std::move(order));
    const bool touches = IsCopy(role) || role == Role::kOperator || role == Role::kView;
    if (touches && (role != Role::kView || graph_.operand_count(id) > 1)) EmitOperator(id, order);
    Finish(id, std::move(order));
  }

  void Finish(NodeId id, StepSet order) {
    frames_.back().everything.InsertAll(order);
    done_[id] = std::move(order);
  }

  void EmitOperator(NodeId id, StepSet& order) {
    const Role role = graph_.role(id);
    const Frame& frame = frames_.back();
    Step& step =
        Emit(IsCopy(role) ? Step::Kind::kCopy : Step::Kind::kOperator, id, Stage::kRun, frame, order);
    const std::uint32_t operands = graph_.operand_count(id);
    for (std::uint32_t k = role == Role::kView || role == Role::kWriteBack ? 1 : 0; k < operands; ++k) {
      step.reads.push_back({k, TensorOf({id, k}, frame.trips)});
    }
    if (role == Role::kView) return;
    for (const Step::Port& read : step.reads) {
      if (graph_.writes({id, read.number})) step.writes.push_back(read);
    }
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      step.writes.push_back({operands + k, tensors_[graph_.port_number({id, k})]});
    }
  }

  const std::vector<Formula>& Alternatives(NodeId wrapper, const Frame& outer) {
    const std::size_t count =
        graph_.role(wrapper) == Role::kLoop ? most_trips_ + 1 : graph_.bodies(wrapper).size();
    return vocabulary_.Choice(shared_ids_.nodes[wrapper], outer.trips, count);
  }

  void EnterWrapper(NodeId id, StepSet order) {
    const Role role = graph_.role(id);
    const Frame& outer = frames_.back();
    Frame inner = {.body = graph_.bodies(id)[0], .guard = outer.guard, .trips = outer.trips};
    if (role != Role::kCall)
      result_.decisions.push_back({id, outer.trips, outer.guard, Alternatives(id, outer)});
    if (role == Role::kBranch) {
      Emit(Step::Kind::kOperator, id, Stage::kRun, outer, order).reads = {
          {0, TensorOf({id, 0}, outer.trips)}};
      inner.guard = outer.guard & Alternatives(id, outer)[0];
    } else if (role == Role::kLoop) {
      Emit(Step::Kind::kMarker, id, Stage::kRun, outer, order);
      for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k)
        inner.slots.push_back(TensorOf({id, k}, outer.trips));
      inner.trips.push_back(0);
      Emit(Step::Kind::kMarker, id, Stage::kTripStart, inner, order);
    }
    inner.begin = inner.everything = std::move(order);
    frames_.push_back(std::move(inner));
  }

  // Either turns the top frame into its wrapper's next body, or pops it.
  void LeaveBody() {
    const NodeId wrapper = graph_.body(frames_.back().body).wrapper;
    const Role role = graph_.role(wrapper);
    frames_.back().next = 0;
    if (role == Role::kLoop ? ContinueLoop(wrapper) : ContinueBranches(wrapper)) return;
    Frame inner = std::move(frames_.back());
    frames_.pop_back();
    for (Port port = {wrapper, 0}; port.index < graph_.result_count(wrapper); ++port.index) {
      if (Tensor& tensor = tensors_[graph_.port_number(port)]; tensor.size() == 1)
        tensor.begin()->second = true;
      NoteSizes(port);
    }
    if (role == Role::kCall) {
      frames_.back().everything.InsertAll(inner.everything);
      const NodeId last = graph_.return_node(inner.body);
      return Finish(wrapper, last == kNone ? inner.begin : done_[last]);
    }
    Emit(Step::Kind::kMarker, wrapper, Stage::kEnd, frames_.back(), inner.everything);
    Finish(wrapper, std::move(inner.everything));
  }

  bool ContinueBranches(NodeId wrapper) {
    Frame& inner = frames_.back();
    const Frame& outer = frames_.end()[-2];
    const auto bodies = graph_.bodies(wrapper);
    const std::size_t branch = std::ranges::find(bodies, inner.body) - bodies.begin();
    const std::vector<Formula>& alternatives = Alternatives(wrapper, outer);
    for (Port port = {wrapper, 0}; port.index < graph_.result_count(wrapper); ++port.index) {
      const Use returned = graph_.returned(inner.body, port.index);
      const Tensor passed =
          returned.node == kNone ? OwnBuffer(port, outer.trips) : TensorOf(returned, inner.trips);
      Include(tensors_[graph_.port_number(port)], passed, alternatives[branch]);
    }
    if (branch + 1 < bodies.size()) {
      inner.body = bodies[branch + 1];
      inner.guard = outer.guard & alternatives[branch + 1];
      return true;
    }
    return false;
  }

  void EndTrip(NodeId loop) {
    Frame& inner = frames_.back();
    Step* copy_back = nullptr;
    if (!graph_.rebinds(loop)) {
      copy_back = &Emit(Step::Kind::kCopy, loop, Stage::kCopyBack, inner, inner.everything);
      copy_back->slots = inner.slots;
    }
    for (std::uint32_t k = 0; k < inner.slots.size(); ++k) {
      const Use returned = graph_.returned(inner.body, k);
      if (returned.node == kNone) continue;
      if (copy_back == nullptr) {
        inner.slots[k] = TensorOf(returned, inner.trips);
      } else {
        copy_back->reads.push_back({k, TensorOf(returned, inner.trips)});
        copy_back->writes.push_back({k, inner.slots[k]});
      }
    }
  }

  bool ContinueLoop(NodeId loop) {
    Frame& inner = frames_.back();
    const Frame& outer = frames_.end()[-2];
    if (inner.body == graph_.bodies(loop)[0]) {
      Step& test = Emit(Step::Kind::kOperator, loop, Stage::kTest, inner, inner.everything);
      const NodeId tested = graph_.return_node(inner.body);
      for (std::uint32_t k = 0; tested != kNone && k < graph_.operand_count(tested); ++k) {
        test.reads.push_back({k, TensorOf({tested, k}, inner.trips)});
      }
      for (Port port = {loop, 0}; port.index < graph_.result_count(loop); ++port.index) {
        Tensor& result = tensors_[graph_.port_number(port)];
        if (!graph_.rebinds(loop)) result.clear();
        Include(result, inner.slots[port.index],
                graph_.rebinds(loop) ? Alternatives(loop, outer)[inner.trips.back()] : true);
      }
      if (inner.trips.back() == most_trips_) return false;
      inner.guard = inner.guard & !Alternatives(loop, outer)[inner.trips.back()];
      inner.body = graph_.bodies(loop)[1];
    } else {
      EndTrip(loop);
      ++inner.trips.back();
      Emit(Step::Kind::kMarker, loop, Stage::kTripStart, inner, inner.everything);
      inner.body = graph_.bodies(loop)[0];
    }
    inner.begin = inner.everything;
    return true;
  }

  const Graph& graph_;
  const SharedIds& shared_ids_;
  std::uint32_t most_trips_;
  Vocabulary& vocabulary_;
  std::vector<std::uint32_t> placement_;
  std::vector<std::vector<NodeId>> sorted_;
  std::vector<Tensor> tensors_;  // By port, in the trip being unrolled.
  std::vector<StepSet> done_;    // By node: what its successors wait for.
  std::vector<Frame> frames_;
  Unrolling result_;
};

}  // namespace

std::optional<Unrolling> Unroll(const Graph& graph, const SharedIds& shared_ids, std::uint32_t most_trips,
                                std::size_t most_steps, Vocabulary& vocabulary) {
  return Unroller(graph, shared_ids, most_trips, vocabulary).Run(most_steps);
}

}  // namespace copyproof::prover
