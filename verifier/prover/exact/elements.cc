#include "verifier/prover/exact/elements.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace copyproof::prover {
namespace {

// Only a written tensor whose rows overlap has more than one candidate for an element's place.
constexpr std::size_t kMostCandidates = 512;
constexpr int kMostWitnesses = 16;

// An axis with a stride that is not negative, and what one step along it adds to the place.
struct Digit {
  std::int64_t count;
  std::int64_t stride;
  std::int64_t weight;
};

// An element's distance from the view's lowest, while its digits are being read off.
struct Partial {
  Formula possible;
  Expr rest;
  Expr place;
};

Formula Simplified(const z3::expr& condition) {
  const z3::expr simple = condition.simplify();
  return simple.is_true() || simple.is_false() ? Formula(simple.is_true()) : Formula(simple);
}

// Whether the widest stride is longer than all the other axes reach, so that its digit is a quotient.
bool StandsClear(const std::vector<Digit>& digits) {
  std::int64_t reach = 0;
  for (std::size_t k = 0; k + 1 < digits.size(); ++k) reach += (digits[k].count - 1) * digits[k].stride;
  return digits.back().stride > reach;
}

}  // namespace

Formula Elements::HasPlace(Symbol tensor, const z3::expr& place, std::int64_t grain) const {
  const std::optional<std::int64_t> size = vocabulary_.SizeOf(tensor);
  return Simplified(size ? 0 <= place && place < context_.int_val(*size / grain) : 0 <= place);
}

// The tensor is made of whole, aligned blocks of this many elements, each in its own order. 0 if any will do.
// So two tensors meet, differ or repeat exactly if their lists of blocks do, and Z3, which can search without
// end among large coefficients, is spared them. `at 1000 strides [2000, 1] -> float[2, 1000]` is blocks 1
// and 3.
std::int64_t Elements::Grain(Symbol tensor) const {
  std::int64_t grain = vocabulary_.SizeOf(tensor).value_or(0);
  for (const View* view = vocabulary_.view(tensor); view != nullptr; view = vocabulary_.view(view->operand)) {
    if (!view->fixed || view->axes.empty() || view->axes.back().stride != 1) return 1;
    grain = std::gcd(grain, view->offset.get_numeral_int64());
    for (const Axis& axis : view->axes)
      grain = std::gcd(grain, &axis == &view->axes.back() ? axis.count : axis.stride);
  }
  return grain;
}

Expr Elements::At(Symbol tensor, Expr place, std::int64_t grain) const {
  for (const View* view = vocabulary_.view(tensor); view != nullptr; view = vocabulary_.view(view->operand)) {
    Expr index = grain == 1 ? view->offset : Expr(view->offset / context_.int_val(grain));
    std::int64_t inner = 1;
    for (std::size_t k = view->axes.size(); k-- > 0 && view->axes[k].count > 0;) {
      auto [count, stride] = view->axes[k];
      (k + 1 == view->axes.size() ? count : stride) /= grain;
      Expr digit = inner == 1 ? place : Expr(place / context_.int_val(inner));
      if (k > 0) digit = z3::mod(digit, context_.int_val(count));
      index = index + context_.int_val(stride) * digit;
      inner *= count;
    }
    place = index.simplify();
  }
  return place;
}

// Reads the digits off from the widest stride down. Where strides overlap, as in `strides [1, 1]`, the digit
// with the fewest values is tried with each.
std::vector<Elements::Listing> Elements::Places(const View& view, const z3::expr& index, bool last_only) {
  std::vector<Digit> digits;
  Partial start = {true, index - view.offset, context_.int_val(0)};
  std::int64_t weight = 1;
  for (auto axis = view.axes.rbegin(); axis != view.axes.rend(); weight *= axis++->count) {
    if (axis->count == 0) return {};
    const bool backwards = axis->stride < 0;
    if (backwards) start.rest = start.rest - context_.int_val((axis->count - 1) * axis->stride);
    if (backwards || (axis->stride == 0 && last_only))
      start.place = start.place + context_.int_val((axis->count - 1) * weight);
    if (axis->stride != 0 || !last_only)
      digits.push_back({axis->count, std::abs(axis->stride), backwards ? -weight : weight});
  }
  std::ranges::sort(digits, {}, &Digit::stride);
  std::vector<Partial> partials = {start};
  while (!digits.empty()) {
    const bool clear = StandsClear(digits);
    const auto chosen = clear ? digits.end() - 1 : std::ranges::min_element(digits, {}, &Digit::count);
    const auto [count, stride, step] = *chosen;
    digits.erase(chosen);
    if (!clear && std::cmp_greater(count, kMostCandidates / partials.size())) {
      budget_.Spend(budget_.left());
      return {};
    }
    std::vector<Partial> next;
    for (const Partial& partial : partials) {
      for (std::int64_t value = 0; value < (clear ? 1 : count); ++value) {
        const z3::expr digit = clear ? partial.rest / context_.int_val(stride) : context_.int_val(value);
        next.push_back({partial.possible & Simplified(0 <= digit && digit < context_.int_val(count)),
                        partial.rest - context_.int_val(stride) * digit,
                        partial.place + context_.int_val(step) * digit});
      }
    }
    partials = std::move(next);
  }
  std::vector<Listing> places;
  for (const Partial& partial : partials) {
    const Formula listed = partial.possible & Simplified(partial.rest == 0);
    if (!listed.is_false()) places.push_back({listed, partial.place.simplify()});
  }
  return places;
}

