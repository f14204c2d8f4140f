#include "cli/show/buffers.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>

namespace copyproof::cli {

Buffers::Buffers(const Graph& graph) : graph_(graph), group_(graph.port_limit()) {
  std::iota(group_.begin(), group_.end(), 0);
  for (const NodeId id : graph.Nodes()) JoinWithinNode(id);
  JoinByName();
  JoinInputs();
  for (std::uint32_t port = 0; port < group_.size(); ++port) group_[port] = Root(port);
}

std::vector<std::uint32_t> Buffers::At(NodeId copy) const {
  std::vector<std::uint32_t> buffers;
  for (std::uint32_t k = 0; k < graph_.operand_count(copy); ++k) {
    for (const std::uint32_t buffer : {Of(graph_.source({copy, k})), Of({copy, k})}) {
      if (buffer != kNone && std::ranges::count(buffers, buffer) == 0) buffers.push_back(buffer);
    }
  }
  return buffers;
}

std::uint32_t Buffers::Root(std::uint32_t port) {
  while (group_[port] != port) {
    group_[port] = group_[group_[port]];
    port = group_[port];
  }
  return port;
}

void Buffers::Join(Port a, Port b) {
  const auto exists = [&](Port port) {
    return port.connected() && port.index < graph_.result_count(port.node);
  };
  if (exists(a) && exists(b)) group_[Root(graph_.port_number(a))] = Root(graph_.port_number(b));
}

void Buffers::JoinWithinNode(NodeId id) {
  const auto operand = [&](NodeId node, std::uint32_t k) {
    return node != kNone && k < graph_.operand_count(node) ? graph_.source({node, k}) : Port{};
  };
  const Role role = graph_.role(id);
  if (role == Role::kParameter) Join({id, 0}, operand(graph_.wrapper_of(id), graph_.node(id).index));
  for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
    Join({id, k}, operand(id, role == Role::kLoop ? k : graph_.aliased_operand({id, k})));
    if (role == Role::kLoop) continue;
    for (const BodyId body : graph_.bodies(id)) {
      const Use returned = graph_.returned(body, k);
      Join({id, k}, operand(returned.node, returned.index));
    }
  }
}

void Buffers::JoinByName() {
  std::map<std::string_view, Port> variables;
  for (const NodeId id : graph_.Nodes()) {
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      const bool variable = graph_.role(id) == Role::kVariable;
      const std::string_view name = variable ? graph_.node(id).name : graph_.store({id, k});
      if (name.empty()) continue;
      const NodeId input = variable ? kNone : graph_.InputNamed(name);
      Join({id, k}, input != kNone ? Port{input, 0} : variables.emplace(name, Port{id, k}).first->second);
    }
  }
}

void Buffers::JoinInputs() {
  std::map<std::uint32_t, Port> inputs;
  for (const NodeId id : graph_.NodesIn(kRoot)) {
    const std::uint32_t index = graph_.node(id).index;
    if (graph_.role(id) != Role::kInput || index == kNone) continue;
    Join({id, 0}, inputs.emplace(index, Port{id, 0}).first->second);
  }
  for (const auto& [input, output] : graph_.reuse().pairs) {
    if (output < graph_.output_count())
      Join(inputs[input], graph_.source({graph_.return_node(kRoot), output}));
  }
}

}  // namespace copyproof::cli
