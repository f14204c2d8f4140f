#include "graph/effect_resolver.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/operand_types.h"
#include "graph/stated_type.h"

namespace copyproof {
namespace {

// A wrapper that fits no row of the model is held as a branch, and `BeyondModel` marks it.
Role WrapperRole(Construct construct, std::size_t bodies) {
  if (construct == Construct::kCall && bodies == 1) return Role::kCall;
  return construct == Construct::kLoop && bodies == 2 ? Role::kLoop : Role::kBranch;
}

Role PlainRole(const Node& node, Construct construct, bool in_root, const OperatorEffect* effect) {
  if (IsData(construct)) {
    if (in_root) return Role::kInput;
    return node.index == kNone ? Role::kOperator : Role::kParameter;
  }
  if (construct == Construct::kOutput) return Role::kReturn;
  if (construct == Construct::kVariable) return Role::kVariable;
  if (construct == Construct::kConstant) return Role::kConstant;
  if (construct == Construct::kNoOp && node.operands.empty() && node.results.empty()) return Role::kNoOp;
  if (effect == nullptr || node.operands.empty()) return Role::kOperator;
  if (effect->kind == OperatorKind::kView) return Role::kView;
  const bool copies = effect->kind == OperatorKind::kCopy && node.operands.size() == node.results.size();
  return copies ? Role::kCopy : Role::kOperator;
}

// Another framework's kernel need not pass buffers on as GE's does. So a wrapped type lends the node its
// writes, but no role, unless a user has declared it.
Role RoleOf(const Graph& graph, NodeId id, const OperatorEffect* effect) {
  const Node& node = graph.node(id);
  const bool wrapped = EffectiveType(node) != node.type;
  const Construct construct = wrapped ? Construct::kOrdinary : graph.construct(id);
  if (!graph.bodies(id).empty()) return WrapperRole(construct, graph.bodies(id).size());
  if (node.part && !node.operands.empty() && graph.construct(id) == Construct::kOrdinary) return Role::kView;
  if (wrapped && effect != nullptr && effect->built_in) return Role::kOperator;
  return PlainRole(node, construct, graph.body_of(id) == kRoot, effect);
}

// 0 is the default memory, which is the same as 2, HBM.
std::int64_t Space(std::int64_t memory_type) { return memory_type == 0 ? 2 : memory_type; }

bool WritesBackToOtherMemory(const Node& node) {
  const auto* types = node.attributes.Get<std::vector<std::int64_t>>(attr::kInputMemoryType);
  return types != nullptr && types->size() > 1 && Space((*types)[0]) != Space((*types)[1]);
}

bool ChangesMemoryType(const Node& node) {
  const auto* from = node.attributes.Get<std::vector<std::int64_t>>(attr::kInputMemoryType);
  const auto* to = node.attributes.Get<std::vector<std::int64_t>>(attr::kOutputMemoryType);
  for (std::size_t k = 0; from != nullptr && to != nullptr && k < std::min(from->size(), to->size()); ++k) {
    if (Space((*from)[k]) != Space((*to)[k])) return true;
  }
  return false;
}

bool HasName(const WrittenPort& port, std::string_view name) {
  if (port.name.empty() || !name.starts_with(port.name)) return false;
  name.remove_prefix(port.name.size());
  return name.empty() || (port.dynamic && name.find_first_not_of("0123456789") == std::string_view::npos);
}

std::vector<std::uint32_t> OperandsNamed(const Node& node, const WrittenPort& port) {
  std::vector<std::uint32_t> found;
  for (std::uint32_t k = 0; k < node.operands.size() && node.description.operand(k) != nullptr; ++k) {
    if (HasName(port, node.description.operand(k)->name)) found.push_back(k);
  }
  return found;
}

std::size_t MarkedOperands(const Node& node) {
  if (node.clobbers) return node.operands.size();
  return std::ranges::count_if(node.operands, &Operand::writes) +
         std::ranges::count_if(node.results, [](const Result& result) { return result.alias != kNone; });
}

// Whether markers can be taken to say where the port is. After a dynamic port that takes a marker for each
// written port: `ForeachNonFiniteCheckAndUnscale(inout g, found_inf, s)` has not marked `found_inf`.
bool MarkersPlace(const Node& node, const OperatorEffect& effect, const WrittenPort& port, bool shifted) {
  const auto aliases = [](const Result& result) { return result.alias != kNone; };
  if (port.result != kNone && !std::ranges::all_of(node.results, aliases)) return false;
  if (!shifted || node.clobbers) return MarkedOperands(node) > 0;
  return MarkedOperands(node) >= effect.writes.size() &&
         (port.result != kNone || std::ranges::any_of(node.operands, &Operand::writes));
}

// For a port that was not found by name.
std::optional<std::string> MissingPort(const Node& node, const OperatorEffect& effect,
                                       const WrittenPort& port) {
  // The notation has no port names, and marks with `writes` what each name was found for.
  const bool marked = port.position == kNone && node.description.operand(0) == nullptr &&
                      std::ranges::count_if(node.operands, &Operand::writes) >=
                          std::ranges::count(effect.writes, kNone, &WrittenPort::position);
  if (effect.built_in || marked || port.position < node.operands.size()) return std::nullopt;
  return fmt::format("{} says that it writes operand {}, but it has {}",
                     effect.origin.empty() ? "the declaration of its type" : effect.origin,
                     port.name.empty() ? fmt::to_string(port.position) : "'" + port.name + "'",
                     port.name.empty() ? "no such operand" : "no port of that name; give the position");
}

constexpr int kLongestChain = 64;

// The types that are stated of an operand: by its own descriptor, or else along the copies that it comes
// through. Deleting a copy shortens that chain, and so never makes two types newly known to differ.
std::vector<const TensorType*> TypesOf(const Graph& graph, Use use) {
  if (const TensorType* own = StatedOperandType(graph.node(use.node), use.index)) return {own};
  std::vector<const TensorType*> types;
  Port port = graph.source(use);
  for (int copies = 0; port.connected() && copies < kLongestChain; ++copies) {
    if (const TensorType* type = StatedType(graph.node(port.node), port.index)) types.push_back(type);
    if (graph.role(port.node) != Role::kCopy || graph.converts(port.node)) break;
    port = graph.source({port.node, port.index});
  }
  return types;
}

// `Assign(inout d, s)` broadcasts or casts if the two differ, and is then an operator like any other.
bool WritesBack(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (graph.effect(id) == nullptr || graph.effect(id)->kind != OperatorKind::kAssign ||
      graph.role(id) != Role::kOperator || EffectiveType(node) != node.type || node.operands.size() != 2 ||
      node.results.size() != 1 || graph.aliased_operand({id, 0}) != 0 || graph.writes({id, 0}) ||
      graph.writes({id, 1})) {
    return false;
  }
  const TensorType* to = NearestType(graph, Use{id, 0});
  if (to == nullptr) to = StatedType(node, 0);
  const TensorType* from = NearestType(graph, Use{id, 1});
  if (to == nullptr || from == nullptr) return true;
  if (!to->Elements() || !from->Elements()) return !Contradict(to, from);
  return to->Elements() == from->Elements() &&
         (to->dtype.empty() || from->dtype.empty() || to->dtype == from->dtype);
}

}  // namespace

std::optional<std::string> EffectResolver::Resolve(NodeId id) {
  const Node& node = graph_.node(id);
  Graph::NodeLinks& links = graph_.links_[id];
  if (links.frozen) return std::nullopt;
  const OperatorEffect* effect = links.effect = graph_.operators().EffectOf(node);
  const Role role = links.role = RoleOf(graph_, id, effect);
  links.elementwise = effect != nullptr && effect->elementwise;
  links.clobbers = role == Role::kOperator && (node.clobbers || (effect != nullptr && effect->clobbers));
  links.converts = role == Role::kCopy && (node.converts || ChangesMemoryType(node));
  links.rebinds =
      role == Role::kLoop && (node.rebinds || graph_.body(links.body).attributes.IsTrue(attr::kDynamicGraph));
  const bool writer = role == Role::kOperator || role == Role::kCopy;
  for (std::uint32_t k = 0; k < node.results.size(); ++k) {
    const std::uint32_t marked = writer ? node.results[k].alias : kNone;
    graph_.results_[links.first_result + k].aliased_operand = role == Role::kView ? 0 : marked;
  }
  for (std::uint32_t k = 0; k < node.operands.size(); ++k)
    graph_.operand_effects_[links.first_operand + k] = {.writes = links.clobbers};
  if (!writer) return std::nullopt;
  std::optional<std::string> fault = effect != nullptr ? ApplyInPlace(id, *effect) : std::nullopt;
  if (role != Role::kOperator) return fault;
  if (effect != nullptr && !fault) fault = ApplyWrittenPorts(id, *effect);
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    if (node.operands[k].writes) Write({id, k}, kNone);
  }
  return fault;
}

