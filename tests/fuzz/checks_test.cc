#include "fuzz/checks/checks.h"

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "fuzz/generate/exhaustive.h"
#include "fuzz/mutate/edits.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/notation.h"

namespace copyproof::checks {
namespace {

std::set<std::string> Targets() {
  std::set<std::string> targets(ReaderTargets().begin(), ReaderTargets().end());
  for (const Check& check : AllChecks()) targets.emplace(check.target);
  return targets;
}

class Seeds : public testing::TestWithParam<std::string> {};

TEST_P(Seeds, Pass) {
  const std::string folder = ChecksNamed(GetParam()).empty() ? GetParam() : "graphs";
  Harness harness;
  for (const auto& file :
       std::filesystem::directory_iterator(COPYPROOF_SOURCE_DIR "/corpus/fuzz/seeds/" + folder)) {
    const std::optional<Failure> failure = RunTarget(GetParam(), ReadWholeFile(file).value(), harness);
    EXPECT_FALSE(failure) << file << ": " << failure->signature << '\n' << failure->detail;
  }
  EXPECT_FALSE(harness.tally().empty());
}

INSTANTIATE_TEST_SUITE_P(Fuzzers, Seeds, testing::ValuesIn(Targets()),
                         [](const auto& test) { return test.param; });

void ExpectAgreement(const SmallGraphs& bounds) {
  const Check check = ChecksNamed("deletions").at(0);
  Harness harness;
  ForEachSmallGraph(bounds, [&](const Graph& graph) {
    if (testing::Test::HasFailure()) return;
    const std::optional<Failure> failure = check.Run(graph, harness);
    EXPECT_FALSE(failure) << failure->signature << '\n' << failure->detail << PrintNotation(graph);
  });
  EXPECT_GT(harness.tally().at("verdict/proved"), 100);
  EXPECT_GT(harness.tally().at("verdict/refuted"), 100);
}

TEST(Exhaustive, JudgesAgreeOnThreeOperators) { ExpectAgreement({.operators = 3}); }
TEST(Exhaustive, JudgesAgreeOnAThirdOfTwoOperatorsAndAWrapper) {
  ExpectAgreement({.operators = 2, .wrapper = true, .shards = 3});
}

// The signature with which the harness refuses this verdict on deleting m; empty if it does not.
std::string Refusal(const Verdict& verdict, std::string_view text) {
  const Graph graph = ParseNotation(text).value();
  try {
    Harness().Confirm(verdict, graph, AfterDeletion(graph, PlanDeletion(graph, graph.Find("m"))));
  } catch (const Failure& failure) {
    return failure.signature;
  }
  return "";
}

TEST(Harness, RefusesEachKindOfWrongVerdict) {
  constexpr std::string_view kSafe = "x = Data(0); m = TensorMove(x); f = Neg(m); return f";
  constexpr std::string_view kUnsafe = "x = Data(0); m = TensorMove(x); return m";
  const Verdict proved = {.outcome = Outcome::kProved};
  const Verdict refuted = {Outcome::kRefuted, Counterexample{.obligation = Obligation::kOutputAlias}};
  EXPECT_EQ(Refusal(proved, kSafe), "");
  EXPECT_EQ(Refusal(refuted, kUnsafe), "");
  EXPECT_EQ(Refusal(proved, kUnsafe), "false-proof/output-alias");
  EXPECT_EQ(Refusal(refuted, kSafe), "false-refutation/output-alias");
  EXPECT_EQ(Refusal({.reason = "the budget", .cause = Cause::kBudget}, kSafe), "needless-unknown");
  EXPECT_EQ(Refusal({.outcome = Outcome::kRefuted}, kUnsafe), "malformed-verdict");
}

TEST(Finding, IsReducedWhilePatienceLasts) {
  const Check check = ChecksNamed("deletions").at(0);
  const Graph sample = ParseNotation("x = Data(0); m = TensorMove(x); f = Neg(m); return f").value();
  const Check failing = {check.name, check.target,
                         [](const Graph&, Choices&, Harness&) { Require(false, "always"); }};
  Harness harness;
  const Failure failure = failing.Run(sample, harness).value();
  EXPECT_LT(ReduceFailure(failing, sample, failure, harness).input.size(), PrintNotation(sample).size());
  EXPECT_EQ(ReduceFailure(failing, sample, failure, harness, std::chrono::seconds(0)).input,
            PrintNotation(sample));
}

}  // namespace
}  // namespace copyproof::checks
