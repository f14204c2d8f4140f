// Views of a part of a tensor.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

// No tensor near a part has more elements, so the sum or the difference of two places always fits.
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 60;

struct Axis {
  std::int64_t count = 0;
  std::int64_t stride = 0;
  auto operator<=>(const Axis&) const = default;
};

// A part of which all is known but, with `at ?`, the offset.
struct Window {
  std::vector<Axis> axes;  // The outermost first.
  std::int64_t lowest_offset = 0;
  std::int64_t highest_offset = 0;
  bool operator==(const Window&) const = default;
};

// For a view with `at`. Empty if it is only known to be some part of its operand.
std::optional<Window> WindowOf(const Graph& graph, NodeId view);

}  // namespace copyproof
