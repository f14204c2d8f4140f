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
#include "verifier/verdict.h"

namespace copyproof {

struct ProverSettings {
  // Z3's resource units for one verdict. It counts work, not time, so the machine's load changes no verdict.
  std::uint64_t budget = 20000000;
  bool memo = true;  // Reuse Z3's answer to the same canonical slice.
  // Receives each query as a whole SMT-LIB script, with Z3's answer as its `:status`.
  std::function<void(std::string_view script)> on_query;
  // Told how many of the deletions between two graphs `Verify` has judged.
  std::function<void(std::size_t done, std::size_t total)> on_progress;
  // Fills `Verdict::assumes`. Types that nobody knows are listed only with `doubt_unknown_types`, which suits
  // a compiler's files: in the notation, the markers are the author's word.
  bool list_assumptions = false;
  bool doubt_unknown_types = false;
  // A proof that assumes a race or an operator type is unknown. Implies `list_assumptions`.
  bool strict = false;
};

struct ProverStatistics {
  std::uint64_t hazard_proofs = 0;     // Steps cleared by tier 1.
  std::uint64_t exact_queries = 0;     // Steps and pairs of graphs that went to tier 2.
  std::uint64_t induction_proofs = 0;  // Those of them that were proved for every trip count.
  std::uint64_t solver_calls = 0;
  std::uint64_t memo_hits = 0;
};

// A change to the graph, made before a deletion, that might free the copy.
struct Supposition {
  std::vector<ControlEdge> edges;  // They must close no cycle.
  Reuse reuse;                     // Donations and pairs to add.
};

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
