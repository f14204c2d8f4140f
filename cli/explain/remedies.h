// Changes to a graph or its options that let a copy go. The search guesses; the prover has the last word.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "cli/explain/ordering.h"
#include "cli/show/name_index.h"
#include "verifier/prover.h"

namespace copyproof::cli {

class RemedySearch {
 public:
  RemedySearch(const NameIndex& names, ProofSession& session);

  // Alternatives, each of them proved to free `copy`, whose deletion fails as `failure` tells.
  std::vector<Supposition> Find(NodeId copy, const Counterexample& failure);

  // Whether the last search left something untried or undecided.
  bool met_limit() const { return met_limit_; }

 private:
  std::optional<Supposition> Search(NodeId copy, const Counterexample& failure);
  std::vector<Supposition> Extensions(NodeId copy, const Supposition& so_far,
                                      const Counterexample& failure) const;
  std::vector<ControlEdge> AllReadersBefore(NodeId copy, NodeId writer) const;
  std::vector<ControlEdge> WantedOrders(NodeId copy, const Counterexample& failure) const;
  void DropNeedlessEdges(NodeId copy, Supposition& remedy);
  std::optional<Supposition> PairInPlaceOfDonation(NodeId copy, Supposition remedy);
  void FindOutputsOfCopies();
  bool Frees(NodeId copy, const Supposition& supposition);

  const NameIndex& names_;
  const Graph& graph_;
  ProofSession& session_;
  Ordering ordering_;
  bool met_limit_ = false;
  std::set<std::uint32_t> paired_inputs_;
  std::unordered_map<NodeId, std::uint32_t>
      output_of_;  // An unpaired one that is the copy's buffer on every path.
};

}  // namespace copyproof::cli
