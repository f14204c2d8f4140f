// The `basic` rules: the pass as the header of GE's TensorMoveDeletePass documents it, with the guards that
// the header lacks.
//
// Why they are sound. If no port from the source down to the copy has a second consumer, every other access
// to the source's buffer lies on that path and so runs before the copy; the destination may then take the
// buffer over. That leaves the ways to reach a buffer without an edge: the caller's inputs, variables,
// stores, the slots of a loop and the placement of paired outputs. Each has a rule or a guard below. So has
// a part, whose list can differ from that of the fresh destination.
#include "reference/rules.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "reference/basic/trace.h"

namespace copyproof {
namespace {

using Answer = std::optional<Objection>;

class BasicRules final : public Rules {
 public:
  BasicRules(const Graph& graph, const SymbolTable& symbols)
      : graph_(graph),
        symbols_(symbols),
        flow_(symbols.flow()),
        tracer_(graph, flow_),
        paired_output_(graph.port_limit(), kNone) {
    for (const auto& [input, output] : graph.reuse().pairs) {
      MarkPairedOutput(graph.source({graph.return_node(kRoot), output}), output);
    }
  }

  Decision Decide(NodeId copy) override {
    Decision decision{.copy = copy};
    Answer objection = ModelObjection(graph_, symbols_, copy);
    if (!objection) {
      const Candidate candidate{copy, tracer_.TraceUp(graph_.source({copy, 0}))};
      decision.path = tracer_.Path(graph_.source({copy, 0}));
      objection = FirstObjection(candidate);
      if (!objection) decision.fate = Fate::kDeleted;
      if (!objection) objection = Permission(candidate);
    }
    decision.rule = objection->rule;
    decision.reason = std::move(objection->reason);
    return decision;
  }

  void BeforeDeletion(const Deletion& deletion) override {
    const std::uint32_t output = paired_output_[graph_.port_number({deletion.copy, 0})];
    if (output != kNone) MarkPairedOutput(graph_.source({deletion.copy, 0}), output);
  }

  void Traverse(const Offer& offer) override { OfferUntilNothingChanges(TensorMovesInOrder(graph_), offer); }

 private:
  struct Candidate {
    NodeId copy;
    Trace trace;
  };

  Answer FirstObjection(const Candidate& candidate) {
    static constexpr std::array kChain = {
        &BasicRules::PathAvoidsControlFlow,  &BasicRules::NothingIsStored,
        &BasicRules::VariableIsOnlyRead,     &BasicRules::InputGoesToItsPairedOutput,
        &BasicRules::PathHasSingleConsumers, &BasicRules::PlacementStays,
        &BasicRules::PartsStayApart,
    };
    for (const auto rule : kChain) {
      if (Answer objection = (this->*rule)(candidate)) return objection;
    }
    return std::nullopt;
  }

  // Guard. Each branch has its own path, and a loop comes back to its slots.
  Answer PathAvoidsControlFlow(const Candidate& candidate) {
    NodeId wrapper = candidate.trace.source.node;
    if (graph_.role(wrapper) == Role::kParameter) wrapper = graph_.wrapper_of(wrapper);
    if (graph_.role(wrapper) != Role::kBranch && graph_.role(wrapper) != Role::kLoop) return std::nullopt;
    return Objection{"control-flow",
                     fmt::format("the trace meets {} '{}'", graph_.node(wrapper).type, Name(wrapper))};
  }

  // Guard. A store is an effect of its own, and its result is the variable's buffer.
  Answer NothingIsStored(const Candidate& candidate) {
    if (const std::string_view variable = graph_.store({candidate.copy, 0}); !variable.empty()) {
      return Objection{"stored", fmt::format("it is written into '{}'", variable)};
    }
    const Port stored = candidate.trace.stored;
    if (!stored.connected()) return std::nullopt;
    return Objection{"stored", fmt::format("{}, on its path, is written into '{}'", Quote(graph_, stored),
                                           graph_.store(stored))};
  }

  // Rule 1.
  Answer VariableIsOnlyRead(const Candidate& candidate) {
    const Port source = candidate.trace.source;
    if (!IsVariableOrConstant(source)) return std::nullopt;
    const auto keep = [&](std::string_view cause) {
      return Objection{
          "variable-source",
          fmt::format("its source is {} '{}', {}", graph_.node(source.node).type, Name(source.node), cause)};
    };
    for (const Port other : flow_.ports_of(graph_.lasting(source))) {
      if (other == source) continue;
      if (!graph_.store(other).empty())
        return keep(fmt::format("into which {} is written", Quote(graph_, other)));
      if (other.node != source.node) return keep("which another node names too");
      if (!graph_.uses(other).empty()) return keep("which has another result in use");
    }
    for (const Use use : graph_.uses({candidate.copy, 0})) {
      if (!IsPlainReader(use))
        return keep(fmt::format("and '{}' does more than read the copy", Name(use.node)));
    }
    return std::nullopt;
  }

