// The pass that deletes needless TensorMoves. docs/rules.md describes its rule sets.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/deletion.h"
#include "graph/graph.h"
#include "reference/decision.h"

namespace copyproof {

enum class RuleSet : std::uint8_t { kBasic, kGe, kMaximal };

std::string_view ToString(RuleSet rules);  // "basic", "ge" or "maximal".
std::optional<RuleSet> ParseRuleSet(std::string_view name);

// Asked just before each edit, with the graph still as it was. On true the pass applies exactly this
// deletion. On false the copy stays, is reported as rejected, and is not offered again.
using Judge = std::function<bool(const Deletion&)>;

struct PassSettings {
  RuleSet rules = RuleSet::kBasic;
  bool add_edges = false;  // Lets `maximal` order a reader before a writer. The other rule sets ignore it.
  Judge judge;             // Empty: every deletion is made.
  bool all_copies =
      false;  // Has `maximal` consider write-backs and the other copies too, not only TensorMoves.
};

class Rules;
class SymbolTable;

class TensorMoveDeletePass {
 public:
  // The graph must be finished and outlive the pass. From `Init` on, only the pass may edit it.
  explicit TensorMoveDeletePass(Graph& graph, PassSettings settings = {});
  TensorMoveDeletePass(const TensorMoveDeletePass&) = delete;
  TensorMoveDeletePass& operator=(const TensorMoveDeletePass&) = delete;
  ~TensorMoveDeletePass();

  // Builds the symbol table and the rule set's other analyses, which then follow each deletion.
  void Init();

  // Decides one node, and deletes it if the rules and the judge agree. Calls `Init` if nobody has. Empty
  // unless the node is still in the graph, and is a TensorMove or, with `all_copies`, any copy.
  std::optional<Decision> Run(NodeId node);

  // Runs the whole graph in the rule set's own order. Gives each such copy's last decision: first the
  // deleted ones, in the order in which they went, then the others by id.
  std::vector<Decision> RunAll();

  // Declared in reference/analysis/symbol_table.h. Calls `Init` if nobody has.
  const SymbolTable& symbols();

 private:
  void Delete(const Deletion& deletion);

  Graph& graph_;
  PassSettings settings_;
  std::unique_ptr<SymbolTable> symbols_;
  std::unique_ptr<Rules> rules_;
  std::vector<bool> rejected_;
};

// Tells what a rule set would decide, and edits nothing. The graph must outlive it and stay as it is.
class DecisionPreview {
 public:
  DecisionPreview(const Graph& graph, RuleSet rules, bool add_edges = false);
  DecisionPreview(const DecisionPreview&) = delete;
  DecisionPreview& operator=(const DecisionPreview&) = delete;
  ~DecisionPreview();

  // The decision on `copy`, one of `Copies(graph)`, if it were the first that the pass looks at. Only
  // `maximal` looks at those that are no TensorMove.
  Decision Decide(NodeId copy) const;

 private:
  const Graph& graph_;
  std::unique_ptr<SymbolTable> symbols_;
  std::unique_ptr<Rules> rules_;
  bool any_copy_;
};

}  // namespace copyproof
