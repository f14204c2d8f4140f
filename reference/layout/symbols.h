// Which ports share an address, as GE works it out. This is not the memory model: GE knows only Reshape as a
// view, keeps variables of one name apart, and gives all branches' results one address.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/deletion.h"
#include "graph/graph.h"
#include "reference/layout/ge_types.h"

namespace copyproof {

// GE's name for an operand or a result.
struct Anchor {
  NodeId node = kNone;
  std::uint32_t index = 0;
  bool is_result = false;

  static Anchor Of(Port port) { return {port.node, port.index, true}; }
  static Anchor Of(Use use) { return {use.node, use.index, false}; }
  bool operator==(const Anchor&) const = default;
};

namespace ge {

// The operand whose address GE takes this result to have, or kNone.
std::uint32_t AliasedOperand(const Graph& graph, Port port);

}  // namespace ge

// Whether the deletion does more to the symbols than merge the copy's two sides, so that they must be made
// anew.
bool ChangesOtherTies(const Graph& graph, const Deletion& deletion);

// A symbol is a set of anchors with one address.
class AddressSymbols {
 public:
  explicit AddressSymbols(const Graph& graph);

  std::uint32_t SymbolOf(Anchor anchor);
  // Gives the symbol of the union, which is one of the two.
  std::uint32_t Merge(Anchor a, Anchor b);
  // All anchors of the same symbol, but for those of removed nodes.
  std::vector<Anchor> Members(Anchor member) const;

 private:
  std::uint32_t Number(Anchor anchor) const;
  void JoinOwnPorts(NodeId id);
  void JoinAcrossBodies(NodeId id);
  void JoinByName(BodyId body);

  const Graph& graph_;
  std::vector<Anchor> anchors_;
  std::vector<std::uint32_t> parent_;  // A union-find forest.
  std::vector<std::uint32_t> next_;    // The members of each symbol, as a ring.
};

}  // namespace copyproof
