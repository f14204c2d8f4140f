#include "cli/show/summary.h"

#include <fmt/format.h>

#include "cli/show/text.h"
#include "graph/attribute_names.h"
#include "graph/traversal.h"

namespace copyproof::cli {

std::string_view FxName(const Node& node) {
  const auto* name = node.attributes.Get<std::string>(attr::kFxTensorName);
  return name == nullptr ? std::string_view() : *name;
}

std::string FxNote(const Node& node) {
  return FxName(node).empty() ? "" : fmt::format(" [{}]", Printable(FxName(node)));
}

std::string Title(const Node& node) { return Printable(node.name) + FxNote(node); }

void SetName(Json& object, const Node& node) {
  object.Set("name", node.name);
  if (!FxName(node).empty()) object.Set("fx_tensor_name", FxName(node));
}

std::vector<std::string> NamesOf(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId id : nodes) names.push_back(graph.node(id).name);
  return names;
}

std::string NamesText(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names = NamesOf(graph, nodes);
  for (std::string& name : names) name = Quoted(name);
  return Listed(names);
}

std::string EdgesText(const Graph& graph, const std::vector<ControlEdge>& edges, std::size_t most) {
  std::vector<std::string> arrows;
  arrows.reserve(edges.size());
  for (const auto [from, to] : edges) {
    arrows.push_back(fmt::format("{} → {}", Quoted(graph.node(from).name), Quoted(graph.node(to).name)));
  }
  return fmt::format("the control edge{} {}", edges.size() == 1 ? "" : "s", Listed(arrows, most));
}

Json EdgesJson(const Graph& graph, const std::vector<ControlEdge>& edges) {
  Json list = Json::Array();
  for (const auto [from, to] : edges) list.Append(NamesOf(graph, {from, to}));
  return list;
}

Tally TallyOf(const Graph& graph, const std::vector<NodeId>& copies) {
  Tally tally;
  for (const NodeId copy : copies) tally.Add(explain::CopyBytes(graph, copy));
  return tally;
}

std::string TallyText(const Tally& tally) {
  const std::string copies = Counted(tally.copies, "copy", "copies");
  if (tally.unsized == tally.copies) return copies + (tally.copies == 0 ? "" : " of unknown size");
  return fmt::format("{} ({}{})", copies, SizeText(tally.bytes),
                     tally.unsized == 0 ? "" : fmt::format(", and {} of unknown size", tally.unsized));
}

Json TallyJson(const Tally& tally) {
  return Json::Object({{"copies", tally.copies}, {"bytes", tally.bytes}, {"unsized", tally.unsized}});
}

Coverage CoverageOf(const Graph& graph, explain::Scope scope) {
  Coverage coverage{scope};
  const std::vector<NodeId> considered = explain::CopiesIn(graph, scope);
  for (const NodeId copy : Copies(graph)) {
    if (!std::ranges::binary_search(considered, copy)) coverage.left_out.Add(explain::CopyBytes(graph, copy));
  }
  return coverage;
}

std::string NoCopiesText(const Coverage& coverage) {
  if (coverage.left_out.copies > 0) return "None of the graph's copies is a TensorMove.";
  return coverage.scope == explain::Scope::kAllCopies ? "The graph has no copy."
                                                      : "The graph has no TensorMove.";
}

std::string LeftOutText(const Coverage& coverage) {
  if (coverage.left_out.copies == 0) return "";
  return fmt::format(
      "Left out {} of other kinds, such as write-backs and Identity; --copies all considers those too.",
      TallyText(coverage.left_out));
}

std::string ConfirmationText(const Confirmation& confirmation) {
  return confirmation.accepted ? "the checker confirmed the proof"
                               : "the checker abstained: " + Printable(confirmation.abstention);
}

void SetConfirmation(Json& object, const std::optional<Confirmation>& confirmation) {
  object.Set("checked", confirmation && confirmation->accepted);
  if (confirmation && !confirmation->accepted) object.Set("abstention", confirmation->abstention);
}

std::string ReasonText(const Decision& decision, const Graph& graph) {
  const bool adds = !decision.added_edges.empty() && decision.fate != Fate::kKept;
  return fmt::format("{}{} [{}]", Printable(decision.reason),
                     adds ? "; adds " + EdgesText(graph, decision.added_edges) : "", decision.rule);
}

Json DecisionJson(const Decision& decision, const Graph& graph) {
  return Json::Object({{"fate", ToString(decision.fate)},
                       {"rule", decision.rule},
                       {"why", decision.reason},
                       {"added_edges", EdgesJson(graph, decision.added_edges)}});
}

}  // namespace copyproof::cli
