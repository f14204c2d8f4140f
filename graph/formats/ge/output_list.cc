#include "graph/formats/ge/output_list.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "graph/formats/ge/op.h"
#include "graph/traversal.h"

namespace copyproof::formats {

std::vector<std::size_t> OutputList::Bind(Node& net_output, const std::vector<std::string>& inputs,
                                          const std::function<const ResultCounts&()>& counts) {
  own_operands = static_cast<std::uint32_t>(net_output.operands.size());
  std::map<std::string_view, std::uint32_t> own;
  for (std::uint32_t k = 0; k < inputs.size(); ++k) own.emplace(inputs[k], k);
  const std::set<std::int64_t> apart(marked.begin(), marked.end());
  std::vector<std::size_t> added;
  operands.assign(entries.size(), kNone);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const std::optional<Endpoint> from = ParseEndpoint(entries[k]);
    // GE also lists the NetOutput itself, and nodes that are only to be run.
    if (from && (from->port < 0 || (has_op && from->node == net_output.name))) continue;
    if (const auto same = own.find(entries[k]); same != own.end() && !apart.contains(k)) {
      operands[k] = k < inputs.size() && inputs[k] == entries[k] ? k : same->second;
      continue;
    }
    const auto producer = from ? counts().find(std::string(from->node)) : counts().end();
    if (producer == counts().end() || from->port >= producer->second) {
      if (dangling.empty()) dangling = entries[k];
      continue;
    }
    operands[k] = net_output.operands.size();
    net_output.operands.emplace_back();
    added.push_back(k);
  }
  return added;
}

bool OutputList::AddsOrder(const Graph& graph) const {
  if (node == kNone || !has_op || graph.operand_count(node) == own_operands) return false;
  std::unordered_set<NodeId> awaited;
  std::vector<NodeId> open;
  const auto await = [&](NodeId id) {
    if (id != kNone && awaited.insert(id).second) open.push_back(id);
  };
  for (std::uint32_t k = 0; k < own_operands; ++k) await(graph.source({node, k}).node);
  for (const NodeId id : graph.control_in(node)) await(id);
  while (!open.empty()) {
    const NodeId id = open.back();
    open.pop_back();
    ForEachPredecessor(graph, id, await);
  }
  for (std::uint32_t k = own_operands; k < graph.operand_count(node); ++k) {
    if (!awaited.contains(graph.source({node, k}).node)) return true;
  }
  return false;
}

// A list holds neither control edges nor unconnected operands.
bool OutputList::NeedsNewOp(const Graph& before, const Graph& graph) const {
  if (!graph.contains(node)) return false;
  for (std::uint32_t k = own_operands; k < graph.operand_count(node); ++k) {
    if (!graph.source({node, k}).connected()) return true;
  }
  return graph.node(node) != before.node(node) || (!has_op && !graph.control_in(node).empty());
}

std::vector<std::int64_t> OutputList::PlacesToMark(const Graph& graph) const {
  if (!graph.contains(node)) return {};
  std::set<Port> own;
  for (std::uint32_t k = 0; k < own_operands; ++k) own.insert(graph.source({node, k}));
  std::vector<std::int64_t> places;
  bool needed = false;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k] == kNone || operands[k] < own_operands) continue;
    places.push_back(static_cast<std::int64_t>(k));
    needed = needed || own.contains(graph.source({node, operands[k]}));
  }
  return needed ? places : std::vector<std::int64_t>();
}

}  // namespace copyproof::formats
