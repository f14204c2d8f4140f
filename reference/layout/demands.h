// What a port asks of its address.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "graph/graph.h"
#include "reference/layout/symbols.h"

namespace copyproof {

enum class Demand : std::uint8_t {
  kUserInput,   // The result of a Data in the copy's own graph.
  kUserOutput,  // An operand of that graph's NetOutput.
  kConstant,
  kVariable,
  kFixedAddress,  // The node's task holds the address, and GE cannot refresh it.
  kContinuousOperand,
  kContinuousResult,
  kUnpaddedOperand,
  kUnpaddedResult,
  kSpecialMemory,
  kPlain,  // None of these, and no result that aliases an operand.
  // These two ask for nothing, but GE counts the node among those on the buffer that have a block.
  kResultOfJoiner,     // The node's operands are a block.
  kOperandOfSplitter,  // Its results are.
};

using DemandSet = std::uint32_t;

constexpr DemandSet SetOf(std::initializer_list<Demand> demands) {
  DemandSet set = 0;
  for (const Demand demand : demands) set |= DemandSet{1} << static_cast<unsigned>(demand);
  return set;
}
constexpr bool Contains(DemandSet set, Demand demand) { return (set & SetOf({demand})) != 0; }

struct PortDemand {
  Anchor anchor;
  Demand demand = Demand::kPlain;
};

// `own` is the graph of the copy in question; with kNone, every demand that some copy would see.
DemandSet DemandsOf(const Graph& graph, Anchor anchor, BodyId own);

// The predicate of a sentence about the node, such as "is a constant".
std::string_view Describe(Demand demand);

// Zero for ordinary device memory.
std::int64_t SpecialMemoryType(const Graph& graph, Anchor anchor);

bool IsStatic(const Body& body);

// Whether GE may move the graph's working memory between runs.
bool FeatureMemoryMoves(const Graph& graph, BodyId own);

bool HasOption(const Graph& graph, std::string_view key, std::string_view value);

}  // namespace copyproof
