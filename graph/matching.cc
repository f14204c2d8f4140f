#include "graph/matching.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/attribute_names.h"
#include "graph/nodes_by_name.h"
#include "graph/stated_type.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

bool ComputesNothing(const Graph& graph, NodeId id) {
  const std::optional<Part>& part = graph.node(id).part;
  const Role role = graph.role(id);
  return IsCopy(role) || role == Role::kNoOp || (role == Role::kView && (!part || part->offset));
}

// The notation's markers are its author's word. A compiler's file says nothing of a type that nobody knows.
bool OnlyReads(const Graph& graph, NodeId id) {
  const OperatorEffect* effect = graph.effect(id);
  bool reads =
      graph.role(id) == Role::kOperator && graph.construct(id) == Construct::kOrdinary &&
      graph.result_count(id) > 0 &&
      (effect != nullptr ? !effect->handle && !effect->stateful : !graph.node(id).description.pointer);
  for (std::uint32_t k = 0; reads && k < graph.operand_count(id); ++k)
    reads = !graph.writes({id, k}) && !graph.may_write({id, k});
  for (std::uint32_t k = 0; reads && k < graph.result_count(id); ++k)
    reads = graph.aliased_operand({id, k}) == kNone && graph.lasting({id, k}) == kNone;
  return reads || graph.role(id) == Role::kConstant;
}

// A node that only this graph has, and that may not come and go. Else kNone.
NodeId FindIndispensable(const Graph& graph, const std::vector<NodeId>& twins) {
  std::vector<NodeId> lone = graph.Nodes();
  std::erase_if(lone, [&](NodeId id) { return twins[id] != kNone || ComputesNothing(graph, id); });
  for (const NodeId id : lone) {
    if (!OnlyReads(graph, id)) return id;
  }
  std::vector<bool> seen(graph.node_limit());
  for (const NodeId id : lone) {
    for (std::vector<NodeId> pending = {id}; !pending.empty();) {
      const NodeId at = pending.back();
      pending.pop_back();
      for (std::uint32_t k = 0; k < graph.result_count(at); ++k) {
        for (const Use use : graph.uses({at, k})) {
          const Role role = graph.role(use.node);
          if (twins[use.node] != kNone || role == Role::kWriteBack) return id;
          const bool passes_on = role == Role::kCopy || (role == Role::kView && use.index == 0);
          if (passes_on && !seen[use.node]) pending.push_back(use.node);
          seen[use.node] = seen[use.node] || passes_on;
        }
      }
    }
  }
  return kNone;
}

Role RoleForMatching(const Graph& graph, NodeId id) {
  return graph.role(id) == Role::kWriteBack ? Role::kOperator : graph.role(id);
}

// The notation infers how many results a node has, so one that is unused and unmarked may be absent.
bool BothHave(const Graph& a, Port in_a, const Graph& b, Port in_b) {
  const auto unremarkable = [](const Graph& graph, Port port) {
    const bool in_place = graph.aliased_operand(port) != kNone && graph.role(port.node) != Role::kView;
    return graph.uses(port).empty() && !in_place && graph.store(port).empty();
  };
  if (in_a.index >= a.result_count(in_a.node)) return unremarkable(b, in_b);
  if (in_b.index >= b.result_count(in_b.node)) return unremarkable(a, in_a);
  return true;
}

bool IsRelocated(const Graph& a, NodeId in_a, const Graph& b, NodeId in_b) {
  for (std::uint32_t k = 0; k < std::min(a.result_count(in_a), b.result_count(in_b)); ++k) {
    if (a.aliased_operand({in_a, k}) != b.aliased_operand({in_b, k}) ||
        a.store({in_a, k}) != b.store({in_b, k}))
      return true;
  }
  return false;
}

