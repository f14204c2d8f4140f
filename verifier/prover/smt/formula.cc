#include "verifier/prover/smt/formula.h"

#include <algorithm>
#include <limits>
#include <string_view>

namespace copyproof::prover {
namespace {

constexpr unsigned kMostInstances = 1000;

unsigned Limit(const ProverSettings& settings) {
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(settings.budget, 1, std::numeric_limits<int>::max()));
}

}  // namespace

// With double negations gone, what the two graphs do alike is one term, and drops out of their difference.
Formula operator!(const Formula& a) {
  if (!a.term_) return !a.value_;
  return Formula(a.term_->is_not() ? a.term_->arg(0) : !*a.term_);
}

Formula operator&(const Formula& a, const Formula& b) {
  if (!a.term_) return a.value_ ? b : a;
  if (!b.term_) return b.value_ ? a : b;
  return a.SameAs(b) ? a : Formula(*a.term_ && *b.term_);
}

Formula operator|(const Formula& a, const Formula& b) {
  if (!a.term_) return a.value_ ? a : b;
  if (!b.term_) return b.value_ ? b : a;
  return a.SameAs(b) ? a : Formula(*a.term_ || *b.term_);
}

Formula AnyOf(std::span<const Formula> formulas) {
  std::optional<z3::expr_vector> terms;
  for (const Formula& formula : formulas) {
    if (formula.is_true()) return true;
    if (!formula.term_) continue;
    if (!terms) terms.emplace(formula.term_->ctx());
    terms->push_back(*formula.term_);
  }
  if (!terms) return false;
  return Formula(terms->size() == 1 ? (*terms)[0] : z3::mk_or(*terms));
}

bool Budget::Spend(std::uint64_t units) {
  const bool enough = units <= left_;
  left_ -= std::min(units, left_);
  return enough;
}

// The exception has no code, only Z3's words.
bool IsOutOfMemory(const z3::exception& error) {
  return std::string_view(error.msg()).find("memory") != std::string_view::npos;
}

// Changing Z3's limit costs more than most queries do. So each query may use a whole budget, and `Check`
// stops a verdict whose queries have used one together.
void Solver::Start() {
  solver_.emplace(context_, z3::solver::simple());
  z3::params parameters(context_);
  parameters.set("rlimit", Limit(settings_));
  parameters.set("ctrl_c", false);  // Ctrl-C is the program's to handle.
  // Offsets that are chosen at run time bring quantifiers. Z3 can instantiate those without end, and charges
  // little for it.
  parameters.set("ematching", false);
  parameters.set("qi.max_instances", kMostInstances);
  solver_->set(parameters);
  for (const std::vector<Expr>& assertions : scopes_) {
    solver_->push();
    for (const Expr& assertion : assertions) solver_->add(assertion);
  }
}

void Solver::Push() {
  if (solver_) solver_->push();
  scopes_.emplace_back();
}

// The C call, because the C++ one may throw.
void Solver::Pop() {
  if (solver_) Z3_solver_pop(context_, *solver_, 1);
  scopes_.pop_back();
}

void Solver::Assert(const Formula& formula) {
  if (formula.is_true()) return;
  scopes_.back().push_back(formula.Term(context_));
  if (solver_) solver_->add(scopes_.back().back());
}

// Z3 reports its count modulo 2^32, which differences survive.
std::uint32_t Solver::UnitsUsed() const {
  const z3::stats stats = solver_->statistics();
  for (unsigned k = 0; k < stats.size(); ++k) {
    if (stats.key(k) != "rlimit count") continue;
    return stats.is_uint(k) ? stats.uint_value(k)
                            : static_cast<std::uint32_t>(static_cast<std::uint64_t>(stats.double_value(k)));
  }
  return 0;
}

Answer Solver::Check(Budget& budget, const std::vector<Expr>& assumptions) {
  if (budget.left() == 0) return Answer::kOutOfBudget;
  if (!solver_) Start();
  z3::expr_vector assumed(context());
  for (const z3::expr& assumption : assumptions) assumed.push_back(assumption);
  const std::uint32_t used = UnitsUsed();
  z3::check_result result = solver_->check(assumed);
  const std::uint32_t spent = UnitsUsed() - used;
  // Z3 may have cut part of its work short and still have answered.
  if (spent >= Limit(settings_)) result = z3::unknown;
  budget.Spend(std::uint64_t{spent} + 1);
  ++statistics_.solver_calls;
  if (settings_.on_query) Report(assumed, result);
  if (result != z3::unknown) return result == z3::sat ? Answer::kSat : Answer::kUnsat;
  solver_.reset();
  return Answer::kOutOfBudget;
}

// From our own list: Z3's holds what its simplifier made of the assertions, which is no check on Z3.
void Solver::Report(const z3::expr_vector& assumptions, z3::check_result result) {
  z3::expr_vector all(context_);
  for (const std::vector<Expr>& assertions : scopes_) {
    for (const Expr& assertion : assertions) all.push_back(assertion);
  }
  for (const z3::expr& assumption : assumptions) all.push_back(assumption);
  const z3::array<Z3_ast> terms(all);
  const char* status = result == z3::sat ? "sat" : (result == z3::unsat ? "unsat" : "unknown");
  settings_.on_query(Z3_benchmark_to_smtlib_string(context(), "copyproof", "ALL", status, "", terms.size(),
                                                   terms.ptr(), context().bool_val(true)));
}

std::vector<Formula> Variables::NewChoice(std::size_t count) {
  std::vector<Formula> alternatives;
  Formula none_yet = true;
  for (std::size_t k = 1; k < count; ++k) {
    const Formula chosen(NewBoolean());
    alternatives.push_back(none_yet & chosen);
    none_yet = none_yet & !chosen;
  }
  alternatives.push_back(none_yet);
  return alternatives;
}

}  // namespace copyproof::prover
