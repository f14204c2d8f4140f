// The control edges that would free one copy.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "reference/maximal/access.h"

namespace copyproof::maximal {

class EdgePlan {
 public:
  EdgePlan(Analysis& analysis, NodeId copy) : graph_(analysis.graph), order_(analysis.order), copy_(copy) {}

  // Plans an edge that makes `read` run before `write`, unless a planned one does. False if no edge can, or
  // if it might close a cycle, alone or with the others.
  bool OrderBefore(const Access& read, const Access& write);

  std::vector<ControlEdge> edges() const;

 private:
  bool MayCloseCycle(ControlEdge edge);

  const Graph& graph_;
  Order& order_;
  NodeId copy_;
  std::map<NodeId, std::vector<NodeId>> writers_by_reader_;
  std::set<NodeId> writers_;
};

}  // namespace copyproof::maximal
