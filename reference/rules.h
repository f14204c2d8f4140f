// What a rule set implements. The pass does the editing, asks the judge, and keeps protected copies.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graph/deletion.h"
#include "graph/graph.h"
#include "reference/decision.h"

namespace copyproof {

// A rule's objection to a deletion.
struct Objection {
  std::string_view rule;
  std::string reason;
};

class Rules {
 public:
  // Decides a node and, if it may, deletes it. Says whether it went. Any node may be offered, any number of
  // times: all but the TensorMoves that are still there are passed over.
  using Offer = std::function<bool(NodeId)>;

  virtual ~Rules() = default;

  // kDeleted or kKept, for an unprotected TensorMove of the graph as it is now. It may fill caches, but
  // changes no later answer.
  virtual Decision Decide(NodeId copy) = 0;

  // The edit for a decision of kDeleted that was just made. By default `PlanDeletion`, and the added edges.
  virtual Deletion Plan(const Graph& graph, const Decision& decision);

  // Called on either side of each `Apply`, so that the rule set's tables can follow.
  virtual void BeforeDeletion(const Deletion& /*deletion*/) {}
  virtual void AfterDeletion(const Deletion& /*deletion*/) {}

  // Offers the graph's nodes in the rule set's own order.
  virtual void Traverse(const Offer& offer) = 0;
};

// Each keeps a reference to the graph.
std::unique_ptr<Rules> MakeBasicRules(const Graph& graph);
std::unique_ptr<Rules> MakeGeRules(const Graph& graph);
std::unique_ptr<Rules> MakeMaximalRules(const Graph& graph, bool add_edges);

}  // namespace copyproof
