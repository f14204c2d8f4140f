#include "explain/effects.h"

#include <algorithm>
#include <optional>
#include <set>

#include "graph/attribute_names.h"
#include "graph/traversal.h"

namespace copyproof::explain {
namespace {

using Kind = Effect::Kind;

// Of one buffer; further types of plain reader are left out.
constexpr std::size_t kMostEffects = 16;

Effect FromMarker(const Node& node, Kind kind, std::string_view marker) {
  return {kind, marker, EffectiveType(node)};
}

Effect FromTable(const Graph& graph, NodeId id, Kind kind) {
  const std::string_view type = EffectiveType(graph.node(id));
  const OperatorEffect* entry = graph.effect(id);
  if (entry == nullptr) return {kind, "no marker", type};
  const bool declared = !entry->origin.empty();
  return {kind, declared ? std::string_view(entry->origin) : "built in", type, declared};
}

// What makes this result other than a fresh buffer, if anything does.
std::optional<Effect> OfResult(const Graph& graph, Port port) {
  const Node& node = graph.node(port.node);
  const Result& result = node.results[port.index];
  if (!graph.store(port).empty()) {
    const bool assign = result.store_marker == StoreMarker::kAssignVarName;
    return FromMarker(node, Kind::kStores, assign ? "_assign_var_name" : "ref_var_src_var_name");
  }
  if (graph.role(port.node) == Role::kWriteBack) return FromTable(graph, port.node, Kind::kWritesBack);
  if (graph.role(port.node) != Role::kOperator || graph.aliased_operand(port) == kNone) return std::nullopt;
  if (result.alias == kNone) return FromTable(graph, port.node, Kind::kInPlace);
  const bool named = result.alias_marker == AliasMarker::kSharedName;
  return FromMarker(node, Kind::kInPlace, named ? "its port names" : "reuse_input");
}

// What makes the node overwrite an operand that is no result, if anything does.
std::optional<Effect> OfWrittenOperand(const Graph& graph, Use use) {
  if (!graph.writes(use)) return std::nullopt;
  const Node& node = graph.node(use.node);
  if (graph.clobbers(use.node)) {
    return node.clobbers ? FromMarker(node, Kind::kClobbers, "_input_mutable")
                         : FromTable(graph, use.node, Kind::kClobbers);
  }
  return node.operands[use.index].writes ? FromMarker(node, Kind::kWrites, "its marker")
                                         : FromTable(graph, use.node, Kind::kWrites);
}

void AppendWrites(const Graph& graph, NodeId id, std::vector<Effect>& effects) {
  if (id == kNone) return;
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    if (const auto effect = OfResult(graph, {id, k})) effects.push_back(*effect);
  }
  for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
    if (const auto effect = OfWrittenOperand(graph, {id, k})) effects.push_back(*effect);
  }
}

// What the node does to an operand that none of its results aliases. `writes` are the node's.
std::optional<Effect> OfOperand(const Graph& graph, Use use, const std::vector<Effect>& writes) {
  const Role role = graph.role(use.node);
  const Node& node = graph.node(use.node);
  if (role == Role::kView)
    return node.part ? FromMarker(node, Kind::kPart, "its marker") : FromTable(graph, use.node, Kind::kView);
  if (role == Role::kCopy && node.type != kTensorMove) return FromTable(graph, use.node, Kind::kCopy);
  if (role == Role::kWriteBack) return FromTable(graph, use.node, Kind::kWritesBack);
  if (graph.rebinds(use.node))
    return FromMarker(node, Kind::kRebinds, node.rebinds ? "its marker" : attr::kDynamicGraph);
  if (role != Role::kOperator) return std::nullopt;
  if (graph.writes(use)) return OfWrittenOperand(graph, use);
  if (graph.admits_result(use)) return FromTable(graph, use.node, Kind::kElementwise);
  if (writes.empty()) return FromTable(graph, use.node, Kind::kReads);
  Effect effect = writes.front();
  effect.kind = Kind::kWritesOthers;
  return effect;
}

}  // namespace

EffectIndex::EffectIndex(const NameIndex& names, const Buffers& buffers) : names_(names), buffers_(buffers) {
  const Graph& graph = names.graph();
  for (const NodeId copy : Copies(graph)) {
    for (const std::uint32_t buffer : buffers.At(copy)) effects_.try_emplace(buffer);
  }
  std::vector<bool> aliased;
  std::vector<Effect> writes;
  for (const NodeId id : graph.Nodes()) {
    aliased.assign(graph.operand_count(id), false);
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      const std::optional<Effect> effect = OfResult(graph, {id, k});
      if (!effect) continue;
      Add(buffers.Of({id, k}), *effect);
      if (effect->kind == Kind::kInPlace) aliased[graph.aliased_operand({id, k})] = true;
    }
    writes.clear();
    AppendWrites(graph, id, writes);
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
      const std::optional<Effect> effect = aliased[k] ? std::nullopt : OfOperand(graph, {id, k}, writes);
      if (effect) Add(buffers.Of(graph.source({id, k})), *effect);
    }
  }
}

void EffectIndex::Add(std::uint32_t buffer, const Effect& effect) {
  const auto found = effects_.find(buffer);
  if (found == effects_.end()) return;
  std::vector<Effect>& known = found->second;
  if (known.size() >= kMostEffects && effect.kind == Kind::kReads && !effect.declared) return;
  if (std::ranges::find(known, effect) == known.end()) known.push_back(effect);
}

std::vector<Effect> EffectIndex::Behind(NodeId copy, const Verdict& verdict) const {
  std::vector<Effect> effects;
  const auto& failure = verdict.counterexample;
  if (verdict.outcome == Outcome::kUnknown) return {};
  if (failure &&
      (failure->obligation == Obligation::kProtected || failure->obligation == Obligation::kLayout))
    return {};
  const bool about_aliasing = failure && !failure->overwriter;
  for (const std::uint32_t buffer : buffers_.At(copy)) {
    std::ranges::copy_if(effects_.at(buffer), std::back_inserter(effects), [&](const Effect& effect) {
      const bool hands_on = effect.kind >= Kind::kPart && effect.kind <= Kind::kView;
      return !failure || effect.declared || hands_on || (about_aliasing && effect.kind <= Kind::kWritesBack);
    });
  }
  if (failure) {
    const Graph& graph = names_.graph();
    AppendWrites(graph, copy, effects);
    if (failure->overwriter) AppendWrites(graph, names_.Find(failure->overwriter->node, copy), effects);
  }
  std::ranges::sort(effects);
  std::vector<Effect> strongest;
  std::set<std::string_view> types;
  for (const Effect& effect : effects) {
    if (types.insert(effect.type).second) strongest.push_back(effect);
  }
  return strongest;
}

}  // namespace copyproof::explain
