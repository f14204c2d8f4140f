#include "verifier/prover.h"

#include <new>

#include <fmt/format.h>

#include "graph/comparable.h"
#include "verifier/checker/checker.h"
#include "verifier/prover/chain.h"
#include "verifier/prover/exact/exact.h"
#include "verifier/prover/session.h"

namespace copyproof {

namespace {

Confirmation Confirm(const Comparable& pair) {
  if (!pair.retyping.empty()) return {.abstention = pair.retyping};
  try {
    checker::Outcome outcome = checker::Check(pair.before(), pair.after(), pair.matching);
    return {outcome.accepted, std::move(outcome.clause)};
  } catch (const std::bad_alloc&) {
    return {.abstention = "memory ran out"};
  }
}

Verdict Judge(prover::Workspace& workspace, Comparable pair) {
  const Confirmation confirmation = Confirm(pair);
  Verdict verdict = prover::ProveAlongChain(workspace, pair.before(), pair.after(), std::move(pair.matching));
  if (confirmation.accepted && verdict.counterexample) {
    throw InternalError(
        fmt::format("the checker accepts a change that the prover refutes: it breaks {} at '{}'",
                    ToString(verdict.counterexample->obligation), verdict.counterexample->at.node));
  }
  if (verdict.outcome == Outcome::kProved && !pair.retyping.empty()) {
    verdict.outcome = Outcome::kUnknown;
    verdict.cause = Cause::kBeyondModel;
    verdict.reason = "the contents agree, but " + pair.retyping;
  }
  verdict.confirmation = confirmation;
  return verdict;
}

}  // namespace

class Prover::Engine : public prover::Workspace {
 public:
  using Workspace::Workspace;
};

class ProofSession::State : public prover::Session {
 public:
  using Session::Session;
};

Confirmation Confirm(const Graph& before, const Graph& after) {
  const Expected<Comparable> pair = Comparable::Make(before, after);
  return pair ? Confirm(*pair) : Confirmation{.abstention = pair.error().message};
}

Prover::Prover(ProverSettings settings) : engine_(std::make_unique<Engine>(std::move(settings))) {}

Prover::~Prover() = default;

const ProverStatistics& Prover::statistics() const { return engine_->statistics; }

Expected<Verdict> Prover::Verify(const Graph& before, const Graph& after) {
  Expected<Verdict> verdict = prover::OutOfMemory();
  engine_->WithinMemory([&] {
    verdict = Comparable::Make(before, after).map([&](Comparable pair) {
      return Judge(*engine_, std::move(pair));
    });
  });
  return verdict;
}

ProofSession::ProofSession(Prover& prover, const Graph& graph)
    : state_(std::make_unique<State>(*prover.engine_, graph)) {}

ProofSession::~ProofSession() = default;

Verdict ProofSession::Judge(const Deletion& deletion) {
  return state_->WithDistinctInputs(state_->Judge(deletion, {.follow = false, .strict = true}),
                                    deletion.copy);
}

Verdict ProofSession::Step(const Deletion& deletion) {
  return state_->Judge(deletion, {.follow = true, .strict = true});
}

Verdict ProofSession::JudgeSupposing(NodeId copy, const Supposition& supposition) {
  return state_->WithDistinctInputs(state_->JudgeSupposing(copy, supposition), copy);
}

Verdict ProofSession::JudgeAfter(NodeId first, NodeId second) { return state_->JudgeAfter(first, second); }

std::optional<Race> ProofSession::FindRace() { return state_->FindRace(); }

}  // namespace copyproof
