// Two whole graphs that can be judged against each other.
#pragma once

#include <memory>
#include <vector>

#include "graph/matching.h"

namespace copyproof {

// Each has what the other knows. An Assign whose tensors only one of them knows to differ is an operator in
// both, and a tensor near a part has the size that either gives it.
class Comparable {
 public:
  // Fails as `Match` does. So it does if an operand is known to change its type on the way, a result to be
  // moved to a place that cannot hold it, or a view with `at ?` to have other offsets.
  static Expected<Comparable> Make(const Graph& before, const Graph& after);

  const Graph& before() const { return *before_; }
  const Graph& after() const { return *after_; }
  Matching matching;

 private:
  Expected<void> ShareKnowledge();

  const Graph* before_ = nullptr;
  const Graph* after_ = nullptr;
  std::vector<std::shared_ptr<const Graph>> amended_;
};

}  // namespace copyproof
