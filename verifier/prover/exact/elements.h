// Which elements a tensor lists, as integer arithmetic. No formula here grows with the number of elements.
//
// A *place* is a position in a tensor's list, and an *element* a position in its buffer. The view
// `at 4 strides [8, 1] -> float[2, 3]` has, at place p, element 4 + 8 * (p div 3) + p mod 3 of its operand.
#pragma once

#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "verifier/prover/exact/vocabulary.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

// Once `budget` is used up the answers mean nothing, so every query about them must draw on that budget.
class Elements {
 public:
  Elements(Engine& engine, const Vocabulary& vocabulary, Budget& budget)
      : solver_(engine.arithmetic), context_(engine.context), vocabulary_(vocabulary), budget_(budget) {}

  // With a `grain`, places and elements are counted in blocks of that many.
  Formula HasPlace(Symbol tensor, const z3::expr& place, std::int64_t grain = 1) const;
  Expr At(Symbol tensor, Expr place, std::int64_t grain = 1) const;

  struct Listing {
    Formula listed;
    Expr place;  // The last, if there are several.
  };
  Listing Find(Symbol tensor, const z3::expr& element);

  // These depend on the path and on the offsets that are chosen at run time, and on nothing else.
  Formula SameBuffer(const Tensor& a, const Tensor& b) const;
  Formula Meet(const Tensor& a, const Tensor& b);
  Formula SameList(const Tensor& a, const Tensor& b);
  Formula Repeats(const Tensor& tensor);

 private:
  enum class Question : std::uint8_t { kMeet, kDiffer, kRepeats };

  Formula OnSomePair(const Tensor& a, const Tensor& b,
                     const std::function<Formula(Symbol, Symbol)>& holds) const;
  std::int64_t Grain(Symbol tensor) const;
  Formula AtSomePlaces(const Formula& witness, const z3::expr_vector& places, bool fixed);
  Formula Ask(Question question, Symbol a, Symbol b);
  std::vector<Listing> Places(const View& view, const z3::expr& index, bool last_only);

  Solver& solver_;
  z3::context& context_;
  const Vocabulary& vocabulary_;
  Budget& budget_;
  std::map<std::tuple<Question, Symbol, Symbol>, Formula> answers_;
};

}  // namespace copyproof::prover