std::optional<std::string> EffectResolver::ApplyInPlace(NodeId id, const OperatorEffect& effect) {
  for (std::uint32_t result = 0; result < effect.in_place.size(); ++result) {
    const std::uint32_t operand = effect.in_place[result];
    if (result >= graph_.result_count(id)) {
      return fmt::format(
          "{} makes operand {} its result {}, but it has no such result. For an operand that is overwritten "
          "and is no result, declare 'writes {}' in place of 'inout'",
          effect.origin.empty() ? "the declaration of its type" : effect.origin, operand, result, operand);
    }
    std::uint32_t& aliased = graph_.results_[graph_.port_number({id, result})].aliased_operand;
    if (aliased == kNone) aliased = operand;
    if (operand < graph_.operand_count(id) && graph_.role(id) == Role::kOperator) Write({id, operand}, kNone);
  }
  return std::nullopt;
}

// A dynamic port may go on in operands that have no name. One that a user declared may be misspelt, and then
// all are in doubt.
void EffectResolver::DoubtNameless(NodeId id, bool all) {
  for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index) {
    const Description::Port* own = graph_.node(id).description.operand(use.index);
    if (all || ((own == nullptr || own->name.empty()) && graph_.source(use).connected()))
      graph_.operand_effects_[graph_.use_number(use)].may_write = true;
  }
}

