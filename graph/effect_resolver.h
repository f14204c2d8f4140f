// The first half of `Graph::Finish`: what each node does to memory, from its markers and the operator table.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace copyproof {

class EffectResolver {
 public:
  explicit EffectResolver(Graph& graph) : graph_(graph) {}

  // Returns why the table's entry does not fit the node, if it does not.
  std::optional<std::string> Resolve(NodeId id);
  // These need every node to be resolved.
  void ResolveLastingBuffers();
  void CompareTypes();  // Of elementwise operators and write-backs.

 private:
  std::optional<std::string> ApplyInPlace(NodeId id, const OperatorEffect& effect);
  std::optional<std::string> ApplyWrittenPorts(NodeId id, const OperatorEffect& effect);
  void Write(Use use, std::uint32_t result);
  void DoubtNameless(NodeId id, bool all);
  bool IsResult(Use use) const;

  Graph& graph_;
};

}  // namespace copyproof
