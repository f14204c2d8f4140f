// What a rule set implements. The pass does the editing, asks the judge, and keeps protected copies.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/deletion.h"
#include "graph/graph.h"
#include "reference/analysis/symbol_table.h"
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
  // times: all but the copies that the pass considers, and that are still there, are passed over.
  using Offer = std::function<bool(NodeId)>;

  virtual ~Rules() = default;

  // kDeleted or kKept, for an unprotected TensorMove, or under `maximal` any copy, of the graph as it is now.
  // It may fill caches, but changes no later answer.
  virtual Decision Decide(NodeId copy) = 0;

  // The edit for a decision of kDeleted that was just made. By default `PlanDeletion`, and the added edges.
  virtual Deletion Plan(const Graph& graph, const Decision& decision);

  // Called on either side of each `Apply`, so that the rule set's tables can follow.
  virtual void BeforeDeletion(const Deletion& /*deletion*/) {}
  virtual void AfterDeletion(const Deletion& /*deletion*/) {}

  // Offers the graph's nodes in the rule set's own order.
  virtual void Traverse(const Offer& offer) = 0;
};

// "'name'" for a node's first result, and "'name:k'" for the others.
std::string Quote(const Graph& graph, Port port);

// Whether `id` is a TensorMove that is still in the graph.
bool IsTensorMove(const Graph& graph, NodeId id);

// In topological order.
std::vector<NodeId> TensorMovesInOrder(const Graph& graph);

// Offers the copies in turn, round after round, until a whole round deletes none.
void OfferUntilNothingChanges(std::vector<NodeId> copies, const Rules::Offer& offer,
                              const std::function<void()>& between_rounds = {});

// What keeps a copy under `basic` and `maximal` alike: it is more than a copy, or the memory model does not
// say enough about it.
std::optional<Objection> ModelObjection(const Graph& graph, const SymbolTable& symbols, NodeId copy);

// Each keeps references to its arguments. The pass makes the symbol table follow each deletion.
std::unique_ptr<Rules> MakeBasicRules(const Graph& graph, const SymbolTable& symbols);
std::unique_ptr<Rules> MakeGeRules(const Graph& graph);
std::unique_ptr<Rules> MakeMaximalRules(const Graph& graph, const SymbolTable& symbols, bool add_edges,
                                        bool all_copies = false);

}  // namespace copyproof
