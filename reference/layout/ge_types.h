// The sets of types that GE's rules name. Most are kinds of the operator table; the others stand only here.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "graph/graph.h"

namespace copyproof::ge {

// By the node's own type: GE does not look at the type that a FrameworkOp wraps.
inline bool Is(const Graph& graph, NodeId id, Construct construct) {
  return graph.construct(id) == construct && EffectiveType(graph.node(id)) == graph.node(id).type;
}
inline bool IsWhile(const Graph& graph, NodeId id) { return Is(graph, id, Construct::kLoop); }
inline bool IsDataLike(const Graph& graph, NodeId id) {
  return Is(graph, id, Construct::kData) || Is(graph, id, Construct::kRefData);
}
inline bool IsVariableLike(const Graph& graph, NodeId id) {
  return Is(graph, id, Construct::kVariable) || Is(graph, id, Construct::kRefData);
}
inline bool IsConstLike(const Graph& graph, NodeId id) {
  return Is(graph, id, Construct::kConstant) && graph.node(id).type != "FileConstant";
}

inline bool HasType(const Node& node, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, node.type) != types.end();
}
// Case is missing from GE's list.
inline bool IsMultiBranch(const Graph& graph, NodeId id) {
  return IsWhile(graph, id) ||
         HasType(graph.node(id), {"If", "_If", "StatelessIf", "For", "Switch", "RefSwitch"});
}
inline bool IsStreamSwitch(const Node& node) { return HasType(node, {"StreamSwitch", "LabelSwitchByIndex"}); }
inline bool HandsOnFirstOperand(const Node& node) { return HasType(node, {"Merge", "Reshape"}); }
inline bool JoinsOperands(const Node& node) { return HasType(node, {"Merge", "StreamMerge"}); }
inline bool IsWalkedFirst(const Graph& graph, NodeId id) {
  return IsDataLike(graph, id) || HasType(graph.node(id), {"Input", "Send", "Recv"});
}

}  // namespace copyproof::ge
