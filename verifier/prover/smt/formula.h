// Z3 behind a small wrapper: Boolean formulas that fold constants, and a solver with a deterministic budget.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <z3++.h>

#include "verifier/settings.h"

namespace copyproof::prover {

// A term that may be assigned to. In Z3 4.8.12, moving into a z3::expr leaks the term that it held, and a
// context with many leaked terms takes minutes to destroy.
class Expr : public z3::expr {
 public:
  Expr(z3::expr term) : z3::expr(std::move(term)) {}  // NOLINT(google-explicit-constructor)
  Expr(const Expr&) = default;
  Expr(Expr&&) = default;
  Expr& operator=(const Expr&) = default;
  Expr& operator=(Expr&& other) noexcept { return *this = other; }
  ~Expr() = default;
};

// Most conditions in a real graph are constants. Folding them here keeps queries small and spares Z3's API.
class Formula {
 public:
  Formula(bool value) : value_(value) {}  // NOLINT(google-explicit-constructor): a constant is a formula.
  explicit Formula(const z3::expr& term) : term_(term) {}

  bool is_true() const { return !term_ && value_; }
  bool is_false() const { return !term_ && !value_; }
  bool SameAs(const Formula& other) const { return term_ && other.term_ && z3::eq(*term_, *other.term_); }
  z3::expr Term(z3::context& context) const { return term_ ? z3::expr(*term_) : context.bool_val(value_); }
  bool Holds(const z3::model& model) const { return term_ ? model.eval(*term_, true).is_true() : value_; }

  friend Formula operator!(const Formula& a);
  friend Formula operator&(const Formula& a, const Formula& b);
  friend Formula operator|(const Formula& a, const Formula& b);
  friend Formula AnyOf(std::span<const Formula> formulas);

 private:
  std::optional<Expr> term_;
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

bool IsOutOfMemory(const z3::exception& error);

enum class Answer : std::uint8_t { kUnsat, kSat, kOutOfBudget };

// A Z3 solver that has been stopped by its budget can keep facts from scopes that are popped later, and then
// finds satisfiable queries unsatisfiable. So the assertions are kept here, and such a solver is never used
// again.
class Solver {
 public:
  Solver(z3::context& context, const ProverSettings& settings, ProverStatistics& statistics)
      : context_(context), settings_(settings), statistics_(statistics) {}

  // Assertions last as long as the scope that they were made in.
  class Scope {
   public:
    explicit Scope(Solver& solver) : solver_(solver) { solver_.Push(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { solver_.Pop(); }

   private:
    Solver& solver_;
  };

  z3::context& context() { return context_; }
  void Assert(const Formula& formula);
  Answer Check(Budget& budget, const std::vector<Expr>& assumptions = {});
  z3::model model() const { return solver_->get_model(); }
  z3::expr_vector core() const { return solver_->unsat_core(); }

 private:
  void Push();
  void Pop();
  void Start();
  std::uint32_t UnitsUsed() const;
  void Report(const z3::expr_vector& assumptions, z3::check_result result);

  z3::context& context_;
  std::optional<z3::solver> solver_;       // Made when a query needs it.
  std::vector<std::vector<Expr>> scopes_;  // The assertions of each open scope.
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