Elements::Listing Elements::Find(Symbol tensor, const z3::expr& element) {
  std::vector<const View*> views;
  for (const View* view = vocabulary_.view(tensor); view != nullptr; view = vocabulary_.view(view->operand))
    views.push_back(view);
  std::vector<Listing> found = {{true, element}};
  for (; !views.empty(); views.pop_back()) {
    std::vector<Listing> next;
    for (const Listing& below : found) {
      for (const Listing& place : Places(*views.back(), below.place, views.size() == 1))
        next.push_back({below.listed & place.listed, place.place});
    }
    found = std::move(next);
    if (found.size() > kMostCandidates) budget_.Spend(budget_.left());
    if (found.empty() || budget_.left() == 0) return {false, element};
  }
  Listing last = found.front();
  for (std::size_t k = 1; k < found.size(); ++k) {
    const Formula later = found[k].listed & ((!last.listed) | Simplified(found[k].place > last.place));
    last = {last.listed | found[k].listed,
            z3::ite(later.Term(context_), found[k].place, last.place).simplify()};
  }
  return last;
}

// The offsets for which some places are a witness. Z3 is erratic with quantifiers, so a few pairs of places
// are tried first: once no offset has a witness but for those, they are the whole answer. With x of 4
// elements, `Slice(x) at ? -> float[1]` meets `Slice(x) at 0 -> float[2]` at places (0, 0) if the offset is
// 0, at (0, 1) if it is 1, and nowhere else.
Formula Elements::AtSomePlaces(const Formula& witness, const z3::expr_vector& places, bool fixed) {
  const Solver::Scope scope(solver_);
  solver_.Assert(vocabulary_.offsets_fit & witness);
  Formula found = false;
  for (int tried = 0; tried < kMostWitnesses; ++tried) {
    const Answer answer = solver_.Check(budget_);
    if (answer == Answer::kOutOfBudget) budget_.Spend(budget_.left());
    if (answer != Answer::kSat) return found;
    if (fixed) return true;
    const z3::model model = solver_.model();
    z3::expr_vector values(context_);
    for (const z3::expr& place : places) values.push_back(model.eval(place, true));
    const Formula instance = Simplified(witness.Term(context_).substitute(places, values));
    if (instance.is_true()) return true;
    found = found | instance;
    solver_.Assert(!instance);
  }
  return Formula(z3::exists(places, witness.Term(context_)));
}

Formula Elements::Ask(Question question, Symbol a, Symbol b) {
  if (const auto known = answers_.find({question, a, b}); known != answers_.end()) return known->second;
  z3::expr_vector places(context_);
  places.push_back(context_.int_const("p"));
  if (question != Question::kDiffer) places.push_back(context_.int_const("q"));
  const z3::expr p = places[0];
  const z3::expr q = places.back();
  const std::int64_t grain = std::max<std::int64_t>(std::gcd(Grain(a), Grain(b)), 1);
  const z3::expr same = At(a, p, grain) == At(b, q, grain);
  Formula witness = HasPlace(a, p, grain) & HasPlace(b, q, grain) &
                    Simplified(question == Question::kDiffer ? !same : same);
  if (question == Question::kRepeats) witness = witness & Formula(p < q);
  const auto fixed = [&](Symbol tensor) {
    return vocabulary_.view(tensor) == nullptr || vocabulary_.view(tensor)->fixed;
  };
  const Formula holds = AtSomePlaces(witness, places, fixed(a) && fixed(b));
  return answers_.emplace(std::tuple(question, a, b), holds).first->second;
}

Formula Elements::OnSomePair(const Tensor& a, const Tensor& b,
                             const std::function<Formula(Symbol, Symbol)>& holds) const {
  Formula some = false;
  for (const auto& [in_a, condition] : a) {
    const auto [first, last] = vocabulary_.has_parts() ? std::pair(b.begin(), b.end()) : b.equal_range(in_a);
    for (auto in_b = first; in_b != last; ++in_b) {
      if (vocabulary_.BufferOf(in_a) == vocabulary_.BufferOf(in_b->first))
        some = some | (condition & in_b->second & holds(in_a, in_b->first));
    }
  }
  return some;
}

Formula Elements::SameBuffer(const Tensor& a, const Tensor& b) const {
  return OnSomePair(a, b, [](Symbol, Symbol) { return true; });
}

Formula Elements::Meet(const Tensor& a, const Tensor& b) {
  return OnSomePair(a, b, [&](Symbol x, Symbol y) {
    if (vocabulary_.view(x) == nullptr && vocabulary_.view(y) == nullptr) return Formula(true);
    return Ask(Question::kMeet, std::min(x, y), std::max(x, y));
  });
}

Formula Elements::SameList(const Tensor& a, const Tensor& b) {
  return OnSomePair(a, b, [&](Symbol x, Symbol y) {
    if (x == y || vocabulary_.SizeOf(x) != vocabulary_.SizeOf(y)) return Formula(x == y);
    return !Ask(Question::kDiffer, std::min(x, y), std::max(x, y));
  });
}

Formula Elements::Repeats(const Tensor& tensor) {
  Formula repeats = false;
  for (const auto& [symbol, condition] : tensor) {
    if (vocabulary_.view(symbol) != nullptr)
      repeats = repeats | (condition & Ask(Question::kRepeats, symbol, symbol));
  }
  return repeats;
}

}  // namespace copyproof::prover
