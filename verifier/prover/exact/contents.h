// What each read sees, under a schedule.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "verifier/prover/exact/elements.h"
#include "verifier/prover/exact/schedule.h"
#include "verifier/prover/exact/unrolling.h"

namespace copyproof::prover {

// A place in a tensor. Empty where neither graph has a part, so that all places fare alike.
using Place = std::optional<Expr>;

// A variable that Z3 may set to any place, if places matter.
Place AnyPlace(Vocabulary& vocabulary);

// The contents of one element.
struct Value {
  std::variant<Symbol, Expr> origin;  // A write or an initial state, or a term that chooses among them.
  Place place;                        // In the tensor that was written.
};

Formula Differ(const Value& a, const Value& b);
Value Evaluate(const Value& value, const z3::model& model);

// Stands in for one write of a copy, which then passes nothing on from its read.
struct StandIn {
  Symbol contents;
  Formula moves;    // It writes.
  Formula renames;  // If it does not, it writes all the same, but loses against the step's other writes.
};
using StandIns = std::function<std::optional<StandIn>(std::size_t step, std::size_t write)>;

// All that the `read`, `output` and `state` obligations compare at one place of each tensor, in an order that
// is the same for both graphs.
struct Observation {
  Formula guard;
  Value value;
};
Formula Differ(const std::vector<Observation>& a, const std::vector<Observation>& b);

// Asserts the definitions of any variables that it needs, in the solver's scope at that time. They can always
// be met. Once `budget` is used up the values mean nothing, so every query about them must draw on that
// budget.
class Contents {
 public:
  Contents(const Unrolling& unrolling, RunsBefore order, Vocabulary& vocabulary, Elements& elements,
           Solver& solver, Budget& budget, const StandIns& stand_ins = nullptr);

  // What the tensor holds at a place as a step begins, wherever that step runs.
  Value Read(const Tensor& tensor, std::size_t reader, const Place& place);
  Value Seen(std::size_t step, std::size_t read, const Place& place);
  // Leaves out the steps that `other` lacks: views and dead operators, whose reads nobody sees.
  std::vector<Observation> Observe(const Unrolling& other, const Place& place);

 private:
  struct Write {
    std::size_t step;
    std::size_t index;
    Formula happens;
    std::optional<Symbol> contents;  // Unset: what the step's read of the same index saw.
  };
  struct Hit {
    const Write* write;
    Formula hits;
    Place place;  // In the written tensor.
  };
  // Copies that the contents go through after the read in question, so that it sees none of their writes.
  using Passed = std::set<std::size_t>;
  struct Known {
    Place place;  // Kept alive, so that no other term gets the id in the key.
    Passed passed;
    Value value;
  };
  using ReadKey = std::tuple<std::size_t, std::size_t, unsigned>;  // A step, its read, and the place's id.
  using Reads = std::multimap<ReadKey, Known>;

  static const Value* Find(const Reads& reads, const ReadKey& key, const Passed& passed);

  void AddWrites(std::size_t step, const StandIns& stand_ins);
  Formula Before(std::size_t a, std::size_t b);
  Hit Land(const Write& write, const Tensor& tensor, const Place& place);
  std::vector<Hit> Hits(const Tensor& tensor, std::size_t reader, const Place& place, const Passed& passed);
  Value LastWritten(const Tensor& tensor, std::size_t reader, const Place& place, const Passed& passed);
  Value SeenBy(std::size_t step, std::size_t read, const Place& place, const Passed& passed);
  Value Written(const Hit& hit, std::size_t reader, const Passed& passed);
  void DefineForwards();

  const Unrolling& unrolling_;
  RunsBefore order_;
  Vocabulary& vocabulary_;
  Elements& elements_;
  Solver& solver_;
  Budget& budget_;
  std::map<std::pair<std::size_t, std::size_t>, Formula> racing_;  // What `order_` has answered.
  std::vector<Write> writes_;
  std::map<Symbol, std::vector<std::size_t>> writes_to_;  // By buffer.
  Reads seen_;
  Reads forwards_;  // A variable for what a copy reads, where that copy has a higher number than its reader.
  std::vector<Reads::const_iterator> undefined_;
};

}  // namespace copyproof::prover
