// What a caller tells the prover, and what the prover counts. verifier/prover.h includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "graph/options.h"
#include "verifier/verdict.h"

namespace copyproof {

struct ProverSettings {
  // Z3's resource units for one verdict. It counts work, not time, so the machine's load changes no verdict.
  std::uint64_t budget = 20000000;
  bool memo = true;  // Reuse the answer to a question that differs only in names.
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
  // A cone with more ports is tried in pieces first (docs/proofs.md). The fuzzers lower it, to get there.
  std::uint32_t small_cone = 32;
  // Obligations that the change need not keep. `proved` then speaks of the others alone.
  std::set<Obligation> waived;
};

struct ProverStatistics {
  std::uint64_t hazard_proofs = 0;     // Steps cleared by tier 1.
  std::uint64_t exact_queries = 0;     // Steps and pairs of graphs that went to tier 2.
  std::uint64_t induction_proofs = 0;  // Those of them that were proved for every trip count.
  std::uint64_t solver_calls = 0;
  std::uint64_t memo_hits = 0;
  std::uint64_t checker_proofs = 0;  // Loops that induction could not close, and the checker did.
};

// A change to the graph, made before a deletion, that might free the copy.
struct Supposition {
  std::vector<ControlEdge> edges;  // They must close no cycle.
  Reuse reuse;                     // Donations and pairs to add.
};

}  // namespace copyproof