// Without names, a dynamic port is known to hold its first operand only. Unless the node's own markers say
// how far it goes, the rest are in doubt: in `ForeachAddListInplace(a, b, c, d)`, `a` is written and `b` may
// be.
std::optional<std::string> EffectResolver::ApplyWrittenPorts(NodeId id, const OperatorEffect& effect) {
  const Node& node = graph_.node(id);
  const auto is_named = [&](const WrittenPort& port) { return !OperandsNamed(node, port).empty(); };
  bool shifted = false;
  std::int64_t result_shift = 0;
  for (const WrittenPort& port : effect.writes) {
    std::vector<std::uint32_t> operands = OperandsNamed(node, port);
    // A dynamic port can be empty, in a node whose other names are the table's.
    const bool named = !operands.empty() || (port.dynamic && std::ranges::any_of(effect.writes, is_named));
    const bool positional = !named;
    if (named && port.dynamic) DoubtNameless(id, operands.empty() && !effect.built_in);
    if (auto fault = positional ? MissingPort(node, effect, port) : std::nullopt) return fault;
    if (positional && port.position < node.operands.size()) {
      if (!shifted) operands = {port.position};
      const bool doubt = (shifted || port.dynamic) && !MarkersPlace(node, effect, port, shifted);
      for (std::uint32_t k = port.position + (shifted ? 0 : 1); doubt && k < node.operands.size(); ++k)
        graph_.operand_effects_[graph_.use_number({id, k})].may_write = true;
    }
    for (std::uint32_t n = 0; n < operands.size(); ++n)
      Write({id, operands[n]}, port.result == kNone ? kNone : port.result + result_shift + n);
    if (port.dynamic && port.result != kNone) result_shift += std::ssize(operands) - 1;
    shifted = shifted || port.dynamic;
  }
  return std::nullopt;
}

