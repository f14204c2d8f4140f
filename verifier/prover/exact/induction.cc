// Contents can travel through a loop's slots for any number of trips, so no unrolling alone is a proof. They
// cross from trip to trip only by *carries*: copy-backs, and copies in a loop that do not fill a fresh
// buffer. The induction cuts the chains there.
//
// Run the two graphs in lock step, and let each carry be one of these:
//  - idle in one graph: it must bring what its destination holds already, and then counts as onto itself;
//  - trusted: it must read the same in both graphs, and then writes new contents, the same in both;
//  - untrusted: it writes junk, which equals nothing in the other graph. Dead values end up here.
// By induction over time, contents that are equal in this abstraction are really equal. So if no obligation
// and no "must" fails in it, the graphs agree. All carries start idle and trusted, and lose what Z3 shows to
// be false.
//
// Two trips of each loop are enough to show any such failure. It compares two reads at one step, which see
// writes a and b, with a no earlier than b. Between a write and its read lie only copies outside all loops,
// and copies into fresh buffers in the read's own trips. Drop every trip that holds neither the step nor a:
// trips are chosen freely, no buffer's identity depends on them, and the markers keep each copy's place in
// the lock step, so this is a run too. In it one read still sees a, and the other b or something earlier,
// which is not a. An edge that the lock step breaks has two ends, so two trips show that as well.
//
// All this holds of each element by itself. It fails for a loop that rebinds, whose buffers do depend on the
// trips, so such a loop is left to the checker.
#include "verifier/prover/exact/induction.h"

#include <set>
#include <tuple>

#include "verifier/prover/analysis/aliasing.h"
#include "verifier/prover/exact/contents.h"

namespace copyproof::prover {
namespace {

bool IsCarry(const Unrolling& unrolling, const Step& step, std::size_t lane) {
  return step.kind == Step::Kind::kCopy && !step.trips.empty() &&
         (step.phase == Phase::kCopyBack ||
          !IsFresh(*unrolling.graph, {step.node, static_cast<std::uint32_t>(lane)}));
}

class Induction {
 public:
  Induction(Engine& engine, UnrolledPair& pair, Budget& budget)
      : solver_(engine.solver),
        pair_(pair),
        budget_(budget),
        scope_(solver_),
        schedule_(pair.after, pair.vocabulary.variables, solver_),
        elements_(engine, pair.vocabulary, budget),
        place_(AnyPlace(pair.vocabulary)) {
    solver_.Assert(pair.vocabulary.offsets_fit);
  }

  // With `rename`, a trusted carry onto itself takes the new contents' name if its twin really copies. That
  // keeps it equal to the twin's destination, and loses that it equals the twin's source.
  bool Holds(const Anchoring& lock_step, bool rename) {
    const RunsBefore order = lock_step.Following(schedule_);
    rename_ = rename;
    disproved_.clear();
    for (;;) {
      const std::size_t known = disproved_.size();
      if (FindFailure(order) == Answer::kUnsat) return true;
      if (disproved_.size() == known) return false;
    }
  }

 private:
  using enum Side;
  enum class Property : std::uint8_t { kIdle, kTrusted };
  // About one tensor of a carry, in all its trips. Trust is filed under the second graph's node.
  using Claim = std::tuple<Property, Side, NodeId, std::size_t>;
  struct Failures {
    std::vector<Claim> claims;
    std::vector<Formula> formulas;  // One for each claim, then the obligations.
  };

  const Unrolling& graph(Side side) const { return side == kBefore ? pair_.before : pair_.after; }
  static Side Other(Side side) { return side == kBefore ? kAfter : kBefore; }

  const Step* Twin(Side side, const Step& step) const {
    const Unrolling& other = graph(Other(side));
    const auto found = other.step_of.find(step.symbol);
    return found == other.step_of.end() ? nullptr : &other.steps[found->second];
  }

  bool IsIdle(Side side, const Step& step, std::size_t lane) const {
    return !disproved_.contains({Property::kIdle, side, step.node, lane});
  }

  Formula OntoItself(const Step& step, std::size_t lane) {
    return elements_.SameList(step.reads[lane].tensor, step.writes[lane].tensor);
  }

  Formula Moves(Side side, const Step& step, std::size_t lane) {
    return IsCarry(graph(side), step, lane) && IsIdle(side, step, lane) ? Formula(false)
                                                                        : !OntoItself(step, lane);
  }

  std::optional<StandIn> StandInFor(Side side, const Step& step, std::size_t lane) {
    if (!IsCarry(graph(side), step, lane)) return std::nullopt;
    const Step* twin = Twin(side, step);
    const auto number = static_cast<std::uint32_t>(lane);
    if (twin == nullptr ||
        disproved_.contains({Property::kTrusted, kAfter, (side == kAfter ? step : *twin).node, lane})) {
      return StandIn{
          pair_.vocabulary.Intern(Vocabulary::Tag::kJunk, step.symbol, 2 * number + (side == kAfter ? 1 : 0)),
          Moves(side, step, lane), false};
    }
    return StandIn{pair_.vocabulary.Intern(Vocabulary::Tag::kWritten, step.symbol, number),
                   Moves(side, step, lane), Formula(rename_) & Moves(Other(side), *twin, lane)};
  }

