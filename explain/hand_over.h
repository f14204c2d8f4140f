// The remedy in which a copy's producer writes the destination itself.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "explain/explanation.h"
#include "reference/analysis/order.h"

namespace copyproof::explain {

// The graph with these hand-overs made, and their copies gone. Empty if that is no valid graph.
std::optional<Graph> HandedOver(const Graph& graph, const std::vector<std::pair<NodeId, HandOver>>& copies);

class HandOverSearch {
 public:
  // It is one of so many `searches`, which share the limit on proofs.
  HandOverSearch(const Graph& graph, analysis::Order& order, Prover& prover, std::size_t searches)
      : graph_(graph), order_(order), prover_(prover), searches_(searches) {}

  // Sets `remedies.hand_over`, and adds what it assumes, if the edited graph is proved.
  void Find(NodeId copy, Remedies& remedies);

 private:
  std::optional<HandOver> Propose(NodeId copy) const;
  std::vector<ControlEdge> EdgesToWaitAsTheCopyDid(NodeId copy, NodeId producer);
  std::optional<Verdict> Judge(NodeId copy, const HandOver& hand_over);

  const Graph& graph_;
  analysis::Order& order_;
  Prover& prover_;
  const std::size_t searches_;
  std::uint64_t proofs_ = 0;
};

}  // namespace copyproof::explain
