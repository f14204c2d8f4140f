#include "fuzz/mutate/edits.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "fuzz/generate/draft.h"
#include "graph/comparable.h"
#include "graph/matching.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

// Variables take operands only for order, and Data only unconnected ones.
std::vector<Use> Reads(const Graph& graph) {
  std::vector<Use> uses;
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
      if (graph.source({id, k}).connected()) uses.push_back({id, k});
    }
  }
  return uses;
}

void InsertCopy(const Graph& graph, Use use, Choices& choices, Draft& draft) {
  const Port source = graph.source(use);
  const NodeId copy =
      draft.Add(graph.body_of(use.node), "new", choices.Pick({"Identity", "TensorMove"}), {source});
  for (const Use other : graph.uses(source)) {
    if (other == use || choices.Percent(40)) draft.items[other.node].sources[other.index] = {copy, 0};
  }
  if (choices.Percent(40)) draft.items[copy].after = draft.items[use.node].after;
}

// Most often to a tensor that holds the same contents at first: a move to any other is plainly wrong.
void Rewire(const Graph& graph, Use use, Choices& choices, Draft& draft) {
  const Port source = graph.source(use);
  std::vector<Port> kin;
  const auto add_if_same = [&](NodeId id, std::uint32_t operand, Port port) {
    const bool same = graph.role(id) == Role::kCopy || graph.aliased_operand({id, 0}) == operand;
    if (same && port.connected()) kin.push_back(port);
  };
  if (graph.role(source.node) == Role::kWriteBack && graph.source({source.node, 1}).connected())
    kin.push_back(graph.source({source.node, 1}));
  if (graph.operand_count(source.node) > 0) add_if_same(source.node, 0, graph.source({source.node, 0}));
  for (const Use other : graph.uses(source)) {
    if (other.node != use.node && graph.result_count(other.node) > 0)
      add_if_same(other.node, other.index, {other.node, 0});
  }
  if (kin.empty() || choices.Percent(15)) kin = {{choices.Pick(graph.NodesIn(graph.body_of(use.node))), 0}};
  draft.items[use.node].sources[use.index] = choices.Pick(kin);
  if (!choices.Percent(30)) draft.items[use.node].after.push_back(source.node);
}

// Moves a node's control edges on to a NoOp, or drops one.
void ChangeOrder(const Graph& graph, Choices& choices, Draft& draft) {
  std::vector<NodeId> waiting = graph.Nodes();
  std::erase_if(waiting, [&](NodeId id) { return graph.control_in(id).empty(); });
  if (waiting.empty()) return;
  const NodeId id = choices.Pick(waiting);
  if (choices.Percent(30)) {
    const NodeId join = draft.Add(graph.body_of(id), "new", "NoOp", {}, 0);
    draft.items[join].after = std::exchange(draft.items[id].after, {join});
  } else {
    std::erase(draft.items[id].after, choices.Pick(graph.control_in(id)));
  }
}

// An operator's result moves on to an operand, into a variable, or to a buffer of its own.
void Relocate(const Graph& graph, Use use, Choices& choices, Draft& draft) {
  if (graph.role(use.node) != Role::kOperator || graph.result_count(use.node) == 0) return;
  Node& node = draft.items[use.node].node;
  if (node.clobbers || node.operands[use.index].writes) return;
  Result& result = node.results[0];
  const bool fresh = result.alias == kNone && result.store.empty();
  result = {.type = result.type};
  if (!fresh) return;
  const NodeId target = choices.Pick(graph.Nodes());
  if (graph.role(target) == Role::kVariable || graph.role(target) == Role::kInput) {
    result.store = graph.node(target).name;
  } else {
    result.alias = use.index;
    result.alias_marker = AliasMarker::kReuseInput;
  }
}

// Removes a view, or a node that nothing reads.
void DropNode(const Graph& graph, NodeId id, Draft& draft) {
  const bool view = graph.role(id) == Role::kView && graph.result_count(id) == 1;
  if (view || graph.role(id) == Role::kOperator)
    draft.Remove(id, view ? std::vector{graph.source({id, 0})} : std::vector<Port>());
}

