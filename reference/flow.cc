#include "reference/flow.h"

#include <numeric>
#include <unordered_map>

namespace copyproof {

BufferFlow::BufferFlow(const Graph& graph) : graph_(graph) {
  feed_starts_.reserve(std::size_t{graph.port_limit()} + 1);
  feed_starts_.push_back(0);
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      if (graph.contains(id)) AddFeeds({id, k});
      feed_starts_.push_back(static_cast<std::uint32_t>(feeds_.size()));
    }
  }
  InvertFeeds();
  FindLastingBuffers();
}

void BufferFlow::AddFeeds(Port port) {
  const Role role = graph_.role(port.node);
  if (role == Role::kParameter) {
    feeds_.push_back({graph_.wrapper_of(port.node), graph_.node(port.node).index});
  } else if (role == Role::kLoop) {
    feeds_.push_back({port.node, port.index});
  } else if (IsWrapper(role)) {
    for (const BodyId body : graph_.bodies(port.node)) {
      if (const Use use = graph_.returned(body, port.index); use.node != kNone) feeds_.push_back(use);
    }
  } else if (const std::uint32_t operand = graph_.aliased_operand(port); operand != kNone) {
    feeds_.push_back({port.node, operand});
  }
}

void BufferFlow::InvertFeeds() {
  heir_starts_.assign(std::size_t{graph_.use_limit()} + 1, 0);
  for (const Use use : feeds_) ++heir_starts_[graph_.use_number(use) + 1];
  std::partial_sum(heir_starts_.begin(), heir_starts_.end(), heir_starts_.begin());
  std::vector<std::uint32_t> next = heir_starts_;
  heirs_.resize(feeds_.size());
  ForEachPort(graph_, [&](Port port) {
    for (const Use use : feeds(port)) heirs_[next[graph_.use_number(use)]++] = port;
  });
}

void BufferFlow::FindLastingBuffers() {
  using Kind = LastingPorts::Kind;
  std::unordered_map<std::uint32_t, std::uint32_t> inputs;
  std::unordered_map<std::string_view, std::uint32_t> variables;
  std::unordered_map<NodeId, std::uint32_t> others;
  const auto find = [&](auto& known, auto key, LastingPorts buffer) {
    const auto [entry, added] = known.try_emplace(key, static_cast<std::uint32_t>(lasting_.size()));
    if (added) lasting_.push_back(std::move(buffer));
    return entry->second;
  };
  const auto of_input = [&](NodeId id) {
    const Node& node = graph_.node(id);
    const LastingPorts buffer{Kind::kInput, node.name, node.index};
    return node.index == kNone ? find(others, id, buffer) : find(inputs, node.index, buffer);
  };
  const auto of_port = [&](Port port) {
    const Role role = graph_.role(port.node);
    const std::string_view name = graph_.node(port.node).name;
    if (role == Role::kInput) return of_input(port.node);
    if (role == Role::kVariable) return find(variables, name, {Kind::kVariable, name});
    if (role == Role::kConstant) return find(others, port.node, {Kind::kConstant, name});
    const std::string_view store = graph_.store(port);
    if (store.empty()) return kNone;
    const NodeId input = graph_.InputNamed(store);
    return input == kNone ? find(variables, store, {Kind::kVariable, store}) : of_input(input);
  };
  lasting_at_.assign(graph_.port_limit(), kNone);
  ForEachPort(graph_, [&](Port port) {
    const std::uint32_t buffer = lasting_at_[graph_.port_number(port)] = of_port(port);
    if (buffer != kNone) lasting_[buffer].ports.push_back(port);
  });
  paired_with_.assign(graph_.output_count(), kNone);
  for (const auto& [input, output] : graph_.reuse().pairs) {
    paired_with_[output] = find(inputs, input, {.kind = Kind::kInput, .input = input});
  }
}

}  // namespace copyproof
