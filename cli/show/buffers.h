#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace copyproof::cli {

// Groups the results that can be one buffer on some path. It picks colours and candidates; no verdict rests
// on it.
class Buffers {
 public:
  explicit Buffers(const Graph& graph);

  // Below `Graph::port_limit`; kNone for the source of an unconnected operand.
  std::uint32_t Of(Port port) const { return port.connected() ? group_[graph_.port_number(port)] : kNone; }
  // A copy's sources and destinations, in that order, each once.
  std::vector<std::uint32_t> At(NodeId copy) const;

 private:
  std::uint32_t Root(std::uint32_t port);
  void Join(Port a, Port b);
  void JoinWithinNode(NodeId id);
  void JoinByName();
  void JoinInputs();

  const Graph& graph_;
  std::vector<std::uint32_t> group_;
};

}  // namespace copyproof::cli
