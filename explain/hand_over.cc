#include "explain/hand_over.h"

#include <algorithm>
#include <utility>

namespace copyproof::explain {
namespace {

// Each proof walks the whole graph. So beyond the first few, all of them together get this many nodes.
constexpr std::uint64_t kFreeProofs = 4;
constexpr std::uint64_t kMostNodes = 1000000;
constexpr int kLongestChain = 64;

// Where the tensor's list of elements starts: above in-place results, and views of the whole.
Port StartOfList(const Graph& graph, Port port) {
  for (int steps = 0; port.connected() && steps < kLongestChain; ++steps) {
    const std::uint32_t operand = graph.aliased_operand(port);
    if (operand == kNone || graph.node(port.node).part) break;
    port = graph.source({port.node, operand});
  }
  return port;
}

bool IsFreshResult(const Graph& graph, Port port) {
  return port.connected() && graph.role(port.node) == Role::kOperator &&
         graph.aliased_operand(port) == kNone && graph.store(port).empty();
}

}  // namespace

std::optional<Graph> HandedOver(const Graph& graph, const std::vector<std::pair<NodeId, HandOver>>& copies) {
  Graph edited = graph;
  for (const auto& [copy, hand_over] : copies) {
    Node producer = edited.node(hand_over.result.node);
    producer.results[hand_over.result.index].alias = hand_over.operand;
    producer.results[hand_over.result.index].store = hand_over.store;
    edited.ReplaceNode(hand_over.result.node, std::move(producer));
    for (const ControlEdge edge : hand_over.edges) edited.AddControl(edge);
  }
  for (const auto& [copy, hand_over] : copies) Apply(PlanDeletion(edited, copy), edited);
  return edited.Finish() ? std::optional(std::move(edited)) : std::nullopt;
}

void HandOverSearch::Find(NodeId copy, Remedies& remedies) {
  std::optional<HandOver> hand_over = Propose(copy);
  if (!hand_over) return;
  std::optional<Verdict> verdict = Judge(copy, *hand_over);
  if (verdict && verdict->counterexample) {
    hand_over->edges = EdgesToWaitAsTheCopyDid(copy, hand_over->result.node);
    if (!hand_over->edges.empty()) verdict = Judge(copy, *hand_over);
  }
  if (!verdict || verdict->outcome != Outcome::kProved) {
    remedies.gave_up = remedies.gave_up || !verdict || !verdict->counterexample;
    return;
  }
  remedies.assumes.insert(verdict->assumes.begin(), verdict->assumes.end());
  remedies.assumes.insert({Assumption::Kind::kBothForms, graph_.node(hand_over->result.node).type});
  remedies.hand_over = std::move(hand_over);
}

// A result can be put in all of an input or a variable, or on an operand. Only an elementwise kernel is
// likely to have the second form.
std::optional<HandOver> HandOverSearch::Propose(NodeId copy) const {
  if (graph_.result_count(copy) != 1) return std::nullopt;
  const Port result = StartOfList(graph_, graph_.source({copy, graph_.copied_operand({copy, 0})}));
  const Port destination = StartOfList(graph_, {copy, 0});
  if (!IsFreshResult(graph_, result) || !destination.connected()) return std::nullopt;
  for (Use use = {result.node, 0}; use.index < graph_.operand_count(use.node); ++use.index) {
    if (graph_.admits_result(use) && StartOfList(graph_, graph_.source(use)) == destination)
      return HandOver{.result = result, .operand = use.index};
  }
  if (graph_.lasting(destination) == kNone) return std::nullopt;
  const LastingBuffer& buffer = graph_.lasting_buffers()[graph_.lasting(destination)];
  if (buffer.kind == LastingBuffer::Kind::kConstant) return std::nullopt;
  return HandOver{.result = result, .store = buffer.name};
}

// The destination is now written earlier, so what held the copy back may have to hold the producer back. All
// the edges end at one node, and so cannot close a cycle together.
std::vector<ControlEdge> HandOverSearch::EdgesToWaitAsTheCopyDid(NodeId copy, NodeId producer) {
  std::vector<NodeId> awaited(graph_.control_in(copy).begin(), graph_.control_in(copy).end());
  if (graph_.role(copy) == Role::kWriteBack) {
    const NodeId last = graph_.source({copy, 0}).node;
    if (graph_.lasting_of(last) == kNone && !graph_.HasControl({last, copy})) awaited.push_back(last);
  }
  std::vector<ControlEdge> edges;
  for (const NodeId from : awaited) {
    if (!order_.Leads(from, producer) && !order_.Leads(producer, from)) edges.push_back({from, producer});
  }
  return edges;
}

// Empty if the work is used up, or the edited graph is none that could be written.
std::optional<Verdict> HandOverSearch::Judge(NodeId copy, const HandOver& hand_over) {
  if (proofs_++ * searches_ >= std::max(kFreeProofs, kMostNodes / graph_.node_limit())) return std::nullopt;
  const std::optional<Graph> edited = HandedOver(graph_, {{copy, hand_over}});
  if (!edited) return std::nullopt;
  Expected<Verdict> verdict = prover_.Verify(graph_, *edited);
  return verdict ? std::optional(*std::move(verdict)) : std::nullopt;
}

}  // namespace copyproof::explain
