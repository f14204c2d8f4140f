// How much a copy moves, and how much several do.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "graph/graph.h"

namespace copyproof::cli {

// By its result's type, or else its operand's; empty if neither has a known shape. Ask before deleting it.
inline std::optional<std::uint64_t> CopyBytes(const Graph& graph, NodeId copy) {
  if (graph.result_count(copy) == 0) return 0;
  if (const auto bytes = graph.node(copy).results[0].type.Bytes()) return bytes;
  const Port source = graph.source({copy, 0});
  return source.connected() ? graph.node(source.node).results[source.index].type.Bytes() : std::nullopt;
}

struct Tally {
  std::uint64_t copies = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unsized = 0;  // Copies that `bytes` leaves out.

  void Add(std::optional<std::uint64_t> size) {
    ++copies;
    unsized += size ? 0 : 1;
    bytes += std::min(size.value_or(0), std::numeric_limits<std::uint64_t>::max() - bytes);
  }
};

}  // namespace copyproof::cli
