// GE's search for the source of a copy's operand, and the sets of types that its rules name.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "reference/layout/symbols.h"

namespace copyproof::ge {

inline bool IsVariableLike(const Node& node) { return HasType(node, {"Variable", "VariableV2", "RefData"}); }
inline bool IsConstLike(const Node& node) { return HasType(node, {"Const", "Constant", "ConstPlaceHolder"}); }
// Case is missing from GE's list.
inline bool IsMultiBranch(const Node& node) {
  return IsWhile(node) || HasType(node, {"If", "_If", "StatelessIf", "For", "Switch", "RefSwitch"});
}

// Whether some result of the node has, for GE, the address of this operand.
bool Forwards(const Graph& graph, Use use);

// From the copy's producer up to the source. A wrapper that the trace leaves a body through has index kNone.
// Empty where GE would fail the whole compilation.
std::vector<Port> Trace(const Graph& graph, NodeId copy);

}  // namespace copyproof::ge
