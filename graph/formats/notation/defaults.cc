#include "graph/formats/notation/defaults.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

bool IsWhile(std::string_view type) { return ConstructOfType(type) == Construct::kLoop; }

}  // namespace

std::string DefaultReturnName(const Node* wrapper, std::size_t position) {
  return wrapper == nullptr ? "return" : fmt::format("{}/return{}", wrapper->name, position);
}

bool ReturnsByPosition(const Node* wrapper, std::size_t position) {
  return wrapper != nullptr && !(IsWhile(wrapper->type) && position == 0);
}

// Only a plain operator grows to fit its uses, so that `x:1` of anything else is caught as a slip.
std::uint32_t ImpliedResultCount(const Node& node, const ResultClues& clues, const OperatorTable& operators) {
  const auto operands = static_cast<std::uint32_t>(node.operands.size());
  const OperatorEffect* effect = operators.Find(node.type);
  const Construct construct = effect == nullptr ? Construct::kOrdinary : effect->construct;
  std::uint32_t count = 1;
  if (node.part) return std::max(count, clues.marked);
  if (clues.has_bodies) {
    count = construct == Construct::kLoop ? operands : clues.returned;
  } else if (construct == Construct::kOutput || (construct == Construct::kNoOp && operands == 0)) {
    count = 0;
  } else if (effect != nullptr && effect->kind == OperatorKind::kCopy) {
    count = std::max(operands, 1U);
  } else if (!IsSource(construct) && (effect == nullptr || effect->kind != OperatorKind::kView)) {
    const auto in_place = static_cast<std::uint32_t>(effect == nullptr ? 0 : effect->in_place.size());
    count = std::max({1U, clues.used, in_place});
  }
  return std::max(count, clues.marked);
}

}  // namespace copyproof::formats
