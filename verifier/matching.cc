#include "verifier/matching.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include <fmt/format.h>

namespace copyproof {
namespace {

bool MayComeAndGo(const Graph& graph, NodeId id) {
  return graph.role(id) == Role::kCopy || graph.role(id) == Role::kNoOp;
}

// The notation infers how many results a node has, so one that is unused and unmarked may be absent.
bool SameResult(const Graph& a, Port in_a, const Graph& b, Port in_b) {
  const auto unremarkable = [](const Graph& graph, Port port) {
    const bool in_place = graph.aliased_operand(port) != kNone && graph.role(port.node) != Role::kView;
    return graph.uses(port).empty() && !in_place && graph.store(port).empty();
  };
  if (in_a.index >= a.result_count(in_a.node)) return unremarkable(b, in_b);
  if (in_b.index >= b.result_count(in_b.node)) return unremarkable(a, in_a);
  return a.aliased_operand(in_a) == b.aliased_operand(in_b) && a.store(in_a) == b.store(in_b);
}

std::optional<std::string> Difference(const Graph& a, NodeId in_a, const Graph& b, NodeId in_b) {
  const Node& old_node = a.node(in_a);
  const Node& new_node = b.node(in_b);
  const Role role = a.role(in_a);
  if (old_node.type != new_node.type) return fmt::format("its type, {} and {}", old_node.type, new_node.type);
  if (role != b.role(in_b) || a.bodies(in_a).size() != b.bodies(in_b).size())
    return "its bodies or its effect";
  if (role == Role::kInput || role == Role::kParameter) {
    return old_node.index == new_node.index ? std::nullopt : std::optional("its index");
  }
  if (role == Role::kVariable || role == Role::kConstant) return std::nullopt;  // Operands give only order.
  if (old_node.operands.size() != new_node.operands.size()) return "its number of operands";
  if (role == Role::kReturn) {
    const bool same = a.body_of(in_a) == kRoot || std::ranges::equal(old_node.operands, new_node.operands, {},
                                                                     &Operand::returns, &Operand::returns);
    return same ? std::nullopt : std::optional("which result each operand becomes");
  }
  if (a.clobbers(in_a) != b.clobbers(in_b) || a.elementwise(in_a) != b.elementwise(in_b))
    return "what it overwrites";
  for (std::uint32_t k = 0; k < std::max(a.result_count(in_a), b.result_count(in_b)); ++k) {
    if (!SameResult(a, {in_a, k}, b, {in_b, k})) return fmt::format("where result {} is written", k);
  }
  return std::nullopt;
}

}  // namespace

Expected<Matching> Match(const Graph& before, const Graph& after) {
  if (before.reuse() != after.reuse()) return Fail("the graphs have different reuse options");
  Matching matching{std::vector(before.node_limit(), kNone), std::vector(after.node_limit(), kNone)};
  std::vector<std::pair<BodyId, BodyId>> bodies = {{kRoot, kRoot}};
  for (std::size_t next = 0; next < bodies.size(); ++next) {
    const auto [old_body, new_body] = bodies[next];
    const std::vector<NodeId> new_nodes = after.NodesIn(new_body);
    std::unordered_map<std::string_view, NodeId> by_name(new_nodes.size());
    for (const NodeId id : new_nodes) {
      if (after.role(id) != Role::kReturn) by_name.emplace(after.node(id).name, id);
    }
    for (const NodeId id : before.NodesIn(old_body)) {
      const std::string& name = before.node(id).name;
      const auto found = by_name.find(name);
      NodeId twin = found == by_name.end() ? kNone : found->second;
      if (before.role(id) == Role::kReturn) twin = after.return_node(new_body);
      if (twin == kNone) {
        if (MayComeAndGo(before, id)) continue;
        return Fail(fmt::format("node '{}' is missing from the second graph, and is no copy or NoOp", name));
      }
      if (const auto difference = Difference(before, id, after, twin)) {
        return Fail(fmt::format("node '{}' differs between the graphs in {}", name, *difference));
      }
      matching.in_after[id] = twin;
      matching.in_before[twin] = id;
      for (std::size_t k = 0; k < before.bodies(id).size(); ++k) {
        bodies.emplace_back(before.bodies(id)[k], after.bodies(twin)[k]);
      }
    }
    for (const NodeId id : new_nodes) {
      if (matching.in_before[id] == kNone && !MayComeAndGo(after, id)) {
        return Fail(
            fmt::format("node '{}' is new in the second graph, and is no copy or NoOp", after.node(id).name));
      }
    }
  }
  return matching;
}

}  // namespace copyproof
