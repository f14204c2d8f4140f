// Total orders of an unrolling's steps, as formulas.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "verifier/prover/exact/unrolling.h"

namespace copyproof::prover {

// Whether one step runs before another. A step that the path does not run still has a place, which constrains
// nothing: every chain of edges through it is matched by one through its barrier.
using RunsBefore = std::function<Formula(std::size_t, std::size_t)>;

// Any schedule that the edges allow: an integer position for each step, with ties going to the lower step.
class FreeSchedule {
 public:
  FreeSchedule(const Unrolling& unrolling, Variables& variables, Solver& solver);

  Formula Before(std::size_t a, std::size_t b) const;
  RunsBefore order() const {
    return [this](std::size_t a, std::size_t b) { return Before(a, b); };
  }
  const z3::expr& position(std::size_t step) const { return positions_[step]; }
  std::vector<std::size_t> Sorted(const z3::model& model) const;

 private:
  const Unrolling& unrolling_;
  std::vector<z3::expr> positions_;
};

// A schedule of the first graph as a function of the second's: each step is tied to steps of the second
// graph. It is a total order whatever the anchors are, but need not be one that the first graph's edges
// allow.
struct Anchoring {
  enum class Beside : std::uint8_t {
    kJustBeforeTheFirst,  // With no anchor, last.
    kJustAfterTheLast,    // With no anchor, first.
  } beside = Beside::kJustBeforeTheFirst;
  std::vector<std::vector<std::size_t>> anchors;
  std::vector<std::size_t> tie_breaks;

  // Where the steps go that only the first graph has.
  enum class Drift : std::uint8_t {
    kLate,
    kEarly,
    kLateWithCopies,  // And so do the copies outside loops that follow one of them.
  };
  // Every other step runs in the second graph's order.
  static Anchoring InLockStep(const Unrolling& before, const Unrolling& after, Drift drift);

  RunsBefore Following(const FreeSchedule& schedule) const;
};

// Whether `order` goes against an edge of the unrolling.
Formula BreaksAnEdge(const Unrolling& unrolling, const RunsBefore& order);

}  // namespace copyproof::prover
