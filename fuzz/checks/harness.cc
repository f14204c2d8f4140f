#include "fuzz/checks/harness.h"

#include <algorithm>

#include <fmt/format.h>

#include "fuzz/generate/ordering.h"
#include "graph/beyond_model.h"
#include "graph/formats/notation.h"
#include "graph/matching.h"

namespace copyproof::checks {
namespace {

bool WithinTrips(const Counterexample& counterexample) {
  return std::ranges::all_of(counterexample.path, [](const PathChoice& choice) {
    return !choice.loop || choice.value <= Harness::kLimits.max_trips;
  });
}

// A schedule that fails in several of the three obligations on contents may be named for any of them.
bool Breaks(const Enumeration& truth, Obligation obligation) {
  const auto on_contents = [](Obligation each) { return each <= Obligation::kState; };
  return on_contents(obligation) ? std::ranges::any_of(truth.broken, on_contents)
                                 : truth.broken.contains(obligation);
}

// The model does not say what a conversion does to the contents, so it cannot judge one with a new consumer.
bool Converts(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.converts(id); });
}

}  // namespace

void Require(bool holds, std::string_view signature, std::string_view detail) {
  if (!holds) throw Failure{std::string(signature), std::string(detail)};
}

std::string TallyLines(const Tally& tally) {
  std::string lines;
  for (const auto& [key, count] : tally) lines += fmt::format("tally {} {}\n", key, count);
  return lines;
}

bool HasLoop(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.role(id) == Role::kLoop; });
}

Prover& Harness::ProverFor(const Graph& graph, bool memo) {
  const bool costly = HasLoop(graph) || (graph.Nodes().size() > kLargestRaceToDecide && !IsOrdered(graph));
  return ProverWith(costly ? kSmallBudget : ProverSettings().budget, memo);
}

Prover& Harness::ProverWith(std::uint64_t budget, bool memo) {
  last_budget_ = budget;
  ProverSettings settings = {.budget = budget, .memo = memo};
  // Printing is slow, so only the provers that are slow anyway do it.
  if (!memo)
    settings.on_query = [](std::string_view script) {
      Require(script.find("(check-sat") != script.npos, "malformed-query", script);
    };
  return provers_.try_emplace({budget, memo}, std::move(settings)).first->second;
}

void Harness::Count(std::string_view key) { ++tally_[std::string(key)]; }

void Harness::Confirm(const Verdict& verdict, const Graph& before, const Graph& after) {
  const auto fail = [&](std::string signature, std::string_view what) {
    throw Failure{std::move(signature), fmt::format("{}\nfirst graph:\n{}second graph:\n{}", what,
                                                    PrintNotation(before), PrintNotation(after))};
  };
  Count(fmt::format("verdict/{}", ToString(verdict.outcome)));
  if (verdict.counterexample.has_value() != (verdict.outcome == Outcome::kRefuted) ||
      verdict.cause.has_value() != (verdict.outcome == Outcome::kUnknown) ||
      verdict.reason.empty() == (verdict.outcome == Outcome::kUnknown)) {
    fail("malformed-verdict", ToString(verdict.outcome));
  }
  if (verdict.outcome == Outcome::kUnknown) {
    if (!BeyondModel(before).empty() || !BeyondModel(after).empty()) return Count("unknown/beyond-model");
    if (verdict.cause == Cause::kBeyondModel && Converts(after)) return Count("unknown/beyond-model");
    if (HasLoop(before)) return Count("unknown/loop");
    if (!RanOutOfSmallBudget(verdict)) fail("needless-unknown", verdict.reason);
    return Count("unknown/large-race");
  }
  const Expected<Enumeration> truth = Interpret(before, after, kLimits);
  if (!truth) fail("incomparable", truth.error().message);
  if (!truth->complete) Count("interpreter/incomplete");
  if (verdict.outcome == Outcome::kProved) {
    if (truth->broken.empty()) return;
    fail(fmt::format("false-proof/{}", ToString(*truth->broken.begin())),
         "proved, but the interpreter refutes it");
  }
  const Obligation obligation = verdict.counterexample->obligation;
  Count(fmt::format("obligation/{}", ToString(obligation)));
  if (truth->complete && WithinTrips(*verdict.counterexample) && !Breaks(*truth, obligation)) {
    fail(fmt::format("false-refutation/{}", ToString(obligation)), "the interpreter finds that it holds");
  }
}

}  // namespace copyproof::checks
