// Z3 behind a small wrapper: Boolean formulas that fold constants, and a solver with a deterministic budget.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <z3++.h>

#include "verifier/prover.h"

namespace copyproof::prover {

// Most conditions in a real graph are constants. Folding them here keeps queries small and spares Z3's API.
class Formula {
 public:
  Formula(bool value) : value_(value) {}  // NOLINT(google-explicit-constructor): a constant is a formula.
  explicit Formula(const z3::expr& term) : term_(term) {}

  bool is_true() const { return !term_ && value_; }
  bool is_false() const { return !term_ && !value_; }
  bool SameAs(const Formula& other) const { return term_ && other.term_ && z3::eq(*term_, *other.term_); }
  z3::expr Term(z3::context& context) const { return term_ ? *term_ : context.bool_val(value_); }
  bool Holds(const z3::model& model) const { return term_ ? model.eval(*term_, true).is_true() : value_; }

  friend Formula operator!(const Formula& a);
  friend Formula operator&(const Formula& a, const Formula& b);
  friend Formula operator|(const Formula& a, const Formula& b);
  friend Formula AnyOf(std::span<const Formula> formulas);

 private:
  std::optional<z3::expr> term_;
  bool value_ = false;
};

Formula AnyOf(std::span<const Formula> formulas);

// What is left of one verdict's budget.
class Budget {
 public:
  explicit Budget(std::uint64_t units) : left_(units) {}
  // Returns whether the units were there.
  bool Spend(std::uint64_t units);
  std::uint64_t left() const { return left_; }

 private:
  std::uint64_t left_;
};

enum class Answer : std::uint8_t { kUnsat, kSat, kOutOfBudget };

class Solver {
 public:
  Solver(z3::context& context, const ProverSettings& settings, ProverStatistics& statistics);

  // Assertions last as long as the scope that they were made in.
  class Scope {
   public:
    explicit Scope(Solver& solver) : solver_(solver) { solver_.solver_.push(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    // The C call, because the C++ one may throw.
    ~Scope() { Z3_solver_pop(solver_.context(), solver_.solver_, 1); }

   private:
    Solver& solver_;
  };

  z3::context& context() { return solver_.ctx(); }
  void Assert(const Formula& formula);
  Answer Check(Budget& budget, const std::vector<z3::expr>& assumptions = {});
  z3::model model() const { return solver_.get_model(); }
  z3::expr_vector core() const { return solver_.unsat_core(); }

 private:
  std::uint32_t UnitsUsed() const;
  void Report(const z3::expr_vector& assumptions, z3::check_result result);

  z3::solver solver_;
  const ProverSettings& settings_;
  ProverStatistics& statistics_;
};

// Hands out variables. Every query numbers its own from zero, so Z3's tables do not grow over a long run.
class Variables {
 public:
  explicit Variables(z3::context& context) : context_(context) {}
  z3::context& context() const { return context_; }
  z3::expr New(const z3::sort& sort) { return context_.constant(context_.int_symbol(next_++), sort); }
  z3::expr NewInteger() { return New(context_.int_sort()); }
  z3::expr NewBoolean() { return New(context_.bool_sort()); }

  // One formula for each of `count` alternatives, of which exactly one holds.
  std::vector<Formula> NewChoice(std::size_t count);

 private:
  z3::context& context_;
  int next_ = 0;
};

}  // namespace copyproof::prover
