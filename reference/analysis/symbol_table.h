// Which ports can hold one buffer. As in GE, a symbol is a set of ports that share an address; the results
// of all branches of an If share one, and so do a paired input and its output.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/beyond_model.h"
#include "graph/graph.h"
#include "reference/analysis/flow.h"

namespace copyproof {

// A number below `Graph::port_limit`. A deletion may renumber the symbols that it touches.
using Symbol = std::uint32_t;

class SymbolTable {
 public:
  // The graph must outlive the table, and change only by deletions that the table follows.
  explicit SymbolTable(const Graph& graph);

  // An operand has the symbol of its source.
  Symbol SymbolOf(Port port) const { return symbols_[graph_.port_number(port)]; }
  std::vector<Port> PortsOf(Symbol symbol) const;  // Sorted.

  // Why the memory model only approximates what happens to the buffer at `port`, or null.
  const std::string* Approximation(Port port) const { return classes_[SymbolOf(port)].approximation; }
  // The same for a copy's sources and destinations.
  const std::string* Approximation(NodeId copy) const;
  bool has_approximations() const { return !beyond_.empty(); }
  // Whether `port` can be the buffer of an unconnected operand.
  bool MayBeUnconnected(Port port) const { return classes_[SymbolOf(port)].unconnected; }

  const BufferFlow& flow() const { return flow_; }

  // Call it once `copy`, whose operands were `sources`, is gone.
  void FollowDeletion(NodeId copy, const std::vector<Port>& sources);

  // Whether both tables, of one graph, part its ports in the same way.
  bool operator==(const SymbolTable& other) const;

 private:
  struct Class {
    std::uint32_t size = 1;
    bool unconnected = false;
    const std::string* approximation = nullptr;
  };

  void Isolate(Port port);
  void JoinNeighbours(Port port);
  void Join(Port a, Port b);
  void Rederive(Symbol symbol);

  const Graph& graph_;
  BufferFlow flow_;
  BeyondModel beyond_;
  std::vector<Symbol> symbols_;  // By port. A symbol is the number of one of its ports.
  std::vector<Port> next_;       // By port. The ports of a symbol form a ring, removed ones too.
  std::vector<Class> classes_;   // By symbol.
};

}  // namespace copyproof
