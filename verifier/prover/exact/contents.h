// What each read sees, under a schedule.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "verifier/prover/exact/schedule.h"
#include "verifier/prover/exact/unrolling.h"

namespace copyproof::prover {

// The symbol of a write or of an initial state, or a term that chooses among them.
using Value = std::variant<Symbol, Expr>;

Formula Differ(const Value& a, const Value& b);
Symbol Evaluate(const Value& value, const z3::model& model);

// Stands in for one write of a copy, which then passes nothing on from its read.
struct StandIn {
  Symbol contents;
  Formula moves;    // It writes.
  Formula renames;  // If it does not, it writes all the same, but loses against the step's other writes.
};
using StandIns = std::function<std::optional<StandIn>(std::size_t step, std::size_t write)>;

class Contents {
 public:
  // Asserts the definitions of any variables that it needs. They can always be met.
  // Once `budget` is used up the values mean nothing, so every query about them must draw on that budget.
  Contents(const Unrolling& unrolling, RunsBefore order, Vocabulary& vocabulary, Solver& solver,
           Budget& budget, const StandIns& stand_ins = nullptr);

  const Value& Seen(std::size_t step, std::size_t read) const { return seen_[step][read]; }
  // What the buffer holds as a step begins, wherever that step runs.
  Value Read(const Buffer& buffer, std::size_t reader);
  Value Final(const Buffer& buffer) { return Read(buffer, unrolling_.steps.size()); }

 private:
  struct Write {
    std::size_t step;
    std::size_t index;
    Formula happens;
    std::optional<Symbol> contents;  // Unset: what the step's read of the same index saw.
  };

  void AddWrites(std::size_t step, const StandIns& stand_ins);
  Formula Before(std::size_t a, std::size_t b);
  Value Written(const Write& write);

  const Unrolling& unrolling_;
  RunsBefore order_;
  Vocabulary& vocabulary_;
  Budget& budget_;
  std::map<std::pair<std::size_t, std::size_t>, Formula> racing_;  // What `order_` has answered.
  std::vector<Write> writes_;
  std::map<Symbol, std::vector<std::size_t>> writes_to_;
  std::vector<std::vector<Value>> seen_;
  std::map<std::pair<std::size_t, std::size_t>, Expr> forward_references_;
};

// All that the `read`, `output` and `state` obligations compare, in an order that is the same for both
// graphs.
struct Observation {
  Formula guard;
  Value value;
};
std::vector<Observation> Observe(const Unrolling& unrolling, Contents& contents,
                                 const Vocabulary& vocabulary);
Formula Differ(const std::vector<Observation>& a, const std::vector<Observation>& b);

}  // namespace copyproof::prover
