// Graphs of any size, for measuring: a decoder like a real model's, and shapes that defeat simple algorithms.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace copyproof::benchmarks {

struct Shape {
  std::string_view name;
  int nodes_per_unit;              // A unit is what the shape repeats: a layer, a copy, a branch and so on.
  std::string (*text)(int units);  // In the .graph notation.

  Graph Make(int units) const;
  int UnitsFor(int nodes) const { return (nodes + nodes_per_unit - 1) / nodes_per_unit; }
};

std::span<const Shape> Shapes();
const Shape* FindShape(std::string_view name);

}  // namespace copyproof::benchmarks
