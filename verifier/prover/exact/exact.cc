#include "verifier/prover/exact/exact.h"

#include <algorithm>

#include <fmt/format.h>

#include "verifier/checker/checker.h"
#include "verifier/interpreter.h"
#include "verifier/prover/analysis/aliasing.h"
#include "verifier/prover/exact/bounded.h"
#include "verifier/prover/exact/induction.h"

namespace copyproof::prover {
namespace {

constexpr std::uint64_t kUnitsPerReplayedStep = 10;
// For likely schedules. Only a first graph that races uses any, to search for a match.
constexpr std::uint64_t kTrialSteps = 100000;
constexpr std::uint64_t kTrialStepsPerNode = 16;

// A wrong value moves at least one slot on in each trip that it needs; a longer search seldom finds anything.
std::uint32_t TripsWorthTrying(const Graph& graph) {
  std::uint32_t slots = 0;
  for (const NodeId id : graph.Nodes()) {
    if (graph.role(id) == Role::kLoop) slots += graph.operand_count(id) + 1;
    if (IsCopy(graph.role(id)) && !IsFresh(graph, {id, 0})) ++slots;
  }
  return slots + kInductionTrips;
}

bool HasLoop(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.role(id) == Role::kLoop; });
}

Verdict Replayed(const Graph& before, const Graph& after, const Execution& execution,
                 const ProverSettings& settings) {
  const std::uint64_t steps =
      std::max(InterpreterLimits().max_steps, settings.budget / kUnitsPerReplayedStep);
  std::optional<Counterexample> counterexample = Replay(before, after, execution, steps, settings.waived);
  if (!counterexample)
    return Unknown(Cause::kReplayLimit, "the interpreter ran out of steps while checking a counterexample");
  return Refuted(*std::move(counterexample));
}

Verdict Decide(Engine& engine, const Graph& before, const Graph& after, const Matching& matching,
               Depth depth) {
  ++engine.statistics.exact_queries;
  // Most failures show under a likely schedule, which costs far less to run than a large formula does to
  // build.
  if (before.node_limit() > engine.settings.small_cone) {
    const std::uint64_t steps = kTrialSteps + kTrialStepsPerNode * before.node_limit();
    if (auto story = TrySchedules(before, after, matching, steps, engine.settings.waived))
      return Refuted(*std::move(story));
  }
  const bool rebinds = std::ranges::any_of(before.Nodes(), [&](NodeId id) { return before.rebinds(id); });
  Budget budget(engine.settings.budget);
  const bool loops = HasLoop(before);
  const std::uint32_t most_trips = depth == Depth::kFull ? TripsWorthTrying(before) : kInductionTrips;
  std::uint32_t trips = 1;
  for (; trips <= most_trips; ++trips) {
    const auto pair = UnrolledPair::Make(engine, before, after, matching, trips, budget);
    if (!pair) break;
    // No buffer's identity depends on the trip, so the search over one trip has settled the alias
    // obligations.
    if (trips == kInductionTrips && !rebinds && HoldsByInduction(engine, *pair, budget)) {
      ++engine.statistics.induction_proofs;
      return Proved();
    }
    const Search search = FindFailure(engine, *pair, budget);
    if (search.answer == Answer::kSat) return Replayed(before, after, search.execution, engine.settings);
    if (search.answer == Answer::kOutOfBudget) break;
    if (!loops) return Proved();
    if (trips == kInductionTrips && checker::Check(before, after, matching).accepted) {
      ++engine.statistics.checker_proofs;
      return Proved();
    }
  }
  if (trips == 1) return OutOfBudget(engine.settings);
  return Unknown(Cause::kTrips, fmt::format("no failure up to {} trip{}, and no proof for more", trips - 1,
                                            trips == 2 ? "" : "s"));
}

}  // namespace

Verdict OutOfBudget(const ProverSettings& settings) {
  return Unknown(Cause::kBudget, fmt::format("the solver's budget of {} ran out", settings.budget));
}

Verdict OutOfMemory() { return Unknown(Cause::kMemory, "memory ran out"); }

Verdict BeyondTheModel(const std::string& cause) {
  return Unknown(Cause::kBeyondModel, "beyond the memory model: " + cause);
}

Verdict ReachesBeyondTheModel(const std::string& cause) {
  return Unknown(Cause::kReachesBeyondModel, "the proof would reach beyond the memory model: " + cause);
}

Verdict DecideExactly(Engine& engine, ExactMemo& memo, const Graph& before, const Graph& after, Depth depth) {
  const Expected<Matching> matching = Match(before, after);
  if (!matching)
    throw InternalError("the prover cut out graphs that do not match: " + matching.error().message);
  for (const Graph* graph : {&before, &after}) {
    const NodeId view = FindUnknownPart(*graph);
    if (view == kNone) continue;
    return Unknown(Cause::kSomePart, fmt::format("there is no proof for every part that '{}' could be; give "
                                                 "it strides, and it and its operand shapes",
                                                 graph->node(view).name));
  }
  if (!engine.settings.memo) return Decide(engine, before, after, *matching, depth);
  Question question(before, after, *matching);
  question.shape += static_cast<char>(depth);
  if (std::optional<Verdict> known = memo.Find(question)) {
    ++engine.statistics.memo_hits;
    return *std::move(known);
  }
  Verdict verdict = Decide(engine, before, after, *matching, depth);
  memo.Add(std::move(question), verdict);
  return verdict;
}

}  // namespace copyproof::prover
