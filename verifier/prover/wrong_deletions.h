// Finds the deletions between two graphs that are wrong by themselves, each with a story of its own.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "verifier/prover/end_to_end.h"
#include "verifier/prover/session.h"

namespace copyproof::prover {

class WrongDeletions {
 public:
  // `ordered` is the first graph with the second's new control edges.
  WrongDeletions(Workspace& workspace, Graph ordered, const Graph& after, const Matching& matching,
                 EndToEnd& ends);

  // For a missing copy whose step, after the deletions before it, was not proved. Returns false if the second
  // graph is seen to make up for it.
  bool Consider(NodeId copy, const Verdict& step);

  // One that the second graph is seen to fail around, if any: a wrong deletion, or else one that only fails
  // together with others.
  const std::optional<Counterexample>& confirmed() const { return confirmed_; }
  bool confirmed_alone() const { return confirmed_alone_; }
  // `confirmed` comes first, if it is among them.
  std::vector<WrongDeletion> Take() && { return std::move(wrong_); }

 private:
  const Graph amended_;  // It has the second graph's new copies too.
  Session session_;
  EndToEnd& ends_;
  const std::set<Obligation>& waived_;
  std::vector<WrongDeletion> wrong_;
  std::optional<Counterexample> confirmed_;
  bool confirmed_alone_ = false;
  int large_cones_ = 0;
};

}  // namespace copyproof::prover