bool EffectResolver::IsResult(Use use) const {
  for (std::uint32_t k = 0; k < graph_.result_count(use.node); ++k) {
    if (graph_.aliased_operand({use.node, k}) == use.index) return true;
  }
  return false;
}

// Has the operand written: through `result` if the node has that one and it aliases nothing yet.
void EffectResolver::Write(Use use, std::uint32_t result) {
  if (IsResult(use)) return;
  if (result < graph_.result_count(use.node) && graph_.aliased_operand({use.node, result}) == kNone) {
    graph_.results_[graph_.port_number({use.node, result})].aliased_operand = use.index;
  } else {
    graph_.operand_effects_[graph_.use_number(use)].writes = true;
  }
}

// The one place where a name is taken to mean a buffer.
void EffectResolver::ResolveLastingBuffers() {
  using Kind = LastingBuffer::Kind;
  graph_.lasting_.clear();
  graph_.lasting_inputs_.clear();
  std::unordered_map<std::string_view, LastingId> variables;
  const auto variable = [&](std::string_view name, NodeId id) {
    const auto [entry, added] = variables.try_emplace(name, graph_.lasting_.size());
    if (added) graph_.AddLasting({.kind = Kind::kVariable, .name = std::string(name), .node = id});
    return entry->second;
  };
  const auto of_node = [&](NodeId id) {
    const Node& node = graph_.node(id);
    if (graph_.role(id) == Role::kVariable) return variable(node.name, id);
    if (graph_.role(id) == Role::kConstant) return graph_.AddLasting({Kind::kConstant, node.name, id});
    if (graph_.role(id) != Role::kInput) return kNone;
    const LastingId known = graph_.lasting_input(node.index);
    return known != kNone ? known : graph_.AddLasting({Kind::kInput, node.name, id, node.index});
  };
  const std::vector<NodeId> nodes = graph_.Nodes();
  for (const NodeId id : nodes) graph_.links_[id].lasting = of_node(id);
  for (const NodeId id : nodes) {
    for (Port port = {id, 0}; port.index < graph_.result_count(id); ++port.index) {
      LastingId buffer = graph_.lasting_of(id);
      if (const std::string_view name = graph_.store(port); !name.empty()) {
        const NodeId input = graph_.InputNamed(name);
        buffer = input != kNone ? graph_.lasting_of(input) : variable(name, kNone);
      }
      graph_.results_[graph_.port_number(port)].lasting = buffer;
    }
  }
}

void EffectResolver::CompareTypes() {
  for (const NodeId id : graph_.Nodes()) {
    Graph::NodeLinks& links = graph_.links_[id];
    if (links.frozen) continue;
    if (WritesBack(graph_, id)) {
      links.role = Role::kWriteBack;
      links.converts = graph_.node(id).converts || WritesBackToOtherMemory(graph_.node(id));
    }
    if (!links.elementwise) continue;
    // The result is at least as large as any operand, whether or not its own type is stated.
    const Node& node = graph_.node(id);
    std::vector<std::vector<const TensorType*>> operands;
    std::int64_t largest = 0;
    for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
      for (const TensorType* type : operands.emplace_back(TypesOf(graph_, {id, k})))
        largest = std::max(largest, type->Elements().value_or(0));
    }
    const auto differs = [&](const TensorType* type) {
      bool found = type->Elements().value_or(largest) < largest;
      for (std::uint32_t k = 0; k < node.results.size(); ++k)
        found = found || Contradict(type, StatedType(node, k));
      return found;
    };
    for (std::uint32_t k = 0; k < node.operands.size(); ++k)
      graph_.operand_effects_[graph_.use_number({id, k})].admits_result =
          std::ranges::none_of(operands[k], differs);
  }
}

}  // namespace copyproof
