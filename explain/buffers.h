#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "reference/analysis/symbol_table.h"

namespace copyproof::explain {

// The pass's symbols: results that can be one buffer on some path. They pick colours and candidates; no
// verdict rests on them.
class Buffers {
 public:
  explicit Buffers(const Graph& graph) : graph_(graph), symbols_(graph) {}

  const BufferFlow& flow() const { return symbols_.flow(); }

  // kNone for the source of an unconnected operand.
  Symbol Of(Port port) const { return port.connected() ? symbols_.SymbolOf(port) : kNone; }

  // A copy's sources and destinations, in that order, each once.
  std::vector<Symbol> At(NodeId copy) const {
    std::vector<Symbol> buffers;
    for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
      const Port source = graph_.source({copy, graph_.copied_operand({copy, k})});
      for (const Symbol buffer : {Of(source), Of({copy, k})}) {
        if (buffer != kNone && std::ranges::count(buffers, buffer) == 0) buffers.push_back(buffer);
      }
    }
    return buffers;
  }

 private:
  const Graph& graph_;
  SymbolTable symbols_;
};

}  // namespace copyproof::explain
