#include "fuzz/differential/total_order.h"

#include <vector>

namespace copyproof {

Expected<void> ImposeFileOrder(Graph& graph) {
  for (BodyId body = 0; body < graph.body_limit(); ++body) {
    std::vector<NodeId> steps = graph.NodesIn(body);
    std::erase_if(steps, [&](NodeId id) {
      const Role role = graph.role(id);
      return role == Role::kInput || role == Role::kParameter || role == Role::kVariable ||
             role == Role::kConstant || role == Role::kReturn;
    });
    if (graph.return_node(body) != kNone) steps.push_back(graph.return_node(body));
    for (std::size_t k = 1; k < steps.size(); ++k) graph.AddControl({steps[k - 1], steps[k]});
  }
  if (const auto finished = graph.Finish(); !finished) {
    return Fail("its nodes cannot run in the order in which it lists them: " + finished.error().message);
  }
  return {};
}

}  // namespace copyproof
