#include "fuzz/generator.h"

#include <algorithm>
#include <set>
#include <string>

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "fuzz/generate/exhaustive.h"
#include "fuzz/generate/ordering.h"
#include "fuzz/mutate/edits.h"
#include "fuzz/mutate/mutator.h"
#include "fuzz/reduce/signature.h"
#include "graph/beyond_model.h"
#include "graph/formats/notation.h"
#include "graph/parts.h"
#include "graph/traversal.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

using testing::HasSubstr;

constexpr InterpreterLimits kQuick = {.max_trips = 2, .max_steps = 5000};

std::uint32_t Depth(const Graph& graph) {
  std::uint32_t deepest = 0;
  for (const NodeId id : graph.Nodes()) {
    std::uint32_t depth = 0;
    for (NodeId at = graph.wrapper_of(id); at != kNone; at = graph.wrapper_of(at)) ++depth;
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

std::string ManyGraphs(const Profile& profile) {
  std::string text;
  for (int index = 0; index < 500; ++index) text += PrintNotation(Generate(1, index, profile));
  return text;
}

// Users keep seeds, so a change here needs a good reason. Each compiler's build checks the same number.
TEST(Generator, GivesTheSameGraphsEverywhere) {
  std::uint32_t hash = 0;
  for (const char letter : ManyGraphs({})) hash = hash * 31 + letter;
  EXPECT_EQ(hash, 1175866506U);
  EXPECT_NE(PrintNotation(Generate(1, 0)), PrintNotation(Generate(2, 0)));
}

TEST(Generator, ReachesEveryRowOfTheModel) {
  const std::string text = ManyGraphs({});
  for (const char* word : {"PartitionedCall(",
                           "If(",
                           "Case(",
                           "While(",
                           "Reshape(",
                           "SqueezeV2(",
                           "IdentityN(",
                           "inout ",
                           "reuse ",
                           "clobber ",
                           " into ",
                           " into_ref ",
                           "RefData(",
                           "Variable(",
                           "Const(",
                           "NoOp(",
                           "Split(",
                           " after ",
                           " pinned",
                           "(_)",
                           "continuous_input",
                           "outputReuseInputMemIndexes",
                           "inputReuseMemIndexes"}) {
    EXPECT_NE(text.find(word), std::string::npos) << word;
  }
}

TEST(Generator, ReachesTheLaterFeaturesOnlyOnRequest) {
  const std::string plain = ManyGraphs({});
  const std::string full = ManyGraphs(FullProfile(/*beyond_model=*/true));
  for (const char* word : {"writes ", " converts", "ApplyAdam(", "AssignVariableOp(", "reference",
                           " strides ", " at ?", " rebinds"}) {
    EXPECT_EQ(plain.find(word), std::string::npos) << word;
    EXPECT_NE(full.find(word), std::string::npos) << word;
  }
}

TEST(Generator, ReachesOperandsThatAdmitNoResultAndDonatedInputsInAPair) {
  int differing = 0;
  int paired_and_donated = 0;
  for (int index = 0; index < 500; ++index) {
    const Graph graph = Generate(1, index, FullProfile());
    for (const NodeId id : graph.Nodes())
      differing += graph.elementwise(id) && !graph.admits_result({id, 0}) ? 1 : 0;
    for (const auto& [input, output] : graph.reuse().pairs)
      paired_and_donated += graph.reuse().donated.contains(input) ? 1 : 0;
  }
  EXPECT_GT(differing, 10);
  EXPECT_GT(paired_and_donated, 10);
}

TEST(Generator, FitsPartsToTheirOperands) {
  Profile profile = FullProfile();
  profile.features.erase(Feature::kRunTimeOffsets);
  profile.features.erase(Feature::kOddities);  // An unconnected operand has no size.
  int windows = 0;
  int write_backs_to_parts = 0;
  for (int index = 0; index < 1000; ++index) {
    const Graph graph = Generate(1, index, profile);
    for (const NodeId id : graph.Nodes()) {
      if (graph.role(id) == Role::kWriteBack && graph.node(graph.source({id, 0}).node).part)
        ++write_backs_to_parts;
      if (!graph.node(id).part) continue;
      EXPECT_TRUE(WindowOf(graph, id)) << PrintNotation(graph);
      ++windows;
    }
  }
  EXPECT_GT(windows, 100);
  EXPECT_GT(write_backs_to_parts, 10);
}

TEST(Generator, NestsAsDeepAsTheProfileAllows) {
  std::set<std::uint32_t> depths;
  for (int index = 0; index < 1000; ++index) depths.insert(Depth(Generate(1, index)));
  EXPECT_EQ(depths, (std::set<std::uint32_t>{0, 1, 2, 3, 4, 5}));
}

TEST(Generator, KeepsToTheProfilesFeatures) {
  const std::string text = ManyGraphs({.features = {Feature::kViews}});
  EXPECT_THAT(text, HasSubstr("Reshape("));
  for (const char* word : {"{", "inout", "after", "option", "(_", "Variable"}) {
    EXPECT_EQ(text.find(word), std::string::npos) << word;
  }
}

TEST(Generator, StaysWithinTheModelUnlessAsked) {
  Profile within = FullProfile();
  within.features.erase(Feature::kLayout);  // It can make a loop dynamic.
  int beyond = 0;
  for (int index = 0; index < 300; ++index) {
    EXPECT_TRUE(BeyondModel(Generate(1, index, within)).empty());
    beyond += BeyondModel(Generate(1, index, {.features = {Feature::kBeyondModel}})).empty() ? 0 : 1;
  }
  EXPECT_GT(beyond, 30);
}

TEST(Generator, MakesRacesOnlyOnRequest) {
  int racy = 0;
  for (int index = 0; index < 400; ++index) {
    const Graph graph = Generate(1, index, FullProfile());
    EXPECT_NE(SchedulesDiffer(graph, kQuick), true) << PrintNotation(graph);
    racy += SchedulesDiffer(Generate(1, index, {.racy = true}), kQuick) == true ? 1 : 0;
  }
  EXPECT_GT(racy, 40);
}

TEST(Generator, TakesAnyBytes) {
  SeededChoices noise(1);
  std::string bytes;
  std::set<std::string> graphs;
  for (int length = 0; length < 300; ++length) {
    ByteChoices choices(bytes);
    const Graph graph = Generate(choices);
    EXPECT_FALSE(TensorMoves(graph).empty());
    graphs.insert(PrintNotation(graph));
    bytes.insert(bytes.begin(), static_cast<char>(noise.Below(256)));
  }
  EXPECT_GT(graphs.size(), 250);
}

TEST(Ordering, MakesACallWaitForTheWriterWithinIt) {
  Graph graph = ParseNotation(R"(
      x = Data(0)
      c = PartitionedCall(x) { d = Data(0); w = InplaceRelu(inout d); return d }
      r = Transpose(c)
      return r)")
                    .value();
  EXPECT_EQ(SchedulesDiffer(graph), true);
  for (const ControlEdge edge : EdgesAgainstRaces(graph)) graph.AddControl(edge);
  EXPECT_EQ(SchedulesDiffer(graph), false);
  EXPECT_TRUE(IsOrdered(graph));
}

TEST(Edits, LeaveAComparableGraphThatIsOftenRightAndOftenWrong) {
  int right = 0;
  for (int index = 0; index < 300; ++index) {
    SeededChoices choices(1, index);
    const Graph graph = Generate(choices);
    right += Interpret(graph, EditArbitrarily(graph, choices), kQuick).value().broken.empty() ? 1 : 0;
  }
  EXPECT_GT(right, 75);
  EXPECT_LT(right, 225);
}

TEST(Edits, DisregardTheMarkersOfCopies) {
  std::set<std::string> signatures;
  for (const char* marker : {"pinned", "converts"}) {
    const Graph graph =
        ParseNotation(std::string("x = Data(0); m = TensorMove(x) ") + marker + "; r = Neg(m); return r")
            .value();
    Prover prover;
    for (int index = 0; index < 100; ++index) {
      SeededChoices choices(1, index);
      const Verdict verdict = prover.Verify(graph, EditArbitrarily(graph, choices)).value();
      if (verdict.counterexample) signatures.insert(Signature(graph, *verdict.counterexample));
    }
  }
  EXPECT_THAT(signatures,
              testing::IsSupersetOf({"protected/copy-gone", "protected/copy-gone-round",
                                     "protected/marker-lost", "layout/copy-gone", "layout/copy-gone-round"}));
}

TEST(Mutator, ChangesMostGraphsAndKeepsThemValid) {
  SeededChoices choices(1);
  int changed = 0;
  for (int index = 0; index < 100; ++index) {
    Graph graph = Generate(choices);
    for (int round = 0; round < 5; ++round) {
      const Graph mutated =
          round == 2 ? CrossOver(graph, Generate(1, index), choices) : Mutate(graph, choices);
      const std::string text = PrintNotation(mutated);
      ASSERT_TRUE(ParseNotation(text)) << text;
      changed += text == PrintNotation(graph) ? 0 : 1;
      graph = mutated;
    }
  }
  EXPECT_GT(changed, 350);
}

std::multiset<std::string> SmallGraphTexts(const SmallGraphs& bounds) {
  std::multiset<std::string> texts;
  ForEachSmallGraph(bounds, [&](const Graph& graph) { texts.insert(PrintNotation(graph)); });
  return texts;
}

TEST(SmallGraphs, OfOneOperatorAreTheCopyWithEachOutputAndOption) {
  EXPECT_EQ(SmallGraphTexts({.operators = 1}).size(), 2 * 3);
}

TEST(SmallGraphs, HoldAWriterThatIsOrderedAfterTheCopy) {
  const auto holds = [texts = SmallGraphTexts({.operators = 2})](const char* text) {
    return texts.contains(PrintNotation(ParseNotation(text).value()));
  };
  EXPECT_TRUE(holds("x0 = Data(0); n1 = TensorMove(x0); n2 = InplaceRelu(inout x0) after n1; return n1"));
  EXPECT_TRUE(holds("x0 = Data(0); n1 = TensorMove(x0) after n2; n2 = InplaceRelu(inout x0); return n1"));
  EXPECT_FALSE(holds("x0 = Data(0); n1 = InplaceRelu(inout x0); n2 = TensorMove(x0); return n1"));
}

TEST(SmallGraphs, WithPartsHoldAWriteBackOntoTheReversedInput) {
  const char* text =
      "x0 = Data(0) -> float[2]; n1 = Slice(x0) at 1 strides [-1] -> float[2];"
      "n2 = Assign(inout n1, x0) -> float[2]; return n2";
  EXPECT_TRUE(
      SmallGraphTexts({.operators = 2, .parts = true}).contains(PrintNotation(ParseNotation(text).value())));
}

TEST(SmallGraphs, FallIntoShardsWithoutLossOrRepeats) {
  const std::multiset<std::string> all = SmallGraphTexts({.operators = 2, .wrapper = true});
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
  std::multiset<std::string> parts;
  for (std::uint32_t shard = 0; shard < 3; ++shard) {
    parts.merge(SmallGraphTexts({.operators = 2, .wrapper = true, .shard = shard, .shards = 3}));
  }
  EXPECT_TRUE(parts == all);
}

}  // namespace
}  // namespace copyproof
