// One graph through the pass under test, and the judgement on what came back.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/differential/subject.h"
#include "verifier/prover.h"

namespace copyproof {

struct Trial {
  PassResult result;  // With `kind` set in every case, and `detail` for an unknown.
  std::optional<Counterexample> counterexample;  // Exactly for a wrong deletion.
  std::set<std::string_view> links;  // The ways in which a wrongly deleted copy's buffers are shared.
  // Such as "through/view", "state/writer", "crash/SIGSEGV" or "hang". Empty unless the pass is at fault.
  std::string signature;
  bool labelled = false;      // The signature has the pass's own label.
  std::size_t deletions = 0;  // The copies that are gone, if there is a verdict.
  std::optional<RealRun> real_run;
};

// The graph that `result.after` is judged against.
inline const Graph& FirstGraph(const Graph& before, const PassResult& result) {
  return result.first ? *result.first : before;
}

// The other signatures that cover the trial, such as those with some but not all of its links.
std::vector<std::string> PartialSignatures(const Trial& trial);

// Whether `trial` shows the fault of `earlier`, perhaps with fewer links.
bool ShowsSameFault(const Trial& trial, const Trial& earlier);

Trial JudgeTrial(const Graph& before, PassResult result, Prover& prover);

// The cause of each copy that the `maximal` rules can still delete from `result.after`, with proof. A cause
// is the pass's own reason if it gave one, and else the `basic` rule that a pass must go beyond to delete the
// copy.
std::vector<std::string> MissedDeletions(const PassResult& result, Prover& prover);

}  // namespace copyproof
