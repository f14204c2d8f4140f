// Two whole graphs that can be judged against each other.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/matching.h"

namespace copyproof {

// Each has what the other knows. An Assign whose tensors only one of them knows to differ is an operator in
// both, and a tensor near a part has the size that either gives it.
class Comparable {
 public:
  // Fails as `Match` does. So it does if an operand changes its type by a view or a write-back, if a result
  // is moved to a place that cannot hold it, or if a view with `at ?` has other offsets.
  static Expected<Comparable> Make(const Graph& before, const Graph& after);

  const Graph& before() const { return *before_; }
  const Graph& after() const { return *after_; }
  Matching matching;
  // An operand that is another tensor in the second graph, of another type. If set, nothing can be proved.
  std::string retyping;

 private:
  class TypeComparer;

  Expected<void> ShareKnowledge();

  const Graph* before_ = nullptr;
  const Graph* after_ = nullptr;
  std::vector<std::shared_ptr<const Graph>> amended_;
};

}  // namespace copyproof
