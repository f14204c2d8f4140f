#include "fuzz/differential/insertions.h"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "graph/deletion.h"

namespace copyproof {
namespace {

// Each takes a verdict on the whole graph. After so many, all other insertions count as harmful too.
constexpr int kMostBlamedSingly = 8;

// A new copy that stores is a new write, which nothing excuses.
bool IsInserted(const Graph& after, const Matching& matching, NodeId id) {
  return id != kNone && matching.in_before[id] == kNone && after.role(id) == Role::kCopy &&
         std::ranges::all_of(after.node(id).results,
                             [](const Result& result) { return result.store.empty(); });
}

// The first graph, with the second's inserted copies before the same operands, and with its control edges.
// A copy of several tensors becomes one for each.
class Graft {
 public:
  Graft(const Graph& before, const Graph& after, const Matching& matching)
      : after_(after), matching_(matching), graph_(before), images_(after.node_limit()) {
    for (const NodeId id : after.Nodes()) {
      const NodeId twin = matching.in_before[id];
      if (twin == kNone) continue;
      images_[id] = {twin};
      for (std::uint32_t k = 0; k < std::min(after.operand_count(id), before.operand_count(twin)); ++k) {
        InsertBefore({twin, k}, after.source({id, k}));
      }
    }
    for (const NodeId id : after.Nodes()) {
      for (const NodeId from : after.control_in(id)) AddControl(from, id);
    }
  }

  std::optional<Counterexample> Refute(const Graph& before, Prover& prover) {
    if (made_.empty() || !graph_.Finish()) return std::nullopt;
    Expected<Verdict> verdict = prover.Verify(before, graph_);
    if (!verdict || !verdict->counterexample) return std::nullopt;
    Counterexample failure = *std::move(verdict->counterexample);
    for (const auto& [original, made] : made_) {
      if (graph_.node(made).name == failure.copy) failure.copy = after_.node(original.first.node).name;
    }
    return failure;
  }

 private:
  void InsertBefore(Use use, Port last) {
    std::vector<Port> chain;
    for (Port port = last; IsInserted(after_, matching_, port.node);
         port = after_.source({port.node, port.index})) {
      chain.push_back(port);
    }
    std::ranges::reverse(chain);
    for (const Port port : chain) {
      // Deletions may have given one source to consumers that had several.
      const Port source = graph_.source(use);
      const auto [entry, added] = made_.try_emplace({port, source});
      if (added) {
        entry->second = AddImage(port, graph_.body_of(use.node));
        graph_.Connect({entry->second, 0}, source);
      }
      graph_.Connect(use, {entry->second, 0});
    }
  }

  NodeId AddImage(Port port, BodyId body) {
    const Node& copy = after_.node(port.node);
    std::vector<NodeId>& images = images_[port.node];
    Node image = {.name = images.empty() ? copy.name : fmt::format("{}#{}", copy.name, images.size()),
                  .type = copy.type,
                  .operands = {Operand()},
                  .results = {copy.results[port.index]}};
    return images.emplace_back(graph_.AddNode(body, std::move(image)));
  }

  void AddControl(NodeId from, NodeId to) {
    for (const NodeId earlier : images_[from]) {
      for (const NodeId later : images_[to]) graph_.AddControl({earlier, later});
    }
  }

  const Graph& after_;
  const Matching& matching_;
  Graph graph_;
  std::vector<std::vector<NodeId>> images_;       // In `graph_`, by the second graph's ids.
  std::map<std::pair<Port, Port>, NodeId> made_;  // By the second graph's result and our source.
};

}  // namespace

// The harmless ones stay, as they may be what makes a deletion right.
std::optional<HarmfulInsertions> FindHarmfulInsertions(const Graph& before, const Graph& after,
                                                       const Matching& matching, Prover& prover) {
  std::vector<NodeId> inserted = after.Nodes();
  std::erase_if(inserted, [&](NodeId id) { return !IsInserted(after, matching, id); });
  std::optional<HarmfulInsertions> harmful;
  for (int round = 0; !inserted.empty(); ++round) {
    const auto failure = Graft(before, harmful ? harmful->rest : after, matching).Refute(before, prover);
    if (!failure) break;
    if (!harmful) harmful = {*failure, after};
    const auto blamed = [&](NodeId id) { return after.node(id).name == failure->copy; };
    const bool all = round >= kMostBlamedSingly || std::ranges::none_of(inserted, blamed);
    for (const NodeId id : inserted) {
      if (all || blamed(id)) Apply(PlanDeletion(harmful->rest, id), harmful->rest);
    }
    std::erase_if(inserted, [&](NodeId id) { return !harmful->rest.contains(id); });
  }
  return harmful;
}

}  // namespace copyproof
