// What the notation leaves unsaid. Parser and printer must agree on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "graph/node.h"
#include "graph/operators.h"

namespace copyproof::formats {

// Version 2 added `writes` and `converts`. A file that has neither is written without a version.
inline constexpr std::int64_t kNotationVersion = 2;

// `position` is the body's place among the wrapper's. Distinct, because GE wants no name twice in a file.
std::string DefaultReturnName(const Node* wrapper, std::size_t position);

// Operand k of a return is the wrapper's result k, except in the root and in a While's condition.
bool ReturnsByPosition(const Node* wrapper, std::size_t position);

// What the text shows of a node's results, when it does not list them.
struct ResultClues {
  std::uint32_t marked = 0;    // By inout and reuse.
  std::uint32_t used = 0;      // One more than the highest that is named as an operand.
  std::uint32_t returned = 0;  // One more than the highest that a body returns.
  bool has_bodies = false;
};
std::uint32_t ImpliedResultCount(const Node& node, const ResultClues& clues, const OperatorTable& operators);

}  // namespace copyproof::formats
