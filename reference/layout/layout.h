// GE's memory-layout conflicts: two ports that share an address, though they ask for different things of it.
// GE answers each by putting a copy in, so a deletion that makes one gains nothing. docs/ge.md lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "reference/layout/demands.h"
#include "reference/layout/symbols.h"

namespace copyproof {

struct LayoutConflict {
  PortDemand first;
  PortDemand second;
};

// A clause such as "'c' is a constant or variable, and 'out' is an output of the graph".
std::string Describe(const Graph& graph, const LayoutConflict& conflict);

// Takes linear time to make. A question takes constant time unless the copy's buffers meet a layout
// attribute, or both a constant and a NetOutput. The graph must outlive it.
class Layout {
 public:
  explicit Layout(const Graph& graph);

  // A conflict that deleting `copy` would make.
  std::optional<LayoutConflict> NewConflict(NodeId copy);

  // GE's own test: any conflict among the ports of both, even an old one, with the copy still in place.
  std::optional<LayoutConflict> AnyConflict(NodeId copy);

  // Follows the deletion of `copy`. Call it once for each, before or after the graph is edited.
  void NoteDeletion(NodeId copy);

 private:
  // The ports of a symbol that ask for something, or would if the copy were in their graph.
  struct Demanding {
    DemandSet demands = 0;
    std::vector<Anchor> anchors;
  };

  bool CanConflict(Anchor source, Anchor destination);
  std::vector<PortDemand> DemandsOn(Anchor member, BodyId own, bool with_plain_ports);
  DemandSet DemandsOfSymbol(Anchor member);
  std::optional<LayoutConflict> Find(NodeId copy, bool only_new);

  const Graph& graph_;
  AddressSymbols symbols_;
  std::unordered_map<std::uint32_t, Demanding> demanding_;  // By symbol.
};

}  // namespace copyproof
