#include "cli/explain/effects.h"

#include <algorithm>
#include <optional>

#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

using Kind = Effect::Kind;

// Of one buffer; further types of plain reader are left out.
constexpr std::size_t kMostEffects = 16;

Effect FromMarker(const Node& node, Kind kind, std::string_view marker) { return {kind, marker, node.type}; }

Effect FromTable(const Graph& graph, const Node& node, Kind kind) {
  const OperatorEffect* entry = graph.operators().Find(node.type);
  if (entry == nullptr) return {kind, "no marker", node.type};
  const bool declared = !entry->origin.empty();
  return {kind, declared ? std::string_view(entry->origin) : "built in", node.type, declared};
}

// What makes this result other than a fresh buffer, if anything does.
std::optional<Effect> OfResult(const Graph& graph, Port port) {
  const Node& node = graph.node(port.node);
  const Result& result = node.results[port.index];
  if (!graph.store(port).empty()) {
    const bool assign = result.store_marker == StoreMarker::kAssignVarName;
    return FromMarker(node, Kind::kStores, assign ? "_assign_var_name" : "ref_var_src_var_name");
  }
  if (graph.role(port.node) != Role::kOperator || graph.aliased_operand(port) == kNone) return std::nullopt;
  if (result.alias == kNone) return FromTable(graph, node, Kind::kInPlace);
  const bool named = result.alias_marker == AliasMarker::kSharedName;
  return FromMarker(node, Kind::kInPlace, named ? "its port names" : "reuse_input");
}

// What the node does to an operand that none of its results aliases.
std::optional<Effect> OfOperands(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (graph.role(id) == Role::kView) return FromTable(graph, node, Kind::kView);
  if (graph.role(id) == Role::kCopy && node.type != kTensorMove) return FromTable(graph, node, Kind::kCopy);
  if (graph.role(id) != Role::kOperator) return std::nullopt;
  if (!graph.clobbers(id))
    return FromTable(graph, node, graph.elementwise(id) ? Kind::kElementwise : Kind::kReads);
  return node.clobbers ? FromMarker(node, Kind::kClobbers, "_input_mutable")
                       : FromTable(graph, node, Kind::kClobbers);
}

void AppendWrites(const Graph& graph, NodeId id, std::vector<Effect>& effects) {
  if (id == kNone) return;
  if (graph.clobbers(id)) effects.push_back(*OfOperands(graph, id));
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    if (const auto effect = OfResult(graph, {id, k})) effects.push_back(*effect);
  }
}

}  // namespace

EffectIndex::EffectIndex(const NameIndex& names, const Buffers& buffers) : names_(names), buffers_(buffers) {
  const Graph& graph = names.graph();
  for (const NodeId copy : TensorMoves(graph)) {
    for (const std::uint32_t buffer : buffers.At(copy)) effects_.try_emplace(buffer);
  }
  std::vector<bool> aliased;
  for (const NodeId id : graph.Nodes()) {
    aliased.assign(graph.operand_count(id), false);
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      const std::optional<Effect> effect = OfResult(graph, {id, k});
      if (!effect) continue;
      Add(buffers.Of({id, k}), *effect);
      if (effect->kind == Kind::kInPlace) aliased[graph.aliased_operand({id, k})] = true;
    }
    const std::optional<Effect> effect = OfOperands(graph, id);
    for (std::uint32_t k = 0; effect && k < graph.operand_count(id); ++k) {
      if (!aliased[k]) Add(buffers.Of(graph.source({id, k})), *effect);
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
  if (verdict.outcome == Outcome::kUnknown || (failure && failure->obligation == Obligation::kProtected))
    return {};
  const bool about_aliasing = failure && !failure->overwriter;
  for (const std::uint32_t buffer : buffers_.At(copy)) {
    std::ranges::copy_if(effects_.at(buffer), std::back_inserter(effects), [&](const Effect& effect) {
      return !failure || effect.declared || effect.kind == Kind::kView ||
             (about_aliasing && effect.kind <= Kind::kStores);
    });
  }
  if (failure) {
    const Graph& graph = names_.graph();
    AppendWrites(graph, copy, effects);
    if (failure->overwriter) AppendWrites(graph, names_.Find(failure->overwriter->node, copy), effects);
  }
  std::ranges::sort(effects);
  effects.erase(std::unique(effects.begin(), effects.end()), effects.end());
  return effects;
}

}  // namespace copyproof::cli
