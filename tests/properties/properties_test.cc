// Runs every check of fuzz/checks/ as a RapidCheck property. Set RC_PARAMS for another seed or a longer run,
// and COPYPROOF_FINDINGS to a folder that should get the shrunk failures.
#include <cstdlib>
#include <memory>
#include <optional>
#include <ostream>
#include <string>

#include <gtest/gtest.h>

#include <rapidcheck.h>

#include "fuzz/checks/checks.h"
#include "fuzz/reduce/simplifications.h"
#include "graph/formats/notation.h"

namespace copyproof {

void showValue(const Graph& graph, std::ostream& out) { out << '\n' << PrintNotation(graph); }

namespace checks {

void PrintTo(const Check& check, std::ostream* out) { *out << check.name; }

namespace {

class RapidCheckChoices final : public Choices {
 public:
  explicit RapidCheckChoices(rc::Random random) : random_(random) {}
  std::uint32_t Below(std::size_t bound) override { return random_.next() % bound; }

 private:
  rc::Random random_;
};

// Lazily, each valid graph that one simplification gives.
rc::Seq<Graph> Shrinks(const Graph& original) {
  const auto graph = std::make_shared<const Graph>(original);
  return rc::seq::mapMaybe(rc::seq::fromContainer(Simplifications(*graph)),
                           [graph](const Simplification& simplify) -> rc::Maybe<Graph> {
                             Draft draft(*graph);
                             simplify(draft);
                             std::optional<Graph> simpler = draft.Build();
                             return simpler ? rc::Maybe<Graph>(*std::move(simpler)) : rc::Nothing;
                           });
}

rc::Gen<Graph> Samples() {
  return [](const rc::Random& random, int /*size*/) {
    RapidCheckChoices choices(random);
    return rc::shrinkable::shrinkRecur(ArbitrarySample(choices), &Shrinks);
  };
}

// Empty if the check holds. Once it has failed, shrinking looks only for the same kind of failure.
std::optional<Finding> Falsify(const Check& check, Harness& harness) {
  setenv("RC_PARAMS", "seed=1 max_success=150", /*replace=*/0);
  std::optional<Finding> finding;
  const bool holds = rc::check(std::string(check.name), [&] {
    std::optional<Graph> sample = *Samples();
    if (finding) sample = FailingSample(check, *sample, finding->failure.signature, harness);
    if (!sample) return true;
    const std::optional<Failure> failure = check.Run(*sample, harness);
    if (failure) finding = {std::string(check.name), PrintNotation(*sample), *failure};
    harness.Count("graphs");
    return !failure;
  });
  EXPECT_EQ(holds, !finding);
  return finding;
}

class Property : public testing::TestWithParam<Check> {};

TEST_P(Property, Holds) {
  Harness harness;
  const std::optional<Finding> finding = Falsify(GetParam(), harness);
  std::cout << TallyLines(harness.tally());
  if (!finding) return;
  if (const char* folder = std::getenv("COPYPROOF_FINDINGS")) EXPECT_TRUE(SaveFinding(folder, *finding));
  FAIL() << finding->failure.signature << '\n' << finding->failure.detail << "\non:\n" << finding->input;
}

INSTANTIATE_TEST_SUITE_P(Checks, Property, testing::ValuesIn(AllChecks().begin(), AllChecks().end()),
                         [](const auto& test) { return std::string(test.param.name); });

TEST(Shrinking, TakesAFalsePropertyDownToTheNodesThatBreakIt) {
  const Check no_loops = {"no_loops", "",
                          [](const Graph& graph, Choices&, Harness&) { Require(!HasLoop(graph), "loop"); }};
  Harness harness;
  const std::optional<Finding> finding = Falsify(no_loops, harness);
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->failure.signature, "no_loops/loop");
  // An input, the While, and a Data and a NetOutput in each of its bodies, and the root's NetOutput.
  EXPECT_LE(SampleFromBytes(finding->input).Nodes().size(), 7) << finding->input;
}

}  // namespace
}  // namespace checks
}  // namespace copyproof
