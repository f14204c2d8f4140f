// Waiving an obligation must hide that one and no other. The interpreter says which are broken.
#include <algorithm>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include <fmt/format.h>

#include "fuzz/generator.h"
#include "fuzz/mutate/edits.h"
#include "graph/formats/notation.h"
#include "tests/parse.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

using Obligations = std::set<Obligation>;

class Waivers : public testing::Test {
 protected:
  // Waives one more of what the prover finds broken each time, until nothing is left.
  void Peel(const Graph& before, const Graph& after) {
    SCOPED_TRACE(PrintNotation(before) + "becomes\n" + PrintNotation(after));
    for (Obligations waived;;) {
      const Verdict verdict = ProverThatWaives(waived).Verify(before, after).value();
      const Enumeration truth = Interpret(before, after, {.max_steps = 30000}, waived).value();
      if (verdict.outcome == Outcome::kUnknown || !truth.complete) return;
      if (verdict.outcome == Outcome::kProved) {
        EXPECT_EQ(truth.broken, Obligations());
        excused_.insert(waived.begin(), waived.end());
        return;
      }
      const auto is_long = [](const PathChoice& choice) { return choice.loop && choice.value > 3; };
      if (std::ranges::any_of(verdict.counterexample->path, is_long)) return;
      ASSERT_FALSE(truth.broken.empty());
      ASSERT_TRUE(waived.insert(verdict.counterexample->obligation).second);
    }
  }

  Prover& ProverThatWaives(const Obligations& waived) {
    return provers_.try_emplace(waived, ProverSettings{.budget = 300000, .small_cone = 8, .waived = waived})
        .first->second;
  }

  std::map<Obligations, Prover> provers_;
  Obligations excused_;
};

TEST_F(Waivers, HideWhatTheyNameAndNothingElse) {
  for (std::uint64_t index = 0; index < 400; ++index) {
    SeededChoices choices(/*seed=*/1, index);
    Profile profile = FullProfile();
    profile.racy = index % 4 == 0;
    const Graph graph = Generate(choices, profile);
    Peel(graph, EditArbitrarily(graph, choices));
  }
  EXPECT_EQ(excused_.size(), 8);
}

TEST_F(Waivers, OfReadsHideNoWrongOutputBehindALongChain) {
  std::string rest = "h0 = TensorMove(f) after w; return h40";
  for (int k = 1; k <= 40; ++k) rest += fmt::format("; h{} = TensorMove(h{})", k, k - 1);
  const Graph before =
      test::Parse("x = Data(0); f = Neg(x); m = TensorMove(f); w = Update(inout m); " + rest);
  const Graph after = test::Parse("x = Data(0); f = Neg(x); w = Update(inout f); " + rest);
  const Verdict verdict = ProverThatWaives({Obligation::kRead}).Verify(before, after).value();
  EXPECT_EQ(verdict.counterexample.value().obligation, Obligation::kOutput);
}

TEST_F(Waivers, OfOrderProveNothingOfAnEdgeIntoAMerge) {
  const std::string rest = "x = Data(0); f = Neg(x); r = Relu(f); w = Update(inout f) after g; return w; ";
  const Graph before = test::Parse(rest + "g = Merge(x) after r");
  const Graph after = test::Parse(rest + "g = Merge(x)");
  EXPECT_EQ(ProverThatWaives({Obligation::kOrder}).Verify(before, after).value().cause, Cause::kBeyondModel);
}

TEST(Obligations, AreParsedByTheirNames) {
  EXPECT_EQ(ParseObligation("read"), Obligation::kRead);
  EXPECT_EQ(ParseObligation("output-alias"), Obligation::kOutputAlias);
  EXPECT_EQ(ParseObligation("layout"), Obligation::kLayout);
  EXPECT_EQ(ParseObligation("alias"), std::nullopt);
}

}  // namespace
}  // namespace copyproof
