// What every check works with: the judges, a tally, and a way to fail.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "graph/graph.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof::checks {

// A check throws this at the first thing that it finds wrong.
struct Failure {
  std::string signature;  // What kind of thing, with no node names, such as "false-proof/read".
  std::string detail;
};

void Require(bool holds, std::string_view signature, std::string_view detail = {});

// How often each thing happened, under keys such as "verdict/proved" and "rule/basic/single-consumer".
using Tally = std::map<std::string, std::uint64_t, std::less<>>;
std::string TallyLines(const Tally& tally);  // Each is "tally KEY COUNT".

bool HasLoop(const Graph& graph);

// Keep one for many graphs, as a user of the prover would: a fault in the memo shows only that way.
class Harness {
 public:
  // A graph with nested loops can use up any limit, and would teach little for the time.
  static constexpr InterpreterLimits kLimits = {.max_trips = 3, .max_steps = 30000};

  // A loop that the prover can neither prove nor refute takes its whole budget, and so can a race among
  // dozens of writes. Graphs with a loop, and racy ones of more nodes than this, get a small one.
  static constexpr std::size_t kLargestRaceToDecide = 40;
  static constexpr std::uint64_t kSmallBudget = 300000;

  Prover& ProverFor(const Graph& graph, bool memo = true);
  // With `pieces`, even a small cone is treated as a large one is.
  Prover& ProverWith(std::uint64_t budget, bool memo, bool pieces = false);
  void ReplaceProvers() {
    provers_.clear();
  }  // After an exception, which may have left one half-way through a query.

  // For a verdict of the prover that was last handed out.
  bool RanOutOfSmallBudget(const Verdict& verdict) const {
    return verdict.cause == Cause::kBudget && last_budget_ == kSmallBudget;
  }

  void Count(std::string_view key);
  const Tally& tally() const { return tally_; }

  // Fails unless the interpreter agrees with the prover's verdict on the pair, and with the checker, as far
  // as it can tell.
  void Confirm(const Verdict& verdict, const Graph& before, const Graph& after);
  // The same for the checker alone.
  void ConfirmChecker(const Graph& before, const Graph& after);
  std::string_view AskChecker(const Graph& before, const Graph& after);  // "accepted", or why it abstained.

 private:
  // Fails if the interpreter refutes a pair that the checker has accepted.
  Enumeration Truth(const Graph& before, const Graph& after, bool accepted);

  std::map<std::tuple<std::uint64_t, bool, bool>, Prover> provers_;
  std::uint64_t last_budget_ = 0;
  Tally tally_;
};

}  // namespace copyproof::checks
