// A deletion that fails alone does not refute the second graph, which may have a new copy in its place. Only
// a failure between the two ends does. But that failure may be any copy's, as their buffers have merged:
//
//   h1 = TensorMove(a); m1 = TensorMove(a); b = Update(inout m1)      h1 = TensorMove(a); b = Update(inout a)
//   h2 = TensorMove(b); m2 = TensorMove(b); c = Update(inout m2)  ->  h2 = TensorMove(b); c = Update(inout b)
//
// So the ends give the verdict, and each copy's own deletion gives its story.
#include "verifier/prover/wrong_deletions.h"

#include <limits>

#include "verifier/prover/analysis/structure.h"

namespace copyproof::prover {
namespace {

constexpr std::size_t kSmallCone = 64;
// Each takes time with the size of the graph. Without one, the verdict still comes from the two ends.
constexpr int kMostLargeCones = 4;

}  // namespace

bool WrongDeletions::Consider(NodeId copy, const Verdict& step) {
  std::optional<Counterexample> alone =
      session_.Judge(PlanDeletion(ordered_, copy), {.follow = false, .effort = Session::Effort::kCone})
          .counterexample;
  if (!alone && (confirmed_ || !step.counterexample)) return true;
  std::optional<Outcome> around =
      MustStay(ordered_, copy) ? Outcome::kRefuted : ends_.JudgeAround(copy, kSmallCone);
  if (!around && !confirmed_alone_ && large_cones_++ < kMostLargeCones)
    around = ends_.JudgeAround(copy, std::numeric_limits<std::size_t>::max());
  if (around == Outcome::kProved) return false;
  const bool first = around == Outcome::kRefuted && !confirmed_alone_;
  if (first) {
    confirmed_ = alone ? alone : step.counterexample;
    confirmed_alone_ = alone.has_value();
  }
  if (alone) wrong_.insert(first ? wrong_.begin() : wrong_.end(), {copy, *std::move(alone)});
  return true;
}

}  // namespace copyproof::prover
