// What the pass decided about one copy, and why. docs/rules.md lists the rules by id.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace copyproof {

enum class Fate : std::uint8_t {
  kDeleted,
  kKept,      // A rule keeps it.
  kRejected,  // The rules would delete it, and the judge said no.
};

std::string_view ToString(Fate fate);  // "deleted", "kept" or "rejected".

struct Decision {
  // A longer path loses its middle, so that the decisions on a chain of n copies take O(n) space.
  static constexpr std::size_t kLongestPath = 16;

  NodeId copy = kNone;
  Fate fate = Fate::kKept;
  std::string_view rule;  // A stable id, such as "single-consumer". It views a string literal.
  std::string reason;     // One clause in the user's node names, in lower case and with no full stop.
  // The results traced from the copy's operand up to its source, which comes last. Some may be gone since.
  std::vector<Port> path;
  // New order that the deletion needs, beyond the edges that stand in for the copy's own.
  std::vector<ControlEdge> added_edges;
};

}  // namespace copyproof
