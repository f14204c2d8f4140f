// A graph as plain lists. Unlike `Graph`, it lets ports come and go and nodes change bodies, and may be
// invalid: callers edit freely, and `Build` says whether the result means anything.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

struct Draft {
  struct Item {
    Node node;
    BodyId body = kRoot;
    std::vector<Port> sources;  // One for each operand.
    std::vector<NodeId> after;  // Control predecessors. Removed ones are ignored.
    std::vector<BodyId> bodies;
    bool removed = false;
    std::vector<Port> forward;  // Once removed: where the consumers of each result go.
  };
  struct Scope {
    Body body;
    std::vector<NodeId> items;  // In file order. One whose `body` has changed since is ignored.
  };

  Draft() = default;
  explicit Draft(const Graph& graph);  // Nodes and bodies keep their ids.

  // Gives the node a fresh name that starts with `prefix`.
  NodeId Add(BodyId body, std::string_view prefix, std::string type, std::vector<Port> sources,
             std::uint32_t results = 1);
  NodeId AddData(BodyId body, std::uint32_t index);
  NodeId AddReturn(BodyId body, std::vector<Port> sources);  // Operand k becomes the wrapper's result k.
  BodyId AddBody(NodeId wrapper);
  std::string FreshName(std::string_view prefix);
  std::string PlainReturnName(BodyId body) const;  // The one that the notation leaves unsaid.

  void SetSources(NodeId id, std::vector<Port> sources);
  void Remove(NodeId id, std::vector<Port> forward = {});
  void MoveTo(NodeId id, BodyId body);
  // Shifts the later operands down, in the node's own aliases too.
  void EraseOperand(Use use);
  // The same for a result, in its consumers. Those of the erased one are left dangling.
  void EraseResult(Port port);

  // Empty if an operand dangles, or if `Graph::Finish` refuses. Drops the pairs and donations that name a
  // missing input or output. Ids are new, and follow the nesting: each body comes right after its wrapper.
  std::optional<Graph> Build() const;

  std::vector<Item> items;
  std::vector<Scope> scopes{1};
  Options options;  // `reuse` overrides two of them.
  Reuse reuse;
  std::shared_ptr<const OperatorTable> operators;
  std::uint64_t next_number = 0;  // Above any that a name ends in.
};

// The same graph with every body in topological order.
Graph Sorted(const Graph& graph);

}  // namespace copyproof
