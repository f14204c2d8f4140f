// Puts the questions about single copies, and pairs of them, to one prover.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "explain/explanation.h"
#include "explain/remedies.h"
#include "explain/survey.h"

namespace copyproof::explain {

class CopyJudge {
 public:
  // It is one of so many `judges` of the graph, which share some limits.
  CopyJudge(const Survey& survey, Prover& prover, std::size_t judges)
      : survey_(survey), prover_(prover), judges_(judges) {}

  // Fills in all but the entry's size, decisions and exclusions.
  void Judge(ExplainedCopy& entry);
  bool IsRemovable(NodeId copy);
  bool Exclude(NodeId a, NodeId b) { return session_.JudgeAfter(a, b).outcome == Outcome::kRefuted; }
  std::optional<Race> FindRace() { return session_.FindRace(); }

 private:
  std::vector<NodeId> RemovableAtSource(NodeId copy);

  const Survey& survey_;
  Prover& prover_;
  const std::size_t judges_;
  const Graph& graph_ = survey_.graph();
  ProofSession session_{prover_, graph_};
  std::optional<RemedySearch> remedies_;  // Made for the first copy that needs one.
  std::unordered_map<NodeId, bool> removable_;
};

}  // namespace copyproof::explain
