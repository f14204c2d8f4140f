#include "fuzz/mutate/named_edit.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <unordered_map>

#include "fuzz/mutate/edits.h"
#include "graph/deletion.h"
#include "graph/matching.h"

namespace copyproof {
namespace {

NamedEdit::Edges ControlEdges(const Graph& graph) {
  NamedEdit::Edges edges;
  for (const NodeId to : graph.Nodes()) {
    for (const NodeId from : graph.control_in(to)) edges.emplace(graph.node(from).name, graph.node(to).name);
  }
  return edges;
}

NamedEdit::Edges OnlyIn(const NamedEdit::Edges& these, const NamedEdit::Edges& others) {
  NamedEdit::Edges edges;
  std::ranges::set_difference(these, others, std::inserter(edges, edges.end()));
  return edges;
}

void NoteCopyThatStays(const Graph& before, const Graph& after, const Matching& matching, NodeId copy,
                       NamedEdit& edit) {
  const std::string& name = before.node(copy).name;
  const NodeId twin = matching.in_after[copy];
  if (before.node(copy).pinned && !after.node(twin).pinned) edit.unpinned.insert(name);
  if (before.converts(copy) && !after.converts(twin)) edit.no_longer_converting.insert(name);
  for (std::uint32_t k = 0; k < std::min(before.result_count(copy), after.operand_count(twin)); ++k) {
    for (const Use use : before.uses({copy, k})) {
      const Use now = {matching.in_after[use.node], use.index};
      if (now.node != kNone && now.index < after.operand_count(now.node) &&
          after.source(now) == after.source({twin, k}))
        edit.bypassed.emplace(name, before.node(use.node).name);
    }
  }
}

void EditCopyThatStays(const NamedEdit& edit, NodeId copy, Graph& graph) {
  Node node = graph.node(copy);
  for (std::uint32_t k = 0; k < graph.result_count(copy); ++k) {
    for (const Use use : graph.uses({copy, k}).ToVector()) {
      if (edit.bypassed.contains({node.name, graph.node(use.node).name}))
        graph.Connect(use, graph.source({copy, k}));
    }
  }
  if (edit.unpinned.contains(node.name)) node.pinned = false;
  if (edit.no_longer_converting.contains(node.name)) node.converts = false;
  graph.ReplaceNode(copy, std::move(node));
}

}  // namespace

Expected<NamedEdit> NamedEdit::Between(const Graph& before, const Graph& after) {
  return Match(before, after).map([&](const Matching& matching) {
    NamedEdit edit;
    for (const NodeId id : before.Nodes()) {
      if (matching.in_after[id] == kNone) {
        edit.deleted.insert(before.node(id).name);
      } else if (IsCopy(before.role(id))) {
        NoteCopyThatStays(before, after, matching, id, edit);
      }
    }
    const Edges planned = ControlEdges(edit.AppliedTo(before).value());
    const Edges actual = ControlEdges(after);
    edit.added_edges = OnlyIn(actual, planned);
    edit.removed_edges = OnlyIn(planned, actual);
    return edit;
  });
}

std::optional<Graph> NamedEdit::AppliedTo(Graph graph) const {
  for (const NodeId id : Deletables(graph)) {
    if (deleted.contains(graph.node(id).name)) Apply(PlanDeletion(graph, id), graph);
  }
  for (const NodeId id : Deletables(graph)) EditCopyThatStays(*this, id, graph);
  std::unordered_map<std::string_view, NodeId> ids;
  for (const NodeId id : graph.Nodes()) ids.emplace(graph.node(id).name, id);
  const auto for_each = [&](const Edges& edges, void (Graph::*edit)(ControlEdge)) {
    for (const auto& [from, to] : edges) {
      if (ids.contains(from) && ids.contains(to)) (graph.*edit)({ids[from], ids[to]});
    }
  };
  for_each(removed_edges, &Graph::RemoveControl);
  for_each(added_edges, &Graph::AddControl);
  if (!graph.Finish()) return std::nullopt;
  return graph;
}

}  // namespace copyproof
