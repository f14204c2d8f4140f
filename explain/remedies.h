// Searches for changes that let a copy go. The search guesses; the prover has the last word.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "explain/explanation.h"
#include "explain/hand_over.h"
#include "explain/name_index.h"
#include "reference/analysis/aliases.h"
#include "reference/analysis/order.h"

namespace copyproof::explain {

class RemedySearch {
 public:
  // It is one of so many `searches` on the graph, which share some limits.
  RemedySearch(const NameIndex& names, const BufferFlow& flow, Prover& prover, ProofSession& session,
               std::size_t searches)
      : names_(names), flow_(flow), session_(session), hand_overs_(graph_, order_, prover, searches) {}

  // For a copy whose deletion fails as `failure` tells. `removable` are copies that may go before it.
  Remedies Find(NodeId copy, const Counterexample& failure, const std::vector<NodeId>& removable);

 private:
  using Edges = std::vector<ControlEdge>;

  Remedies FindSuppositions(NodeId copy, const Counterexample& failure);
  Remedies Search(NodeId copy, const Counterexample& failure);
  std::vector<Supposition> Extensions(NodeId copy, const Supposition& so_far, const Counterexample& failure);
  std::uint32_t InputToDonate(const Counterexample& failure) const;
  Edges AllReadersBefore(NodeId copy, NodeId writer);
  Edges WantedOrders(NodeId copy, const Counterexample& failure) const;
  Edges EdgesFor(NodeId first, NodeId second, const Edges& supposed);
  bool Leads(NodeId from, NodeId to, const Edges& supposed);
  void DropNeedlessEdges(NodeId copy, Supposition& remedy, std::set<Assumption>& assumes);
  std::optional<Supposition> PairInPlaceOfDonation(NodeId copy, Supposition remedy);

  const NameIndex& names_;
  const BufferFlow& flow_;
  ProofSession& session_;
  const Graph& graph_ = names_.graph();
  analysis::Order order_{graph_};
  analysis::Aliases aliases_{graph_, flow_};
  HandOverSearch hand_overs_;
};

}  // namespace copyproof::explain
