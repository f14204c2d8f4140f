// Tier 1's whole input: what one copy's two buffers are exposed to. It names no node, so equal slices from
// different layers of a model share one answer.
#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace copyproof::prover {

struct Slice {
  struct Touch {
    bool destination = false;  // Else the source.
    std::vector<std::pair<std::uint32_t, std::uint32_t>>
        guard;                            // Each If or Case, and the branch it must take.
    std::vector<std::uint32_t> precedes;  // The `writes` that always come later.
    auto operator<=>(const Touch&) const = default;
  };

  std::vector<Touch> writes;
  std::set<Touch> reads;  // Final contents count as a read that precedes nothing.
  // For each successor of the copy, the `writes` that always come earlier.
  std::set<std::vector<std::uint32_t>> successors;
  auto operator<=>(const Slice&) const = default;
};

}  // namespace copyproof::prover
