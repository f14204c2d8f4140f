// Why a deletion with no hazard is safe, whether or not the graph races.
//
// Take any schedule of the graph without the copy, and put the copy back just before its first successor. The
// step keeps all order, so this is a schedule of the graph with the copy. The two runs differ only in that
// one has a source and a destination where the other has one merged buffer. At the copy, all three hold the
// same contents. After it, the merged buffer follows whichever of the two was written last, so an access sees
// something else only if
//  - the source is written after the copy, and then the destination is accessed:
//        m = TensorMove(f); w = Update(inout f) after m; r = Relu(m) after w
//  - or the destination is written, and then the source is accessed:
//        m = TensorMove(f); w = Update(inout m); r = Relu(f) after w
// These are the hazards; final contents count as a read. A step that writes one buffer and accesses the other
// is a hazard too, which covers `overlap` and every copy-back that the merge would change.
//
// The argument is an equivalence of runs, so it serves an inserted copy as well, if that may run anywhere.
#include "verifier/prover/hazards/hazards.h"

#include <algorithm>
#include <vector>

namespace copyproof::prover {
namespace {

constexpr std::size_t kMostMemoEntries = 1 << 16;

// Builds the formula from the slice alone, which is what makes the memo sound.
class HazardQuery {
 public:
  HazardQuery(Solver& solver, const Slice& slice)
      : solver_(solver), variables_(solver.context()), slice_(slice) {}

  void Assert() {
    for (std::size_t k = 0; k < slice_.writes.size(); ++k)
      write_positions_.push_back(variables_.NewInteger());
    const z3::expr copy = variables_.NewInteger();
    std::vector<Formula> copy_follows;
    for (const auto& earlier_writes : slice_.successors) {
      Formula at_successor = true;
      for (const std::uint32_t write : earlier_writes)
        at_successor = at_successor & Formula(write_positions_[write] < copy);
      copy_follows.push_back(at_successor);
    }
    const Formula copy_runs = AnyOf(copy_follows);
    for (std::size_t k = 0; k < slice_.writes.size(); ++k) {
      const Slice::Touch& write = slice_.writes[k];
      const Formula in_time =
          write.destination ? Formula(true) : copy_runs & Formula(copy <= write_positions_[k]);
      harmful_.push_back(Guard(write) & in_time);
    }
    for (std::size_t k = 0; k < slice_.writes.size(); ++k) AddAccess(slice_.writes[k], write_positions_[k]);
    for (const Slice::Touch& read : slice_.reads) AddAccess(read, variables_.NewInteger());
    solver_.Assert(AnyOf(hazards_));
  }

 private:
  Formula Guard(const Slice::Touch& touch) {
    Formula guard = true;
    for (const auto& [selector, branch] : touch.guard) {
      while (selectors_.size() <= selector) selectors_.push_back(variables_.NewInteger());
      guard = guard & Formula(selectors_[selector] == static_cast<int>(branch));
    }
    return guard;
  }

  void AddAccess(const Slice::Touch& access, const z3::expr& position) {
    for (const std::uint32_t write : access.precedes)
      solver_.Assert(Formula(position < write_positions_[write]));
    const Formula guard = Guard(access);
    for (std::size_t k = 0; k < slice_.writes.size(); ++k) {
      if (slice_.writes[k].destination == access.destination) continue;
      hazards_.push_back(guard & harmful_[k] & Formula(write_positions_[k] <= position));
    }
  }

  Solver& solver_;
  Variables variables_;
  const Slice& slice_;
  std::vector<z3::expr> write_positions_;
  std::vector<z3::expr> selectors_;
  std::vector<Formula> harmful_;  // For each write: it runs, and late enough to matter.
  std::vector<Formula> hazards_;
};

}  // namespace

bool IsHazardFree(Engine& engine, HazardMemo& memo, const Slice& slice) {
  if (const auto known = memo.find(slice); known != memo.end()) {
    ++engine.statistics.memo_hits;
    return known->second;
  }
  const Solver::Scope scope(engine.solver);
  HazardQuery(engine.solver, slice).Assert();
  Budget budget(engine.settings.budget);
  const Answer answer = engine.solver.Check(budget);
  if (engine.settings.memo && answer != Answer::kOutOfBudget) {
    if (memo.size() == kMostMemoEntries) memo.clear();
    memo.emplace(slice, answer == Answer::kUnsat);
  }
  return answer == Answer::kUnsat;
}

}  // namespace copyproof::prover
