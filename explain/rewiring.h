// Tells an operand that was given another producer from one whose buffer was overwritten.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "explain/name_index.h"
#include "graph/matching.h"
#include "verifier/verdict.h"

namespace copyproof::explain {

// Copies aside, `operand` of `node` came from one result, and now comes from another.
struct Rewiring {
  struct Producer {
    std::string node;  // Empty if the operand is unconnected.
    std::uint32_t result = 0;
  };
  std::string node;
  std::uint32_t operand = 0;
  Producer was;
  Producer is;
};

// The nearest one on the way by which the wrong contents reach a reader or an output, if there is one.
std::optional<Rewiring> FindRewiring(const Counterexample& failure, const NameIndex& before,
                                     const Graph& after, const Matching& matching);

}  // namespace copyproof::explain
