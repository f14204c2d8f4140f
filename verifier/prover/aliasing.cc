#include "verifier/prover/aliasing.h"

namespace copyproof::prover {
namespace {

Named InputBuffer(const Graph& graph, NodeId input) {
  const std::uint32_t index = graph.node(input).index;
  return index == kNone ? Named{Named::Kind::kOfNode, input} : Named{Named::Kind::kInput, index};
}

}  // namespace

Port AliasOrigin(const Graph& graph, Use use) {
  Port port = graph.source(use);
  constexpr int kMostSteps =
      64;  // Keeps a long chain, or a cycle through a Merge, from being walked for each copy.
  for (int step = 0; step < kMostSteps && port.connected() && graph.aliased_operand(port) != kNone; ++step) {
    port = graph.source({port.node, graph.aliased_operand(port)});
  }
  return port;
}

bool IsSlot(const Graph& graph, Port port, std::uint32_t slot) {
  return port.connected() && graph.role(port.node) == Role::kParameter && graph.node(port.node).index == slot;
}

std::optional<Named> NamedBuffer(const Graph& graph, Port port) {
  const Role role = graph.role(port.node);
  if (role == Role::kInput) return InputBuffer(graph, port.node);
  if (role == Role::kConstant) return Named{Named::Kind::kOfNode, port.node};
  if (role == Role::kVariable) return Named{Named::Kind::kVariable, 0, graph.node(port.node).name};
  const std::string_view store = graph.store(port);
  if (store.empty()) return std::nullopt;
  const NodeId input = graph.InputNamed(store);
  return input == kNone ? Named{Named::Kind::kVariable, 0, store} : InputBuffer(graph, input);
}

bool IsFresh(const Graph& graph, Port port) {
  const Role role = graph.role(port.node);
  return (role == Role::kOperator || role == Role::kCopy) && graph.aliased_operand(port) == kNone &&
         graph.store(port).empty();
}

std::vector<std::uint32_t> PairedInputs(const Graph& graph) {
  std::vector<std::uint32_t> inputs(graph.output_count(), kNone);
  for (const auto& [input, output] : graph.reuse().pairs) inputs[output] = input;
  return inputs;
}

bool IsPaired(const Graph& graph, const Named& buffer) {
  const auto& pairs = graph.reuse().pairs;
  const auto pair = pairs.lower_bound({buffer.number, 0});
  return buffer.kind == Named::Kind::kInput && pair != pairs.end() && pair->first == buffer.number;
}

bool IsState(const Graph& graph, const Named& buffer) {
  const bool donated = buffer.kind == Named::Kind::kInput && graph.reuse().donated.contains(buffer.number);
  return !donated && !IsPaired(graph, buffer);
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
