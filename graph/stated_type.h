// What a file really says of a tensor's type. In the notation an empty shape is a scalar, and an element type
// counts by itself. In a GE file a descriptor without dimensions states nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "graph/node.h"

namespace copyproof {

// Null if the file states nothing, or the node has no such result.
inline const TensorType* StatedType(const Node& node, std::uint32_t result) {
  if (result >= node.results.size()) return nullptr;
  const TensorType& type = node.results[result].type;
  const bool stated = node.description.pointer ? type.IsStated() : type.shape || !type.dtype.empty();
  return stated ? &type : nullptr;
}

// The type in the operand's own descriptor, or null.
inline const TensorType* StatedOperandType(const Node& node, std::uint32_t operand) {
  const Description::Port* own = node.description.operand(operand);
  return own != nullptr && own->type.IsStated() ? &own->type : nullptr;
}

inline std::string Spelling(const TensorType& type) {
  std::string text = type.dtype.empty() ? "_" : type.dtype;
  if (!type.shape) return text;
  text += '[';
  for (const std::int64_t dimension : *type.shape)
    text += (text.back() == '[' ? "" : ", ") + std::to_string(dimension);
  return text + ']';
}

// Whether both are there, and differ in something that both know.
inline bool Contradict(const TensorType* a, const TensorType* b) {
  if (a == nullptr || b == nullptr) return false;
  if (!a->dtype.empty() && !b->dtype.empty() && a->dtype != b->dtype) return true;
  const auto ranked = [](const TensorType* type) {
    return type->shape && type->shape != std::vector<std::int64_t>{-2};
  };
  const auto may_agree = [](std::int64_t x, std::int64_t y) { return x == y || x < 0 || y < 0; };
  return ranked(a) && ranked(b) && !std::ranges::equal(*a->shape, *b->shape, may_agree);
}

}  // namespace copyproof
