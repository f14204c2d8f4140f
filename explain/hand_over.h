// The remedy in which a copy's producer writes the destination itself.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "explain/explanation.h"
#include "reference/analysis/order.h"

namespace copyproof::explain {

class HandOverSearch {
 public:
  HandOverSearch(const Graph& graph, analysis::Order& order, Prover& prover)
      : graph_(graph), order_(order), prover_(prover) {}

  // Sets `remedies.hand_over`, and adds what it assumes, if the edited graph is proved.
  void Find(NodeId copy, Remedies& remedies);

 private:
  std::optional<HandOver> Propose(NodeId copy) const;
  std::vector<ControlEdge> EdgesToWaitAsTheCopyDid(NodeId copy, NodeId producer);
  std::optional<Verdict> Judge(NodeId copy, const HandOver& hand_over);

  const Graph& graph_;
  analysis::Order& order_;
  Prover& prover_;
  std::uint64_t proofs_ = 0;
};

}  // namespace copyproof::explain