std::optional<std::string> DifferentEffect(const Graph& a, NodeId in_a, const Graph& b, NodeId in_b) {
  const Node& old_node = a.node(in_a);
  const Node& new_node = b.node(in_b);
  const Role role = a.role(in_a);
  if (old_node.type != new_node.type) return fmt::format("its type, {} and {}", old_node.type, new_node.type);
  if (RoleForMatching(a, in_a) != RoleForMatching(b, in_b) || a.bodies(in_a).size() != b.bodies(in_b).size())
    return "its bodies or its effect";
  if (old_node.part != new_node.part) return "the part that it takes";
  if (a.rebinds(in_a) != b.rebinds(in_b)) return "whether it rebinds";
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
  if (a.elementwise(in_a) != b.elementwise(in_b)) return "what it overwrites";
  for (std::uint32_t k = 0; k < a.operand_count(in_a); ++k) {
    if (a.writes({in_a, k}) != b.writes({in_b, k}) || a.may_write({in_a, k}) != b.may_write({in_b, k}))
      return "what it overwrites";
  }
  for (std::uint32_t k = 0; k < std::max(a.result_count(in_a), b.result_count(in_b)); ++k) {
    if (!BothHave(a, {in_a, k}, b, {in_b, k})) return fmt::format("where result {} is written", k);
  }
  return std::nullopt;
}

std::optional<std::string> DifferentType(const TensorType* a, const TensorType* b, std::string_view kind,
                                         std::uint32_t k) {
  if (!Contradict(a, b)) return std::nullopt;
  return fmt::format("the type of {} {}, {} and {}", kind, k, Spelling(*a), Spelling(*b));
}

std::optional<std::string> DifferentPort(const Description::Port& a, const Description::Port& b,
                                         std::string_view kind, std::uint32_t k) {
  const auto differ = [](const std::string& x, const std::string& y) {
    return !x.empty() && !y.empty() && x != y;
  };
  if (KnownToDiffer(a.type, b.type)) return DifferentType(&a.type, &b.type, kind, k);
  if (differ(a.format, b.format))
    return fmt::format("the format of {} {}, {} and {}", kind, k, a.format, b.format);
  // GE renames a result after the operand that it is.
  if (kind == "operand" && differ(a.name, b.name))
    return fmt::format("the name of operand {}, {} and {}", k, a.name, b.name);
  return std::nullopt;
}

std::optional<std::string> DifferentPorts(const Node& a, const Node& b) {
  std::optional<std::string> difference;
  for (std::uint32_t k = 0;
       !difference && a.description.operand(k) != nullptr && b.description.operand(k) != nullptr; ++k)
    difference = DifferentPort(*a.description.operand(k), *b.description.operand(k), "operand", k);
  for (std::uint32_t k = 0; !difference && k < std::min(a.results.size(), b.results.size()); ++k) {
    const bool described = a.description.result(k) != nullptr && b.description.result(k) != nullptr;
    difference = described ? DifferentPort(*a.description.result(k), *b.description.result(k), "result", k)
                           : DifferentType(StatedType(a, k), StatedType(b, k), "result", k);
  }
  return difference;
}

// Compares what two nodes compute, as far as both files say.
class MeaningComparer {
 public:
  std::optional<std::string> Difference(const Node& a, const Node& b) {
    for (const auto& [key, value] : a.attributes.entries()) {
      // GE's stages rewrite these, so only the effects that are read from them count.
      if (key.starts_with('_') || key == attr::kReference) continue;
      const Attributes::Value* other = b.attributes.Find(key);
      if (other != nullptr && *other != value) return fmt::format("its attribute '{}'", key);
    }
    const Digests& old_digests = a.description.pointer ? a.description.pointer->attributes : none_;
    const Digests& new_digests = b.description.pointer ? b.description.pointer->attributes : none_;
    for (const auto& [key, digest] : old_digests) {
      const auto other = std::ranges::lower_bound(new_digests, key, {}, &Digests::value_type::first);
      if (other == new_digests.end() || other->first != key) {
        NoteLone(key, "first", b);
      } else if (other->second != digest) {
        return fmt::format("its attribute '{}'", key);
      }
    }
    for (const auto& [key, digest] : new_digests) {
      if (!std::ranges::binary_search(old_digests, key, {}, &Digests::value_type::first))
        NoteLone(key, "second", a);
    }
    return DifferentPorts(a, b);
  }

  std::vector<std::string> Warnings() const {
    std::vector<std::string> warnings;
    for (const auto& [key, lone] : lone_) {
      warnings.push_back(fmt::format(
          "attribute '{}' of '{}'{} is in the {} graph only, and was not compared", key.first, lone.node,
          lone.count > 1 ? fmt::format(" and {} more", lone.count - 1) : "", key.second));
    }
    return warnings;
  }

 private:
  using Digests = decltype(Description::attributes);
  struct Lone {
    std::string_view node;
    std::size_t count = 0;
  };

