// Looks for two accesses that conflict once a copy is gone, among as few pairs as it can.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference/maximal/access.h"
#include "reference/maximal/conflict.h"
#include "reference/maximal/frontier.h"
#include "reference/maximal/merger.h"

namespace copyproof::maximal {

class ConflictSearch {
 public:
  ConflictSearch(Analysis& analysis, Frontiers& frontiers);

  // The first conflict found that `edges`, if set, cannot order away.
  std::optional<Conflict> Find(Merger& merger, EdgePlan* edges);

  // Deleting a write-back moves no tensor, and only loses its write. These say whether that can be noticed.
  bool ChangesNothing(Merger& write_back);
  bool IsSeen(NodeId write_back);

  // An output that is in a pair and can be the copy's destination, or kNone.
  std::uint32_t PairedOutputOf(NodeId copy);

  // Why the model only approximates the contents of the copy's buffers, or null.
  const std::string* Approximation(NodeId copy) const;

 private:
  class SourceAgainstDestination;

  Analysis& analysis_;
  Frontiers& frontiers_;
  Exemptions exemptions_;
  AccessWalker walker_;
  std::vector<const std::string*> approximations_;
};

}  // namespace copyproof::maximal
