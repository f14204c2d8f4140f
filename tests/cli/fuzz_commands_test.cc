#include <string>

#include <fmt/format.h>

#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GenerateCommandTest : public CommandTest {};

TEST_F(GenerateCommandTest, GivesTheSameFilesForOneSeedWhateverTheCount) {
  ASSERT_EQ(Copyproof({"generate", "--seed", "7", "--count", "3", "-o", "new/a"}).exit, 0);
  ASSERT_EQ(Copyproof({"generate", "--seed", "7", "--count", "2", "-o", "b", "--no-stats"}).exit, 0);
  EXPECT_THAT(Listing("b"), ElementsAre("7-00000.graph", "7-00001.graph"));
  EXPECT_EQ(Read("new/a/7-00001.graph"), Read("b/7-00001.graph"));
  EXPECT_NE(Read("b/7-00000.graph"), Read("b/7-00001.graph"));
  EXPECT_EQ(Copyproof({"optimize", "b/7-00000.graph", "-o", "out.graph"}).exit, 0);
}

TEST_F(GenerateCommandTest, CountsEachCopyOnceInEachTable) {
  const auto json =
      Copyproof({"generate", "--count", "40", "--without", "loops", "-o", "a", "--json"}).json();
  const auto sum = [](const nlohmann::json& counts) {
    int total = 0;
    for (const int count : counts) total += count;
    return total;
  };
  EXPECT_GE(sum(json["verdicts"]), 40);
  EXPECT_EQ(sum(json["obligations"]), json["verdicts"]["refuted"]);
  for (const char* rules : {"basic", "ge", "maximal"})
    EXPECT_EQ(sum(json["rules"][rules]), sum(json["verdicts"]));
}

TEST_F(GenerateCommandTest, RefusesWhatItCannotDo) {
  Write("file", "");
  for (const auto& [flags, message] : std::vector<std::pair<Words, std::string>>{
           {{"-o", "a", "--without", "lops"}, "'lops' is not a feature"},
           {{"-o", "a", "--nodes", "999999"}, "the limit is 20000"},
           {{"-o", "file/a"}, "cannot make the folder"}}) {
    Words arguments = flags;
    arguments.insert(arguments.begin(), "generate");
    const Ran ran = Copyproof(arguments);
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  EXPECT_THAT(Listing(), ElementsAre("file"));
}

class ReduceCommandTest : public CommandTest {
 protected:
  // A chain with a safe copy in every link. Halfway, `guard` keeps a writer behind a view from a tensor that
  // is read later.
  static std::string Chain(int links, bool guarded = true) {
    std::string text = "f0 = Data(0)\n";
    for (int k = 1; k <= links; ++k) {
      text += fmt::format("m{0} = TensorMove(f{1})\nf{0} = Conv2D(m{0}, f0)\n", k, k - 1);
      if (k != links / 2) continue;
      if (guarded) text += fmt::format("guard = TensorMove(f{})\n", k);
      text += fmt::format("view = Squeeze({})\n", guarded ? "guard" : fmt::format("f{}", k));
      text += "writer = Scatter(inout view)\n";
    }
    return text + fmt::format("return f{}, writer\n", links);
  }
};

TEST_F(ReduceCommandTest, TakesADumpOfTenThousandNodesDownToAHandful) {
  Write("before.graph", Chain(5000));
  Write("after.graph", Chain(5000, /*guarded=*/false));
  const Ran ran =
      Copyproof({"reduce", ".", "-o", "small.txt", "--after-output", "small-after.txt", "--json"});
  ASSERT_EQ(ran.exit, 0) << ran.err;
  EXPECT_GT(ran.json()["nodes_before"], 10000);
  EXPECT_LE(ran.json()["nodes"], 7);
  EXPECT_EQ(ran.json()["signature"], "read/writer-behind-view");
  EXPECT_EQ(Copyproof({"verify", "small.txt", "small-after.txt"}).exit, 1);
}

TEST_F(ReduceCommandTest, KeepsTheUsersNamesForACopyOrARuleSet) {
  Write("in.graph", Chain(10));
  for (const Words& way : {Words{"--copy", "guard"}, Words{"--rules", "ge"}, Words{}}) {
    Words arguments = {"reduce", "in.graph", "-o", "out.graph"};
    arguments.insert(arguments.end(), way.begin(), way.end());
    EXPECT_THAT(Copyproof(arguments).out, HasSubstr("signature: read/writer-behind-view"));
    EXPECT_THAT(Read("out.graph"), HasSubstr("guard = TensorMove("));
  }
}

TEST_F(ReduceCommandTest, FollowsTheUsersOwnTest) {
  Write("in.graph", Chain(10));
  ASSERT_EQ(Copyproof({"reduce", "in.graph", "-o", "out.graph", "--test", "grep -q '= Squeeze' {in}"}).exit,
            0);
  EXPECT_EQ(Read("out.graph"), "f0 = Data(0)\nview = Squeeze(f0)\nreturn f0\n");
}

TEST_F(ReduceCommandTest, WritesNothingWhenNothingFails) {
  Write("in.graph", Chain(4));
  for (const auto& [way, message] :
       std::vector<std::pair<Words, std::string>>{{{"--copy", "m1"}, "not refuted"},
                                                  {{"--copy", "f1"}, "no copy named 'f1'"},
                                                  {{"in.graph"}, "not refuted"},
                                                  {{"--test", "false"}, "does not exit with 0"},
                                                  {{"--test", "./no-such-program"}, "no-such-program"},
                                                  {{"--test", "true", "--rules", "ge"}, "only one of"}}) {
    Words arguments = {"reduce", "-o", "out.graph", "in.graph"};
    arguments.insert(arguments.end(), way.begin(), way.end());
    const Ran ran = Copyproof(arguments);
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  EXPECT_THAT(Listing(), ElementsAre("in.graph"));
}

}  // namespace
}  // namespace copyproof::cli
