#include "verifier/interpreter/dag.h"

#include <algorithm>
#include <utility>

namespace copyproof::interpreter {

void AncestorSearch::DropAncestors(std::uint32_t vertex, std::vector<std::uint32_t>& candidates) {
  if (candidates.empty()) return;
  ++round_;
  std::size_t missing = 0;
  for (const std::uint32_t candidate : candidates) {
    if (std::exchange(wanted_[candidate], round_) != round_) ++missing;
  }
  const std::uint32_t lowest = std::ranges::min(candidates);
  queue_.assign(1, vertex);
  for (std::size_t next = 0; next < queue_.size() && missing > 0; ++next) {
    for (const std::uint32_t from : dag_[queue_[next]]) {
      if (from < lowest || std::exchange(visited_[from], round_) == round_) continue;
      if (wanted_[from] == round_) --missing;
      queue_.push_back(from);
    }
  }
  std::erase_if(candidates, [&](std::uint32_t candidate) { return visited_[candidate] == round_; });
}

}  // namespace copyproof::interpreter
