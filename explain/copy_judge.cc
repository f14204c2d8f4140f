#include "explain/copy_judge.h"

#include <algorithm>

namespace copyproof::explain {

void CopyJudge::Judge(ExplainedCopy& entry) {
  entry.verdict = session_.Judge(PlanDeletion(graph_, entry.copy));
  entry.effects = survey_.effects().Behind(entry.copy, entry.verdict);
  if (graph_.node(entry.copy).pinned) {
    entry.status = Status::kProtected;
  } else if (graph_.converts(entry.copy)) {
    entry.status = Status::kNeeded;
  } else if (const std::optional<LayoutConflict> conflict = survey_.NewConflict(entry.copy)) {
    entry.put_back = Describe(graph_, *conflict);
    entry.status = Status::kNeeded;
  } else if (entry.verdict.counterexample) {
    if (!remedies_) remedies_.emplace(survey_.names(), survey_.buffers().flow(), prover_, session_, judges_);
    entry.remedies =
        remedies_->Find(entry.copy, *entry.verdict.counterexample, RemovableAtSource(entry.copy));
    entry.status = entry.remedies.any() ? Status::kRemediable : Status::kNeeded;
  } else {
    entry.status = entry.verdict.outcome == Outcome::kProved ? Status::kRemovable : Status::kUnknown;
  }
  removable_[entry.copy] = entry.status == Status::kRemovable;
  entry.assumes = entry.remedies.assumes;
  entry.assumes.insert(entry.verdict.assumes.begin(), entry.verdict.assumes.end());
}

bool CopyJudge::IsRemovable(NodeId copy) {
  const auto [known, added] = removable_.try_emplace(copy);
  if (added) {
    known->second =
        !survey_.NewConflict(copy) && session_.Judge(PlanDeletion(graph_, copy)).outcome == Outcome::kProved;
  }
  return known->second;
}

// A write-back does nothing once the copy that parted its source from its destination is gone:
//   m = TensorMove(x); s = Scatter(inout m); a = Assign(inout x, s)
std::vector<NodeId> CopyJudge::RemovableAtSource(NodeId copy) {
  if (graph_.role(copy) != Role::kWriteBack) return {};
  const auto crowd = survey_.crowds().find(survey_.buffers().Of(graph_.source({copy, 1})));
  if (crowd == survey_.crowds().end()) return {};
  std::vector<NodeId> others(
      crowd->second.begin(),
      crowd->second.begin() + std::min<std::ptrdiff_t>(std::ssize(crowd->second), kSmallCrowd));
  std::erase_if(others, [&](NodeId other) { return other == copy || !IsRemovable(other); });
  return others;
}

}  // namespace copyproof::explain
