// verify FOLDER --each.
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kOtherProgram = "x = Data(0); y = Neg(x); return y";

class EachTest : public CommandTest {
 protected:
  static void Dump(const std::string& name, std::string_view graph) {
    Write("source.graph", graph);
    fs::create_directories(fs::path("dumps/" + name).parent_path());
    EXPECT_EQ(Copyproof({"convert", "source.graph", "-o", "dumps/" + name}).exit, 0);
  }

  static Ran Each(Words flags = {}) {
    flags.insert(flags.begin(), {"verify", "dumps", "--each"});
    return Copyproof(flags);
  }

  // "GRAPH: PASS VERDICT" for each step.
  static Words Steps() {
    const json report = Each({"--json"}).json();
    Words steps;
    for (const json& step : report.at("steps")) {
      steps.push_back(step.at("graph").get<std::string>() + ": " + step.at("pass").get<std::string>() + " " +
                      step.value("verdict", "error"));
    }
    return steps;
  }
};

TEST_F(EachTest, NamesTheFirstPassThatBreaksEachOfGesGraphs) {
  Dump("ge_proto_8_graph_1_PreRunBegin.txt", kGuarded);
  Dump("ge_proto_9_graph_10_PreRunBegin.txt", kOtherProgram);
  Dump("ge_proto_10_graph_1_Harmless.txt", kGuarded);
  Dump("ge_proto_00011_graph_10_Harmless.txt", kOtherProgram);
  Dump("GE_PROTO_100_graph_1_Harmful.TXT", kUnguarded);
  Dump("ge_proto_101_graph_1_Harmless.txt", kUnguarded);
  Dump("ge_proto_102_graph_1_PreRunBegin.txt", kOtherProgram);
  Dump("ge_proto_103_graph_1_Harmless.txt", kOtherProgram);
  Write("dumps/ge_onnx_10_graph_1_Harmless.pbtxt", "ir_version: 3");
  EXPECT_THAT(Steps(),
              ElementsAre("graph 1: Harmless proved", "graph 1: Harmful refuted", "graph 1: Harmless proved",
                          "graph 1 (compilation 2): Harmless proved", "graph 10: Harmless proved"));
  const Ran ran = Each({"--junit", "dumps/j.xml"});
  EXPECT_EQ(ran.exit, 1);
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("graph 1: the first step that breaks something is dump 100 (Harmful)"),
                    HasSubstr("5 steps: 4 proved, 1 refuted"), HasSubstr("passed over dumps/ge_onnx_10")));
  EXPECT_THAT(Read("dumps/j.xml"), HasSubstr(R"(tests="6" failures="1" errors="0" skipped="1")"));
  const json first = Each({"--json", "--junit", "dumps/j.xml"}).json().at("first_refuted");
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(first[0].at("before"), "dumps/ge_proto_10_graph_1_Harmless.txt");
}

TEST_F(EachTest, FollowsTorchairsNamesAndListsWhatIsNoGeGraph) {
  Dump("model__0/001_aot_forward_original_ge_graph.txt", kGuarded);
  Dump("model__0/001_aot_backward_original_ge_graph.txt", kOtherProgram);
  Dump("model__0/002_aot_backward_optimized_ge_graph.txt", kOtherProgram);
  Dump("model__0/003_aot_forward_graph_after_drop_copies.txt", kGuarded);
  Write("dumps/model__0/000_aot_forward_graph.txt", "class GraphModule:\n    def forward(self, x):\n");
  Write("dumps/model__0/002_notes.txt", "Nothing to see here.\n");
  Write("dumps/model__0/004_timings.json", "{}");
  Write("dumps/debug.log", "");
  ASSERT_EQ(RunProgram({"gzip", "--keep", "dumps/model__0/001_aot_forward_original_ge_graph.txt"}).exit, 0);
  EXPECT_THAT(Steps(), ElementsAre("graph in model__0: drop_copies proved",
                                   "backward graph in model__0: optimized_ge_graph proved"));
  const Ran ran = Each({"--json"});
  EXPECT_EQ(ran.exit, 0);
  EXPECT_EQ(ran.json().at("passed_over").size(), 5);
}

TEST_F(EachTest, AStepThatCannotBeComparedIsNeverProved) {
  Dump("1_start.graph", kOtherProgram);
  Dump("2_fuse.graph", kGuarded);
  Dump("3_idle.graph", kGuarded);
  Ran ran = Each({"--json"});
  EXPECT_EQ(ran.exit, 2);
  EXPECT_FALSE(ran.json().contains("verdict"));
  EXPECT_EQ(ran.json().at("checked"), false);
  EXPECT_THAT(ran.err, HasSubstr("2_fuse.graph: cannot be compared"));

  Dump("4_drop.graph", kUnguarded);
  ran = Each();
  EXPECT_EQ(ran.exit, 1);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("(fuse): not compared"), HasSubstr("an earlier step has no verdict")));
}

TEST_F(EachTest, ADamagedDumpIsAnErrorAndHidesNoMistake) {
  Dump("1_start.txt", kGuarded);
  Dump("3_drop.txt", kUnguarded);
  for (const std::string& damaged :
       {Read("dumps/1_start.txt").substr(0, 100), std::string(), std::string(64, '\0'),
        "[INFO] dumping\n" + Read("dumps/1_start.txt"), std::string("x = Data(0")}) {
    Write("dumps/2_cut.txt", damaged);
    EXPECT_THAT(Steps(), ElementsAre("graph: cut error", "graph: drop refuted"));
  }
}

TEST_F(EachTest, StepsUnderDifferentOptionsAreAnError) {
  const std::string program = "x = Data(0); f = Neg(x); r = Abs(x); ";
  const std::string copying = program + "m = TensorMove(f) after r; return m, r";
  Dump("1_start.graph", "option ge.exec.outputReuseInputMemIndexes \"0,0\"; " + copying);
  Dump("2_same.graph", copying);
  Dump("3_drop.graph", program + "return f, r");
  const Ran ran = Each();
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr("2_same.graph: its donations or pairs differ"));
  EXPECT_EQ(Each({"--option", "ge.exec.outputReuseInputMemIndexes=0,0"}).exit, 1);
}

TEST_F(EachTest, TwoDumpsWithOneNumberAreAnError) {
  Dump("1_start.txt", kGuarded);
  Dump("2_drop.txt", kGuarded);
  Dump("2_drop (1).txt", kUnguarded);
  const Ran ran = Each();
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr("2_drop (1).txt"));
}

TEST_F(EachTest, DoesNotPassByJudgingNothing) {
  fs::create_directory("dumps");
  EXPECT_EQ(Each().exit, 2);
  Dump("ge_proto_1_graph_1_Build.txt", kGuarded);
  Dump("ge_proto_2_graph_2_Build.txt", kGuarded);
  const Ran ran = Each();
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("nothing was judged"), HasSubstr("graph 2 is not judged")));
}

TEST_F(EachTest, ParallelJobsChangeNoOutput) {
  for (int k = 0; k < 6; ++k) Dump(std::to_string(k) + "_pass.txt", k % 3 == 2 ? kUnguarded : kGuarded);
  Write("dumps/3_pass.txt", "graph {");
  const Ran one = Each({"-j", "1"});
  const Ran three = Each({"-j", "3"});
  EXPECT_EQ(one.exit, 1);
  EXPECT_EQ(std::tie(one.exit, one.out, one.err), std::tie(three.exit, three.out, three.err));
}

}  // namespace
}  // namespace copyproof::cli