  void NoteLone(std::string_view key, std::string_view graph, const Node& lacking) {
    if (lacking.attributes.Find(key) == nullptr)
      ++lone_.try_emplace({key, graph}, Lone{lacking.name}).first->second.count;
  }

  const Digests none_;
  std::map<std::pair<std::string_view, std::string_view>, Lone> lone_;
};

// Variables match by name, inputs by index, and the rest through their nodes.
void MatchLastingBuffers(const Graph& before, const Graph& after, Matching& matching) {
  matching.lasting_in_after.assign(before.lasting_buffers().size(), kNone);
  matching.lasting_in_before.assign(after.lasting_buffers().size(), kNone);
  std::unordered_map<std::string_view, LastingId> variables;
  // An excerpt can store into an input and lack its node.
  std::unordered_map<std::string_view, LastingId> nodeless;
  for (LastingId id = 0; id < after.lasting_buffers().size(); ++id) {
    const LastingBuffer& buffer = after.lasting_buffers()[id];
    if (buffer.kind == LastingBuffer::Kind::kVariable) variables.emplace(buffer.name, id);
    if (buffer.kind == LastingBuffer::Kind::kInput && buffer.node == kNone) nodeless.emplace(buffer.name, id);
  }
  for (LastingId id = 0; id < before.lasting_buffers().size(); ++id) {
    const LastingBuffer& buffer = before.lasting_buffers()[id];
    LastingId twin = kNone;
    if (buffer.kind == LastingBuffer::Kind::kVariable) {
      if (const auto found = variables.find(buffer.name); found != variables.end()) twin = found->second;
    } else if (buffer.input != kNone) {
      twin = after.lasting_input(buffer.input);
    } else if (buffer.node != kNone) {
      if (matching.in_after[buffer.node] != kNone) twin = after.lasting_of(matching.in_after[buffer.node]);
    } else if (const auto found = nodeless.find(buffer.name); found != nodeless.end()) {
      twin = found->second;
    }
    matching.lasting_in_after[id] = twin;
    if (twin != kNone) matching.lasting_in_before[twin] = id;
  }
}

}  // namespace

Expected<Matching> Match(const Graph& before, const Graph& after) {
  if (before.reuse() != after.reuse()) return Fail("the graphs have different reuse options");
  Matching matching{std::vector(before.node_limit(), kNone), std::vector(after.node_limit(), kNone)};
  MeaningComparer meanings;
  std::vector<std::pair<BodyId, BodyId>> bodies = {{kRoot, kRoot}};
  for (std::size_t next = 0; next < bodies.size(); ++next) {
    const auto [old_body, new_body] = bodies[next];
    const std::vector<NodeId> new_nodes = after.NodesIn(new_body);
    NodesByName by_name(after, new_nodes.size());
    for (const NodeId id : new_nodes) {
      if (after.role(id) != Role::kReturn) by_name.Add(id);
    }
    for (const NodeId id : before.NodesIn(old_body)) {
      const std::string& name = before.node(id).name;
      const NodeId twin = before.role(id) == Role::kReturn ? after.return_node(new_body) : by_name.Find(name);
      if (twin == kNone) continue;
      std::optional<std::string> difference = DifferentEffect(before, id, after, twin);
      // `layout` speaks for a copy that converts in one graph only.
      if (!difference && before.converts(id) == after.converts(twin))
        difference = meanings.Difference(before.node(id), after.node(twin));
      if (difference) {
        return Fail(fmt::format("node '{}' differs between the graphs in {}", name, *difference));
      }
      if (IsRelocated(before, id, after, twin)) matching.relocated.push_back(id);
      matching.in_after[id] = twin;
      matching.in_before[twin] = id;
      for (std::size_t k = 0; k < before.bodies(id).size(); ++k) {
        bodies.emplace_back(before.bodies(id)[k], after.bodies(twin)[k]);
      }
    }
  }
  constexpr std::string_view kWhy = "and is no copy, view or unused reader";
  if (const NodeId id = FindIndispensable(before, matching.in_after); id != kNone)
    return Fail(fmt::format("node '{}' is missing from the second graph, {}", before.node(id).name, kWhy));
  if (const NodeId id = FindIndispensable(after, matching.in_before); id != kNone)
    return Fail(fmt::format("node '{}' is new in the second graph, {}", after.node(id).name, kWhy));
  MatchLastingBuffers(before, after, matching);
  matching.warnings = meanings.Warnings();
  return matching;
}

}  // namespace copyproof
