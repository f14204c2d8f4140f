#include "graph/operators.h"

#include <utility>

namespace copyproof {

const std::shared_ptr<const OperatorTable>& OperatorTable::BuiltIn() {
  static const auto kTable = std::make_shared<const OperatorTable>();
  return kTable;
}

void OperatorTable::Declare(std::string type, OperatorEffect effect) {
  OperatorEffect& entry = effects_[std::move(type)];
  effect.construct = entry.construct;
  effect.built_in = false;
  entry = std::move(effect);
}

const OperatorEffect* OperatorTable::Find(std::string_view type) const {
  const auto found = effects_.find(type);
  return found == effects_.end() ? nullptr : &found->second;
}

const OperatorEffect* OperatorTable::EffectOf(const Node& node) const {
  const OperatorEffect* effect = Find(EffectiveType(node));
  return effect != nullptr ? effect : Find(node.type);
}

std::map<std::string_view, const OperatorEffect*> OperatorTable::Entries() const {
  std::map<std::string_view, const OperatorEffect*> entries;
  for (const auto& [type, effect] : effects_) entries.emplace(type, &effect);
  return entries;
}

Construct ConstructOf(const Node& node) {
  const OperatorEffect* effect = OperatorTable::BuiltIn()->EffectOf(node);
  return effect == nullptr ? Construct::kOrdinary : effect->construct;
}

}  // namespace copyproof