std::optional<Graph> EditOnce(const Graph& graph, std::uint64_t& next_number, Choices& choices) {
  enum Edit { kDelete, kInsert, kRewire, kChangeOrder, kAddEdges, kRelocate, kDropNode };
  const std::size_t edit = choices.Weighted(std::array{8U, 3U, 3U, 2U, 1U, 3U, 2U});
  if (const std::vector<NodeId> copies = Deletables(graph); edit == kDelete && !copies.empty()) {
    return AfterDeletion(graph, ArbitraryDeletion(graph, choices.Pick(copies), choices));
  }
  Draft draft(graph);
  draft.next_number = next_number++;
  const std::vector<Use> reads = Reads(graph);
  if (edit == kInsert && !reads.empty()) InsertCopy(graph, choices.Pick(reads), choices, draft);
  if (edit == kRewire && !reads.empty()) Rewire(graph, choices.Pick(reads), choices, draft);
  if (edit == kRelocate && !reads.empty()) Relocate(graph, choices.Pick(reads), choices, draft);
  if (edit == kDropNode && !reads.empty()) DropNode(graph, choices.Pick(reads).node, draft);
  if (edit == kChangeOrder) ChangeOrder(graph, choices, draft);
  if (edit == kAddEdges) {
    for (const auto [from, to] : ArbitraryEdges(graph, choices, 2)) draft.items[to].after.push_back(from);
  }
  return draft.Build();
}

void DisregardAMarker(Graph& graph, Choices& choices) {
  std::vector<NodeId> marked = Deletables(graph);
  std::erase_if(marked, [&](NodeId id) { return !graph.node(id).pinned && !graph.converts(id); });
  if (marked.empty() || !choices.Percent(20)) return;
  const NodeId copy = choices.Pick(marked);
  Draft draft(graph);
  if (graph.result_count(copy) == 0 || graph.uses({copy, 0}).empty() || choices.Percent(40)) {
    draft.items[copy].node.pinned = draft.items[copy].node.converts = false;
  } else {
    const Use use = choices.Pick(graph.uses({copy, 0}).ToVector());
    draft.items[use.node].sources[use.index] = graph.source({copy, 0});
    if (choices.Percent(70)) draft.items[use.node].after.push_back(copy);
  }
  if (std::optional<Graph> edited = draft.Build()) graph = *std::move(edited);
}

}  // namespace

Graph EditArbitrarily(const Graph& graph, Choices& choices) {
  const auto comparable = [&](const Graph& other) {
    return Comparable::Make(graph, other) && Comparable::Make(other, graph);
  };
  Graph edited = graph;
  std::uint64_t next_number = Draft(graph).next_number;  // A new copy must not take a deleted one's name.
  for (std::size_t edits = 1 + choices.Weighted(std::array{5U, 3U, 2U, 1U}); edits > 0; --edits) {
    if (edited.Nodes().empty()) break;
    std::optional<Graph> next = EditOnce(edited, next_number, choices);
    if (next && comparable(*next)) edited = *std::move(next);
  }
  Graph unmarked = edited;
  DisregardAMarker(unmarked, choices);
  return comparable(unmarked) ? unmarked : edited;
}

std::vector<ControlEdge> ArbitraryEdges(const Graph& graph, Choices& choices, std::uint32_t most,
                                        NodeId except) {
  std::vector<NodeId> nodes = graph.Nodes();
  std::erase_if(nodes, [&](NodeId id) { return id == except || graph.role(id) == Role::kInput; });
  std::vector<ControlEdge> edges;
  Graph grown = graph;
  for (std::uint32_t tries = 0; tries < 3 * most && edges.size() < most && !nodes.empty(); ++tries) {
    const ControlEdge edge = {choices.Pick(nodes), choices.Pick(nodes)};
    if (graph.body_of(edge.from) != graph.body_of(edge.to) || graph.role(edge.from) == Role::kReturn)
      continue;
    if (edge.from == edge.to || grown.HasControl(edge)) continue;
    grown.AddControl(edge);
    if (TopologicalOrder(grown).size() == graph.Nodes().size()) {
      edges.push_back(edge);
    } else {
      grown.RemoveControl(edge);
    }
  }
  return edges;
}

Deletion ArbitraryDeletion(const Graph& graph, NodeId copy, Choices& choices) {
  Deletion deletion = PlanDeletion(graph, copy);
  if (!deletion.edges.empty() && choices.Percent(12)) {
    deletion.edges.erase(deletion.edges.begin() + choices.Below(deletion.edges.size()));
  }
  if (choices.Percent(30)) {
    // Drawn for the graph without the copy, where they may also reverse an order that the copy gave.
    for (const ControlEdge edge : ArbitraryEdges(AfterDeletion(graph, deletion), choices, 2)) {
      deletion.edges.push_back(edge);
    }
  }
  return deletion;
}

std::vector<NodeId> Deletables(const Graph& graph) {
  std::vector<NodeId> nodes = graph.Nodes();
  std::erase_if(nodes, [&](NodeId id) { return !IsCopy(graph.role(id)) && graph.role(id) != Role::kNoOp; });
  return nodes;
}

Graph AfterDeletion(Graph graph, const Deletion& deletion) {
  Apply(deletion, graph);
  return graph;
}

}  // namespace copyproof
