#include <algorithm>

#include <fmt/format.h>

#include "graph/traversal.h"
#include "verifier/interpreter/program.h"

namespace copyproof::interpreter {

void AddUpstream(const Graph& graph, Port port, std::vector<Use>& uses) {
  const auto add_slot = [&](Use operand) {
    uses.push_back(operand);
    if (!graph.rebinds(operand.node)) return;
    if (const Use use = graph.returned(graph.bodies(operand.node)[1], operand.index); use.node != kNone)
      uses.push_back(use);
  };
  const Role role = graph.role(port.node);
  if (role == Role::kParameter) {
    add_slot({graph.wrapper_of(port.node), graph.node(port.node).index});
  } else if (role == Role::kLoop) {
    add_slot({port.node, port.index});
  } else if (IsWrapper(role)) {
    for (const BodyId body : graph.bodies(port.node)) {
      if (const Use use = graph.returned(body, port.index); use.node != kNone) uses.push_back(use);
    }
  } else if (const std::uint32_t operand = graph.aliased_operand(port); operand != kNone) {
    uses.push_back({port.node, operand});
  }
}

ProgramBuilder::ProgramBuilder(Vocabulary& vocabulary, Side side)
    : vocabulary_(vocabulary),
      side_(side),
      graph_(vocabulary.graph(side)),
      order_(graph_.body_limit()),
      placement_(graph_.port_limit(), kNone) {
  for (const NodeId id : TopologicalOrder(graph_)) order_[graph_.body_of(id)].push_back(id);
  if (!graph_.reuse().pairs.empty()) PlaceResults();
}

// Each output in turn claims the ports that it can be and that no earlier output has claimed. A walk upstream
// passes through a wrapper once at most, so the branches that it takes always make up a path.
void ProgramBuilder::PlaceResults() {
  std::vector<BufferId> address(graph_.output_count(), kNone);
  for (const auto& [input, output] : graph_.reuse().pairs) {
    if (address[output] == kNone) address[output] = vocabulary_.BufferOf(side_, graph_.lasting_input(input));
  }
  std::vector<bool> claimed(graph_.port_limit());
  for (std::uint32_t output = 0; output < graph_.output_count(); ++output) {
    std::vector<Use> open = {{graph_.return_node(kRoot), output}};
    while (!open.empty()) {
      const Port port = graph_.source(open.back());
      open.pop_back();
      if (!port.connected() || claimed[graph_.port_number(port)]) continue;
      claimed[graph_.port_number(port)] = true;
      placement_[graph_.port_number(port)] = address[output];
      AddUpstream(graph_, port, open);
    }
  }
}

Program ProgramBuilder::Follow(std::vector<Decision> path) const {
  std::ranges::sort(path, {}, &Decision::wrapper);
  return Unroll([&](const Decision& open) {
    const auto found = std::ranges::lower_bound(path, open.wrapper, {}, &Decision::wrapper);
    if (found == path.end() || found->wrapper != open.wrapper ||
        (!open.loop && found->value >= open.branches)) {
      throw InternalError(
          fmt::format("the path makes no valid choice for '{}'", vocabulary_.Tell(open.wrapper).node));
    }
    return found->value;
  });
}

}  // namespace copyproof::interpreter
