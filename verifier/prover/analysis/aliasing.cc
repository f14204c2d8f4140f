#include "verifier/prover/analysis/aliasing.h"

namespace copyproof::prover {

Port AliasOrigin(const Graph& graph, Use use) {
  Port port = graph.source(use);
  constexpr int kMostSteps =
      64;  // Keeps a long chain, or a cycle through a Merge, from being walked for each copy.
  for (int step = 0; step < kMostSteps && port.connected() && !graph.node(port.node).part; ++step) {
    const bool slot = graph.role(port.node) == Role::kLoop && !graph.rebinds(port.node);
    const std::uint32_t operand = slot ? port.index : graph.aliased_operand(port);
    if (operand == kNone) break;
    port = graph.source({port.node, operand});
  }
  return port;
}

bool IsSlot(const Graph& graph, Port port, std::uint32_t slot) {
  return port.connected() && graph.role(port.node) == Role::kParameter && graph.node(port.node).index == slot;
}

bool IsFresh(const Graph& graph, Port port) {
  const Role role = graph.role(port.node);
  return (role == Role::kOperator || role == Role::kCopy) && graph.aliased_operand(port) == kNone &&
         graph.lasting(port) == kNone;
}

bool OnlyReads(const Graph& graph, Use use) {
  if (graph.role(use.node) != Role::kOperator && !IsPlainCopy(graph, use.node)) return false;
  for (std::uint32_t k = 0; k < graph.result_count(use.node); ++k) {
    if (graph.aliased_operand({use.node, k}) == use.index) return false;
  }
  return !graph.writes(use);
}

std::vector<std::uint32_t> PairedInputs(const Graph& graph) {
  std::vector<std::uint32_t> inputs(graph.output_count(), kNone);
  for (const auto& [input, output] : graph.reuse().pairs) inputs[output] = input;
  return inputs;
}

// Branches are chosen freely, so every chain of aliases is taken on some path.
std::vector<std::uint32_t> Placement(const Graph& graph) {
  std::vector<std::uint32_t> placement(graph.port_limit(), kNone);
  std::vector<bool> claimed(graph.port_limit());
  const std::vector<std::uint32_t> paired = PairedInputs(graph);
  for (std::uint32_t output = 0; output < paired.size(); ++output) {
    std::vector<Use> pending = {{graph.return_node(kRoot), output}};
    while (!pending.empty()) {
      const Port port = graph.source(pending.back());
      pending.pop_back();
      if (!port.connected() || claimed[graph.port_number(port)]) continue;
      claimed[graph.port_number(port)] = true;
      if (IsFresh(graph, port)) placement[graph.port_number(port)] = paired[output];
      ForEachAliasedUse(graph, port, [&](Use use) { pending.push_back(use); });
    }
  }
  return placement;
}

}  // namespace copyproof::prover