  // An idle carry that wins over another write of its step would undo that write, so that counts against it
  // too.
  void AddIdleFailures(Side side, Contents& contents, Failures& failures) {
    for (std::size_t index = 0; index < graph(side).steps.size(); ++index) {
      const Step& step = graph(side).steps[index];
      for (std::size_t lane = 0; lane < step.writes.size(); ++lane) {
        if (!IsCarry(graph(side), step, lane) || !IsIdle(side, step, lane)) continue;
        const Tensor& destination = step.writes[lane].tensor;
        Formula changes =
            Differ(contents.Seen(index, lane, place_), contents.Read(destination, index, place_));
        for (std::size_t lower = 0; lower < lane; ++lower) {
          changes =
              changes | (Moves(side, step, lower) & elements_.Meet(destination, step.writes[lower].tensor));
        }
        failures.claims.emplace_back(Property::kIdle, side, step.node, lane);
        failures.formulas.push_back(step.guard & !OntoItself(step, lane) & changes);
      }
    }
  }

  void AddTrustFailures(Contents& old_contents, Contents& new_contents, Failures& failures) const {
    for (std::size_t index = 0; index < pair_.after.steps.size(); ++index) {
      const Step& step = pair_.after.steps[index];
      if (Twin(kAfter, step) == nullptr) continue;
      for (std::size_t lane = 0; lane < step.writes.size(); ++lane) {
        const Claim claim = {Property::kTrusted, kAfter, step.node, lane};
        if (!IsCarry(pair_.after, step, lane) || disproved_.contains(claim)) continue;
        const Value old_value = old_contents.Seen(pair_.before.step_of.at(step.symbol), lane, place_);
        failures.claims.push_back(claim);
        failures.formulas.push_back(step.guard & Differ(old_value, new_contents.Seen(index, lane, place_)));
      }
    }
  }

  // Withdraws the claims that fail in the run that Z3 finds. A false claim of idleness can make a true one of
  // trust fail, so those go first.
  Answer FindFailure(const RunsBefore& order) {
    const Solver::Scope scope(solver_);
    const auto stand_ins = [this](Side side) -> StandIns {
      return [this, side](std::size_t step, std::size_t lane) {
        return StandInFor(side, graph(side).steps[step], lane);
      };
    };
    Contents old_contents(pair_.before, order, pair_.vocabulary, elements_, solver_, budget_,
                          stand_ins(kBefore));
    Contents new_contents(pair_.after, schedule_.order(), pair_.vocabulary, elements_, solver_, budget_,
                          stand_ins(kAfter));
    Failures idleness;
    AddIdleFailures(kBefore, old_contents, idleness);
    AddIdleFailures(kAfter, new_contents, idleness);
    if (const Answer answer = Withdraw(idleness); answer != Answer::kUnsat) return answer;
    Failures rest;
    AddTrustFailures(old_contents, new_contents, rest);
    rest.formulas.push_back(BreaksAnEdge(pair_.before, order));
    rest.formulas.push_back(
        Differ(old_contents.Observe(pair_.after, place_), new_contents.Observe(pair_.before, place_)));
    return Withdraw(rest);
  }

  Answer Withdraw(const Failures& failures) {
    const Solver::Scope scope(solver_);
    solver_.Assert(AnyOf(failures.formulas));
    const Answer answer = solver_.Check(budget_);
    if (answer != Answer::kSat) return answer;
    const z3::model model = solver_.model();
    for (std::size_t k = 0; k < failures.claims.size(); ++k) {
      if (failures.formulas[k].Holds(model)) disproved_.insert(failures.claims[k]);
    }
    return answer;
  }

  Solver& solver_;
  UnrolledPair& pair_;
  Budget& budget_;
  Solver::Scope scope_;
  FreeSchedule schedule_;
  Elements elements_;
  Place place_;
  std::set<Claim> disproved_;
  bool rename_ = false;
};

}  // namespace

bool HoldsByInduction(Engine& engine, UnrolledPair& pair, Budget& budget) {
  Induction induction(engine, pair, budget);
  for (const Anchoring::Drift drift :
       {Anchoring::Drift::kLate, Anchoring::Drift::kEarly, Anchoring::Drift::kLateWithCopies}) {
    const Anchoring lock_step = Anchoring::InLockStep(pair.before, pair.after, drift);
    if (induction.Holds(lock_step, true) || induction.Holds(lock_step, false)) return true;
  }
  return false;
}

}  // namespace copyproof::prover
