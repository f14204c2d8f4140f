// The Z3 prover. docs/proofs.md gives the argument; verifier/prover/ holds its parts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/deletion.h"
#include "graph/error.h"
#include "graph/graph.h"
#include "verifier/settings.h"
#include "verifier/verdict.h"

namespace copyproof {

// Asks the checker alone, in near linear time. `Prover::Verify` does so itself; after a run of
// `ProofSession::Step`, give it the first graph and the last.
Confirmation Confirm(const Graph& before, const Graph& after);

class ProofSession;

// Holds a Z3 context and the memo, which are dear to make: keep one for each thread, and use it for many
// graphs. Its functions throw InternalError if the interpreter does not confirm a counterexample.
class Prover {
 public:
  explicit Prover(ProverSettings settings = {});
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;
  ~Prover();

  // Whether `after` refines `before`. Fails if they cannot be compared.
  Expected<Verdict> Verify(const Graph& before, const Graph& after);

  const ProverStatistics& statistics() const;

  class Engine;

 private:
  friend class ProofSession;
  std::unique_ptr<Engine> engine_;
};

// Judges deletions from one graph, each in time that depends on the buffers it touches and not on the graph's
// size. The prover and the graph must outlive the session, and the graph may change only as `Step` says.
class ProofSession {
 public:
  ProofSession(Prover& prover, const Graph& graph);
  ProofSession(const ProofSession&) = delete;
  ProofSession& operator=(const ProofSession&) = delete;
  ~ProofSession();

  // Whether the graph after `deletion` would refine the graph as it is.
  Verdict Judge(const Deletion& deletion);

  // The same. If the answer is proved, the caller must `Apply` the deletion before its next call.
  Verdict Step(const Deletion& deletion);

  // Whether `copy` could go from the graph once `supposition` has been made true of it.
  Verdict JudgeSupposing(NodeId copy, const Supposition& supposition);

  // The verdict on deleting `second` from the graph that deleting `first` leaves.
  Verdict JudgeAfter(NodeId first, NodeId second);

  // A race that the graph has already, if one is found.
  std::optional<Race> FindRace();

  class State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace copyproof
