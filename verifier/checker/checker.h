// A second look at a proof. It uses no solver, shares no code with the other judges, and takes near linear
// time. The argument is at the top of checker.cc.
#pragma once

#include <cstdint>
#include <string>

#include "graph/matching.h"

namespace copyproof::checker {

// Why the checker abstained. None of these says that the second graph is wrong.
enum class Reason : std::uint8_t {
  kGuardedCopy,  // A pinned or converting copy may be gone, gone round, unmarked or new.
  kOrder,
  kSharing,  // An output or a written port may newly share a buffer.
  kRace,
  kContents,  // A read, an output or the final state may differ.
  kBeyondModel,
  kWorkLimit,
};

struct Outcome {
  bool accepted = false;
  Reason reason = Reason::kContents;  // These two are for an abstention.
  std::string clause;                 // Such as "'w' and 'r' may race".
};

// Accepts only if `after` refines `before` (docs/proofs.md). `matching` is what `Match` gave for them.
Outcome Check(const Graph& before, const Graph& after, const Matching& matching);

}  // namespace copyproof::checker
