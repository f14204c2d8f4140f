#include "fuzz/named_edit.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <unordered_map>

#include "fuzz/edits.h"
#include "graph/deletion.h"
#include "verifier/matching.h"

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

}  // namespace

Expected<NamedEdit> NamedEdit::Between(const Graph& before, const Graph& after) {
  return Match(before, after).map([&](const Matching& matching) {
    NamedEdit edit;
    for (const NodeId id : before.Nodes()) {
      if (matching.in_after[id] == kNone) edit.deleted.insert(before.node(id).name);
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
