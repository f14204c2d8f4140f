// Changes to a graph or its options that let a copy go. The search guesses; the prover has the last word.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "explain/assumptions.h"
#include "explain/name_index.h"
#include "explain/ordering.h"
#include "verifier/prover.h"

namespace copyproof::cli {

struct Remedies {
  // A change that rules out the first failure, and the one that it lays bare.
  struct DeadEnd {
    Supposition tried;
    Counterexample failure;
  };

  std::vector<Supposition> proved;  // Alternatives.
  Assumptions assumes;              // Of their proofs, or of `doubted`.
  // The rest is set only if there are none.
  std::optional<Supposition> doubted;  // It would do, but for an assumption that a strict prover refuses.
  std::optional<DeadEnd> dead_end;
  bool gave_up = false;  // Something was left untried or undecided.
};

class RemedySearch {
 public:
  RemedySearch(const NameIndex& names, ProofSession& session);

  // For a copy whose deletion fails as `failure` tells.
  Remedies Find(NodeId copy, const Counterexample& failure);

 private:
  Remedies Search(NodeId copy, const Counterexample& failure);
  std::vector<Supposition> Extensions(NodeId copy, const Supposition& so_far,
                                      const Counterexample& failure) const;
  std::vector<ControlEdge> AllReadersBefore(NodeId copy, NodeId writer) const;
  std::vector<ControlEdge> WantedOrders(NodeId copy, const Counterexample& failure) const;
  void DropNeedlessEdges(NodeId copy, Supposition& remedy);
  std::optional<Supposition> PairInPlaceOfDonation(NodeId copy, Supposition remedy);
  void FindOutputsOfCopies();
  std::uint32_t InputToDonate(const Counterexample& failure) const;
  bool Frees(NodeId copy, const Supposition& supposition);

  const NameIndex& names_;
  const Graph& graph_;
  ProofSession& session_;
  Ordering ordering_;

  std::unordered_map<NodeId, std::uint32_t>
      output_of_;  // An unpaired one that is the copy's buffer on every path.
};

}  // namespace copyproof::cli
