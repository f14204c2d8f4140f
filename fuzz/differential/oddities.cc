#include "fuzz/differential/oddities.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

namespace copyproof {
namespace {

class Mender {
 public:
  explicit Mender(const Graph& graph) : odd_(graph), graph_(graph) {
    for (const NodeId id : odd_.Nodes()) {
      if (odd_.role(id) == Role::kInput && odd_.node(id).index != kNone)
        free_index_ = std::max(free_index_, odd_.node(id).index + 1);
    }
  }

  std::optional<Mended> Run() && {
    for (const NodeId id : odd_.Nodes()) {
      if (odd_.role(id) == Role::kInput || odd_.role(id) == Role::kParameter) {
        MendData(id);
      } else if (odd_.lasting_of(id) == kNone) {
        MendOperands(id);
      }
    }
    if (odd_.return_node(kRoot) == kNone) {
      Note("there is no NetOutput");
      Add(kRoot, {.type = "NetOutput"});
    }
    if (oddity_.empty() || !graph_.Finish()) return std::nullopt;
    return Mended{std::move(graph_), std::move(oddity_)};
  }

 private:
  void Note(std::string oddity) {
    if (oddity_.empty()) oddity_ = std::move(oddity);
  }

  NodeId Add(BodyId body, Node node) {
    node.name = fmt::format("mended_{}", graph_.node_limit());
    return graph_.AddNode(body, std::move(node));
  }

  void MendData(NodeId id) {
    Node node = odd_.node(id);
    if (node.index == kNone) {
      Note(fmt::format("'{}' has no index", node.name));
      node.index = free_index_++;
      graph_.ReplaceNode(id, std::move(node));
      return;
    }
    const NodeId first = data_.try_emplace({odd_.body_of(id), node.index}, id).first->second;
    if (first == id || odd_.result_count(first) == 0) return;
    Note(fmt::format("'{}' and '{}' have one index", odd_.node(first).name, node.name));
    for (std::uint32_t k = 0; k < odd_.result_count(id); ++k) {
      for (const Use use : graph_.uses({id, k}).ToVector()) graph_.Connect(use, {first, 0});
    }
    graph_.RemoveNode(id);
  }

  // A body can get no further input without a change to its wrapper, so there a constant has to do.
  void MendOperands(NodeId id) {
    const BodyId body = odd_.body_of(id);
    for (std::uint32_t k = 0; k < odd_.operand_count(id); ++k) {
      if (odd_.source({id, k}).connected()) continue;
      Note(fmt::format("operand {} of '{}' is unconnected", k, odd_.node(id).name));
      Node source = {.type = body == kRoot ? "Data" : "Const", .results = {Result()}};
      if (body == kRoot) source.index = free_index_++;
      graph_.Connect({id, k}, {Add(body, std::move(source)), 0});
    }
  }

  const Graph& odd_;
  Graph graph_;
  std::string oddity_;
  std::uint32_t free_index_ = 0;
  std::map<std::pair<BodyId, std::uint32_t>, NodeId> data_;  // The first of each index.
};

}  // namespace

std::optional<Mended> WithoutOddities(const Graph& graph) { return Mender(graph).Run(); }

}  // namespace copyproof
