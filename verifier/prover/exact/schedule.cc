#include "verifier/prover/exact/schedule.h"

#include <algorithm>
#include <numeric>

namespace copyproof::prover {
namespace {

// The earlier steps that `wanted` accepts and that precede no other such step.
template <typename Wanted>
std::vector<std::size_t> LatestBefore(const Unrolling& unrolling, std::size_t step, Wanted wanted) {
  std::vector<std::size_t> latest;
  StepSet implied;
  for (std::size_t other = step; other-- > 0;) {
    if (!unrolling.Ordered(other, step) || implied.contains(other) || !wanted(other)) continue;
    latest.push_back(other);
    implied.InsertAll(unrolling.steps[other].earlier);
  }
  return latest;
}

template <typename Wanted>
std::vector<std::size_t> EarliestAfter(const Unrolling& unrolling, std::size_t step, Wanted wanted) {
  std::vector<std::size_t> earliest;
  for (std::size_t other = step + 1; other < unrolling.steps.size(); ++other) {
    const auto implies = [&](std::size_t found) { return unrolling.Ordered(found, other); };
    if (unrolling.Ordered(step, other) && wanted(other) && std::ranges::none_of(earliest, implies)) {
      earliest.push_back(other);
    }
  }
  return earliest;
}

std::vector<std::size_t> DirectPredecessors(const Unrolling& unrolling, std::size_t step) {
  return LatestBefore(unrolling, step, [](std::size_t) { return true; });
}

}  // namespace

FreeSchedule::FreeSchedule(const Unrolling& unrolling, Variables& variables, Solver& solver)
    : unrolling_(unrolling) {
  for (std::size_t step = 0; step < unrolling.steps.size(); ++step) {
    positions_.push_back(variables.NewInteger());
    for (const std::size_t earlier : DirectPredecessors(unrolling, step)) {
      solver.Assert(Formula(positions_[earlier] <= positions_[step]));
    }
  }
}

Formula FreeSchedule::Before(std::size_t a, std::size_t b) const {
  if (a == b) return false;
  if (a > b) return !Before(b, a);
  return unrolling_.Ordered(a, b) ? Formula(true) : Formula(positions_[a] <= positions_[b]);
}

std::vector<std::size_t> FreeSchedule::Sorted(const z3::model& model) const {
  std::vector<std::int64_t> values;
  values.reserve(positions_.size());
  for (const z3::expr& position : positions_)
    values.push_back(model.eval(position, true).get_numeral_int64());
  std::vector<std::size_t> steps(positions_.size());
  std::iota(steps.begin(), steps.end(), 0);
  std::ranges::sort(steps, {}, [&](std::size_t step) { return std::pair(values[step], step); });
  return steps;
}

Anchoring Anchoring::InLockStep(const Unrolling& before, const Unrolling& after, Drift drift) {
  const bool late = drift != Drift::kEarly;
  std::vector<std::size_t> drifting;
  for (std::size_t index = 0; index < before.steps.size(); ++index) {
    const Step& step = before.steps[index];
    const bool dragged =
        drift == Drift::kLateWithCopies && step.kind == Step::Kind::kCopy && step.trips.empty() &&
        std::ranges::any_of(drifting, [&](std::size_t other) { return before.Ordered(other, index); });
    if (dragged || !after.step_of.contains(step.symbol)) drifting.push_back(index);
  }
  const auto shared = [&](std::size_t step) { return !std::ranges::binary_search(drifting, step); };
  Anchoring anchoring = {.beside = late ? Beside::kJustBeforeTheFirst : Beside::kJustAfterTheLast};
  for (std::size_t step = 0; step < before.steps.size(); ++step) {
    std::vector<std::size_t> anchors = {step};
    if (!shared(step))
      anchors = late ? EarliestAfter(before, step, shared) : LatestBefore(before, step, shared);
    for (std::size_t& anchor : anchors) anchor = after.step_of.at(before.steps[anchor].symbol);
    anchoring.anchors.push_back(std::move(anchors));
    anchoring.tie_breaks.push_back(step + (shared(step) == late ? before.steps.size() : 0));
  }
  return anchoring;
}

RunsBefore Anchoring::Following(const FreeSchedule& schedule) const {
  const bool late = beside == Beside::kJustBeforeTheFirst;
  // min(a) <= min(b) if each b has some a at or before it; max(a) <= max(b) if each a has some b at or after
  // it.
  const auto not_later = [this, &schedule, late](std::size_t a, std::size_t b) {
    Formula all = true;
    for (const std::size_t each : anchors[late ? b : a]) {
      Formula some = false;
      for (const std::size_t other : anchors[late ? a : b]) {
        some = some | !(late ? schedule.Before(each, other) : schedule.Before(other, each));
      }
      all = all & some;
    }
    return all;
  };
  return [this, not_later](std::size_t a, std::size_t b) {
    return tie_breaks[a] < tie_breaks[b] ? not_later(a, b) : !not_later(b, a);
  };
}

Formula BreaksAnEdge(const Unrolling& unrolling, const RunsBefore& order) {
  std::vector<Formula> broken;
  for (std::size_t step = 0; step < unrolling.steps.size(); ++step) {
    for (const std::size_t earlier : DirectPredecessors(unrolling, step))
      broken.push_back(order(step, earlier));
  }
  return AnyOf(broken);
}

}  // namespace copyproof::prover
