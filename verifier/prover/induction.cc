// Contents can travel through a loop's slots for any number of trips, so no unrolling alone is a proof. They
// travel only through copies, though, and the induction cuts those chains.
//
// Run the two graphs in lock step. Let each copy in a loop that both graphs have, copy-backs included, be
// either
//  - trusted: it must read the same in both graphs, and then writes new contents, the same in both; or
//  - untrusted: it writes junk, which equals nothing in the other graph. Dead values end up here.
// By induction over time, contents that are equal in this abstraction are really equal. So if no obligation
// and no trusted read fails in it, the graphs agree. The trusted set is the largest that works, found by
// dropping each copy whose read Z3 shows to differ.
//
// Two trips of each loop are enough to show any such failure. Take a read that sees write a in one graph and
// b in the other, with a no earlier than b. Between a write and the read lie only copies outside all loops,
// and copies into fresh buffers in the read's own trips. Drop every trip that holds neither the read nor a:
// trips are chosen freely, no buffer's identity depends on them, and the markers keep each copy's place in
// the lock step, so this is a run too. In it the read still sees a, and in the other graph b or something
// earlier, which is not a. An edge that the lock step breaks has two ends, so two trips show that as well.
#include "verifier/prover/induction.h"

#include <set>
#include <tuple>

#include "verifier/prover/aliasing.h"
#include "verifier/prover/contents.h"

namespace copyproof::prover {
namespace {

class Induction {
 public:
  Induction(Prover::Engine& engine, UnrolledPair& pair, Budget& budget)
      : solver_(engine.solver),
        pair_(pair),
        budget_(budget),
        scope_(solver_),
        schedule_(pair.after, pair.vocabulary.variables, solver_) {}

  bool Holds(Anchoring::Side side) {
    const Anchoring lock_step = Anchoring::InLockStep(pair_.before, pair_.after, side);
    const RunsBefore order = lock_step.Following(schedule_);
    untrusted_.clear();
    for (;;) {
      const std::size_t known = untrusted_.size();
      const Answer answer = FindDifference(order);
      if (answer == Answer::kUnsat) return true;
      if (untrusted_.size() == known) return false;
    }
  }

 private:
  // One tensor of a copy, in all its trips: the second graph's node, and the number of the write.
  using Lane = std::pair<NodeId, std::size_t>;

  static const Step* Twin(const Step& step, const Unrolling& other) {
    const auto found = other.step_of.find(step.symbol);
    return found == other.step_of.end() ? nullptr : &other.steps[found->second];
  }

  StandIns StandInsFor(const Unrolling& own, const Unrolling& other) {
    return [this, &own, &other](std::size_t index, std::size_t k) -> std::optional<StandIn> {
      const Step& step = own.steps[index];
      const Step* twin = Twin(step, other);
      const auto lane = static_cast<std::uint32_t>(k);
      if (step.trips.empty() || (twin == nullptr && IsFresh(*own.graph, {step.node, lane})))
        return std::nullopt;
      const bool second = &own == &pair_.after;
      if (twin == nullptr || untrusted_.contains({(second ? step : *twin).node, k})) {
        return StandIn{
            pair_.vocabulary.Intern(Vocabulary::Tag::kJunk, step.symbol, 2 * lane + (second ? 1 : 0)), false};
      }
      // A copy onto itself leaves what it read, so it may take the new name too. It must, if its twin really
      // copies.
      return StandIn{pair_.vocabulary.Intern(Vocabulary::Tag::kWritten, step.symbol, lane),
                     !SameBuffer(twin->reads[k].buffer, twin->writes[k].buffer)};
    };
  }

  // Stops trusting each copy whose read differs in the run that Z3 finds.
  Answer FindDifference(const RunsBefore& order) {
    const Solver::Scope scope(solver_);
    Contents old_contents(pair_.before, order, pair_.vocabulary, solver_,
                          StandInsFor(pair_.before, pair_.after));
    Contents new_contents(pair_.after, schedule_.order(), pair_.vocabulary, solver_,
                          StandInsFor(pair_.after, pair_.before));
    std::vector<Lane> lanes;
    std::vector<Formula> failures;
    for (std::size_t index = 0; index < pair_.after.steps.size(); ++index) {
      const Step& step = pair_.after.steps[index];
      if (step.kind != Step::Kind::kCopy || step.trips.empty() || Twin(step, pair_.before) == nullptr)
        continue;
      const std::size_t twin = pair_.before.step_of.at(step.symbol);
      for (std::size_t k = 0; k < step.reads.size(); ++k) {
        if (untrusted_.contains({step.node, k})) continue;
        lanes.emplace_back(step.node, k);
        failures.push_back(step.guard & Differ(old_contents.Seen(twin, k), new_contents.Seen(index, k)));
      }
    }
    failures.push_back(BreaksAnEdge(pair_.before, order));
    failures.push_back(Differ(Observe(pair_.before, old_contents, pair_.vocabulary),
                              Observe(pair_.after, new_contents, pair_.vocabulary)));
    solver_.Assert(AnyOf(failures));
    const Answer answer = solver_.Check(budget_);
    if (answer != Answer::kSat) return answer;
    const z3::model model = solver_.model();
    for (std::size_t k = 0; k < lanes.size(); ++k) {
      if (failures[k].Holds(model)) untrusted_.insert(lanes[k]);
    }
    return answer;
  }

  Solver& solver_;
  UnrolledPair& pair_;
  Budget& budget_;
  Solver::Scope scope_;
  FreeSchedule schedule_;
  std::set<Lane> untrusted_;
};

}  // namespace

bool HoldsByInduction(Prover::Engine& engine, UnrolledPair& pair, Budget& budget) {
  Induction induction(engine, pair, budget);
  return induction.Holds(Anchoring::Side::kJustBeforeTheFirst) ||
         induction.Holds(Anchoring::Side::kJustAfterTheLast);
}

}  // namespace copyproof::prover
