#include "fuzz/checks/harness.h"

#include <algorithm>

#include <fmt/format.h>

#include "fuzz/generate/ordering.h"
#include "fuzz/generate/parts.h"
#include "graph/beyond_model.h"
#include "graph/comparable.h"
#include "graph/formats/notation.h"
#include "graph/matching.h"
#include "verifier/checker/checker.h"

namespace copyproof::checks {
namespace {

constexpr std::string_view kAccepted = "accepted";

std::string_view WordFor(checker::Reason reason) {
  switch (reason) {
    case checker::Reason::kGuardedCopy:
      return "guarded-copy";
    case checker::Reason::kOrder:
      return "order";
    case checker::Reason::kSharing:
      return "sharing";
    case checker::Reason::kRace:
      return "race";
    case checker::Reason::kContents:
      return "contents";
    case checker::Reason::kBeyondModel:
      return "beyond-model";
    case checker::Reason::kWorkLimit:
      break;
  }
  return "work-limit";
}

[[noreturn]] void FailOn(const Graph& before, const Graph& after, std::string signature,
                         std::string_view what) {
  throw Failure{std::move(signature), fmt::format("{}\nfirst graph:\n{}second graph:\n{}", what,
                                                  PrintNotation(before), PrintNotation(after))};
}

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
  return ProverWith(costly ? kSmallBudget : ProverSettings().budget, memo,
                    /*pieces=*/graph.node_limit() % 2 == 1);
}

Prover& Harness::ProverWith(std::uint64_t budget, bool memo, bool pieces) {
  last_budget_ = budget;
  ProverSettings settings = {.budget = budget, .memo = memo};
  if (pieces) settings.small_cone = 0;
  // Printing is slow, so only the provers that are slow anyway do it.
  if (!memo)
    settings.on_query = [](std::string_view script) {
      Require(script.find("(check-sat") != script.npos, "malformed-query", script);
    };
  return provers_.try_emplace({budget, memo, pieces}, std::move(settings)).first->second;
}

void Harness::Count(std::string_view key) { ++tally_[std::string(key)]; }

std::string_view Harness::AskChecker(const Graph& before, const Graph& after) {
  const Expected<Comparable> pair = Comparable::Make(before, after);
  if (!pair) FailOn(before, after, "incomparable", pair.error().message);
  const checker::Outcome outcome = checker::Check(pair->before(), pair->after(), pair->matching);
  const std::string_view word = outcome.accepted ? kAccepted : WordFor(outcome.reason);
  Count(fmt::format("checker/{}{}", outcome.accepted ? "" : "abstained/", word));
  return word;
}

Enumeration Harness::Truth(const Graph& before, const Graph& after, bool accepted) {
  Enumeration truth = Interpret(before, after, kLimits).value();  // `AskChecker` has matched the graphs.
  if (!truth.complete) Count("interpreter/incomplete");
  if (accepted && !truth.broken.empty()) {
    FailOn(before, after, fmt::format("false-acceptance/{}", ToString(*truth.broken.begin())),
           "the checker accepts it, but the interpreter refutes it");
  }
  return truth;
}

void Harness::ConfirmChecker(const Graph& before, const Graph& after) {
  if (AskChecker(before, after) == kAccepted) Truth(before, after, /*accepted=*/true);
}

void Harness::Confirm(const Verdict& verdict, const Graph& before, const Graph& after) {
  const auto fail = std::bind_front(FailOn, std::cref(before), std::cref(after));
  Count(fmt::format("verdict/{}", ToString(verdict.outcome)));
  if (verdict.counterexample.has_value() != (verdict.outcome == Outcome::kRefuted) ||
      verdict.cause.has_value() != (verdict.outcome == Outcome::kUnknown) ||
      verdict.reason.empty() == (verdict.outcome == Outcome::kUnknown)) {
    fail("malformed-verdict", ToString(verdict.outcome));
  }
  if (verdict.outcome == Outcome::kUnknown) {
    ConfirmChecker(before, after);
    const Comparable pair = Comparable::Make(before, after).value();
    if (!pair.retyping.empty()) return Count("unknown/retyped");
    for (const Graph* graph : {&before, &after, &pair.before(), &pair.after()}) {
      if (!BeyondModel(*graph).empty()) return Count("unknown/beyond-model");
    }
    if (verdict.cause == Cause::kBeyondModel && Converts(after)) return Count("unknown/beyond-model");
    if (verdict.cause == Cause::kSomePart && (HasVaguePart(before) || HasVaguePart(after)))
      return Count("unknown/some-part");
    if (HasLoop(before)) return Count("unknown/loop");
    if (!RanOutOfSmallBudget(verdict)) fail("needless-unknown", verdict.reason);
    return Count("unknown/large-race");
  }
  const std::string_view checker = AskChecker(before, after);
  const Enumeration truth = Truth(before, after, checker == kAccepted);
  if (verdict.outcome == Outcome::kProved) {
    if (truth.broken.empty()) return;
    // scripts/planted-faults reads the last word. A race that the change has made is the failure itself.
    fail(fmt::format("false-proof/{}", ToString(*truth.broken.begin())),
         fmt::format("proved, but the interpreter refutes it; the checker: {}",
                     checker == "race" && IsOrdered(before) ? "new-race" : checker));
  }
  const Obligation obligation = verdict.counterexample->obligation;
  Count(fmt::format("obligation/{}", ToString(obligation)));
  // Where several copies are gone, the story is of one deletion, and together they may fail in another way.
  const bool own_story =
      !verdict.counterexample->copy.empty() && before.Nodes().size() != after.Nodes().size() + 1;
  const bool breaks = own_story || !verdict.wrong.empty() ? !truth.broken.empty() : Breaks(truth, obligation);
  if (truth.complete && WithinTrips(*verdict.counterexample) && !breaks) {
    fail(fmt::format("false-refutation/{}", ToString(obligation)), "the interpreter finds that it holds");
  }
}

}  // namespace copyproof::checks
