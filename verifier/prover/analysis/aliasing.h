// The memory model's rules for where a result's buffer comes from, which both tiers follow.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace copyproof::prover {

// Visits each operand whose buffer the result can be, by reference. A loop that rebinds makes cycles.
template <typename Visit>
void ForEachAliasedUse(const Graph& graph, Port port, Visit visit) {
  const Role role = graph.role(port.node);
  if (role == Role::kParameter || role == Role::kLoop) {
    const Use bound = role == Role::kLoop ? Use{port.node, port.index}
                                          : Use{graph.wrapper_of(port.node), graph.node(port.node).index};
    visit(bound);
    const Use returned =
        graph.rebinds(bound.node) ? graph.returned(graph.bodies(bound.node)[1], bound.index) : Use{};
    if (returned.node != kNone) visit(returned);
  } else if (IsWrapper(role)) {
    for (const BodyId body : graph.bodies(port.node)) {
      if (const Use use = graph.returned(body, port.index); use.node != kNone) visit(use);
    }
  } else if (const std::uint32_t operand = graph.aliased_operand(port); operand != kNone) {
    visit(Use{port.node, operand});
  }
}

// A port whose list the operand is on every path: its source, followed up through whole views, in-place
// results and loops that copy back, for a good way.
Port AliasOrigin(const Graph& graph, Use use);
// Whether the port is its body's Data for the wrapper's operand `slot`.
bool IsSlot(const Graph& graph, Port port, std::uint32_t slot);

// Whether the result gets a fresh buffer, unless a pair places it.
bool IsFresh(const Graph& graph, Port port);

// A copy of one tensor, other than a write-back.
inline bool IsPlainCopy(const Graph& graph, NodeId id) {
  return graph.role(id) == Role::kCopy && graph.result_count(id) == 1;
}

// Whether an operator or a plain copy reads the operand, and does nothing else with it.
bool OnlyReads(const Graph& graph, Use use);

// For each output, the input paired with it, or kNone.
std::vector<std::uint32_t> PairedInputs(const Graph& graph);

// For each port by number, the input that it is placed in, or kNone.
std::vector<std::uint32_t> Placement(const Graph& graph);

}  // namespace copyproof::prover