  // Rule 2.
  Answer InputGoesToItsPairedOutput(const Candidate& candidate) {
    const Port source = candidate.trace.source;
    if (graph_.role(source.node) != Role::kInput) return std::nullopt;
    const auto keep = [&](std::string_view cause) {
      return Objection{"input-source",
                       fmt::format("its source is input '{}', and {}", Name(source.node), cause)};
    };
    const Endpoints endpoints = tracer_.TraceDown({candidate.copy, 0});
    if (endpoints.consumer.node != kNone) {
      return keep(fmt::format("'{}' consumes the copy", Name(endpoints.consumer.node)));
    }
    if (endpoints.output.node == kNone) return keep("the copy reaches no output");
    for (const Use output : {endpoints.output, endpoints.differing_output}) {
      if (output.node != kNone && flow_.paired_with(output.index) != graph_.lasting(source)) {
        return keep(fmt::format("the copy reaches output {}, which is not paired with it", output.index));
      }
    }
    return std::nullopt;
  }

  // Rule 3.
  Answer PathHasSingleConsumers(const Candidate& candidate) {
    const Port fork = candidate.trace.fork;
    if (!fork.connected()) return std::nullopt;
    const Port twin = tracer_.Twin(fork);
    return Objection{"fork", twin.connected() ? fmt::format("{}, on its path, shares its buffer with {}",
                                                            Quote(graph_, fork), Quote(graph_, twin))
                                              : fmt::format("{}, on its path, has {} consumers",
                                                            Quote(graph_, fork), graph_.uses(fork).size())};
  }

  // Guard. The source would be placed in the paired input, whatever else that input is used for.
  Answer PlacementStays(const Candidate& candidate) {
    const std::uint32_t output = paired_output_[graph_.port_number({candidate.copy, 0})];
    if (output == kNone || graph_.role(candidate.trace.source.node) == Role::kInput) return std::nullopt;
    return Objection{"paired-output",
                     fmt::format("its buffer can be output {}, which is paired with input '{}'", output,
                                 graph_.lasting_buffers()[flow_.paired_with(output)].name)};
  }

  // Guard. A part need not line up with the paired input that it is copied into, and one that lists an
  // element twice cannot be written as its copy can:
  //   e = Expand(f) at 0 strides [0, 1] -> float[2, 4]; m = TensorMove(e); w = Scale(inout m)
  Answer PartsStayApart(const Candidate& candidate) {
    const Trace& trace = candidate.trace;
    if (trace.part != kNone && graph_.role(trace.source.node) == Role::kInput) {
      return Objection{"part", fmt::format("'{}', on its path, takes a part of paired input '{}'",
                                           Name(trace.part), Name(trace.source.node))};
    }
    if (trace.repeating_part == kNone) return std::nullopt;
    for (const Use use : graph_.uses({candidate.copy, 0})) {
      if (IsPlainReader(use)) continue;
      return Objection{
          "part",
          fmt::format("'{}', on its path, can list an element twice, and '{}' does more than read the copy",
                      Name(trace.repeating_part), Name(use.node))};
    }
    return std::nullopt;
  }

  // The rule that frees a copy to which none objects.
  Objection Permission(const Candidate& candidate) const {
    const Port source = candidate.trace.source;
    if (graph_.role(source.node) == Role::kInput) {
      return {"paired-input",
              fmt::format("it takes input '{}' only to its paired output", Name(source.node))};
    }
    if (IsVariableOrConstant(source)) {
      return {"only-read",
              fmt::format("nothing else reaches '{}', and the copy is only read", Name(source.node))};
    }
    return {"single-path", fmt::format("nothing else uses {}", Quote(graph_, source))};
  }

  bool IsVariableOrConstant(Port port) const {
    return graph_.role(port.node) == Role::kVariable || graph_.role(port.node) == Role::kConstant;
  }

  bool IsPlainReader(Use use) const {
    const Role role = graph_.role(use.node);
    return role != Role::kReturn && !IsWrapper(role) && flow_.handed_to(use).empty() && !graph_.writes(use);
  }

  void MarkPairedOutput(Port start, std::uint32_t output) {
    std::vector<Port> open = {start};
    while (!open.empty()) {
      const Port port = open.back();
      open.pop_back();
      if (!port.connected() || paired_output_[graph_.port_number(port)] != kNone) continue;
      paired_output_[graph_.port_number(port)] = output;
      for (const Use feed : flow_.feeds(port)) open.push_back(graph_.source(feed));
    }
  }

  const std::string& Name(NodeId id) const { return graph_.node(id).name; }

  const Graph& graph_;
  const SymbolTable& symbols_;
  const BufferFlow& flow_;
  Tracer tracer_;
  std::vector<std::uint32_t> paired_output_;  // By port: a paired output that its buffer can be, or kNone.
};

}  // namespace

std::unique_ptr<Rules> MakeBasicRules(const Graph& graph, const SymbolTable& symbols) {
  return std::make_unique<BasicRules>(graph, symbols);
}

}  // namespace copyproof
