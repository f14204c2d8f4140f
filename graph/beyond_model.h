// The parts of a graph that the memory model only approximates (docs/memory-model.md).
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

// Marks ports and nodes; it follows no aliases. A verdict on a copy rests on an approximation if the copy is
// marked, or if its source or its destination can be the buffer at a marked port.
class BeyondModel {
 public:
  // The marks stay true while copies that touch none of them are deleted.
  explicit BeyondModel(const Graph& graph);

  bool empty() const { return causes_.empty(); }
  const std::string& first_cause() const { return causes_.front(); }  // Unless it is empty.
  // Why the node is marked, with all its operands and results, as a clause that names what is at fault; or
  // null.
  const std::string* OfNode(NodeId id) const { return Cause(nodes_[id]); }
  // The same for one operand: marked with its node, as one that may be written, or as an output in a pair
  // that overlaps another.
  const std::string* OfUse(Use use) const;

  // Order through a Merge depends on which of its inputs is live. These tell which side of one a node is on.
  const std::string* MergeBefore(NodeId id) const {
    return merge_before_.empty() ? nullptr : Cause(merge_before_[id]);
  }
  bool HasMergeAfter(NodeId id) const { return !leads_to_control_.empty() && leads_to_control_[id]; }
  // Why a new edge would change where or how often its target runs, or null.
  const std::string* Spread(const Graph& graph, ControlEdge edge) const;

 private:
  const std::string* Cause(std::uint32_t index) const { return index == kNone ? nullptr : &causes_[index]; }
  std::uint32_t AddCause(std::string cause);
  void MarkDataflowControl(const Graph& graph);
  void MarkDoubtfulOperands(const Graph& graph, NodeId id);
  void MarkStrayStores(const Graph& graph);
  void MarkOverlappingPairs(const Graph& graph);
  void MarkUnplaceablePairs(const Graph& graph);
  void MarkInputs(const Graph& graph, const std::map<std::uint32_t, std::uint32_t>& cause_of_input);

  std::vector<std::string> causes_;
  std::vector<std::uint32_t> nodes_;
  std::map<Use, std::uint32_t> uses_;
  // These are empty without Switch/Merge-style control flow.
  std::vector<std::uint32_t> merge_before_;
  std::vector<bool> leads_to_control_;
  std::vector<bool> governs_;
  NodeId root_return_;
};

}  // namespace copyproof
