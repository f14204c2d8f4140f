// verify, on a folder of GE's dumps.
#include <fmt/format.h>

#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class DumpFolderTest : public CommandTest {
 protected:
  static constexpr std::string_view kBefore = "PreRunAfterOptimizeGraphBeforeBuild";
  static constexpr std::string_view kAfter = "PreRunAfterOptimizeTensorMove";

  std::string Dump(std::string_view prefix, std::string_view stage, std::string_view graph) {
    Write("source.graph", graph);
    std::filesystem::create_directories("dumps/pid_7");
    const std::string path = fmt::format("dumps/pid_7/ge_proto_{:08}_{}{}.txt", ++counter_, prefix, stage);
    EXPECT_EQ(Copyproof({"convert", "source.graph", "-o", path}).exit, 0);
    return path;
  }

 private:
  int counter_ = 0;
};

TEST_F(DumpFolderTest, PairsTheDumpsOfEachCompilation) {
  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_2_", kBefore,
       "option ge.exec.inputReuseMemIndexes \"0\"; x = Data(0); m = TensorMove(x); return m");
  Dump("graph_1_", kAfter, kGuarded);
  Dump("graph_2_", "BeforeHandleMemConflict",
       "option ge.exec.inputReuseMemIndexes \"0\"; x = Data(0); return x");
  Dump("graph_2_", "Build", kUnguarded);
  EXPECT_EQ(Copyproof({"verify", "dumps"}).exit, 0);

  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_1_", kAfter, kUnguarded);
  const Ran ran = Copyproof({"verify", "dumps/pid_7/"});
  EXPECT_EQ(ran.exit, 1);
  EXPECT_THAT(ran.out,
              AllOf(StartsWith("graph 1: proved"), HasSubstr("graph 2: proved: 1 copy deleted"),
                    HasSubstr("graph 1 (compilation 2): refuted"), HasSubstr("may put a copy back")));
  const json report = Copyproof({"verify", "dumps", "--json"}).json();
  EXPECT_EQ(report.at("verdict"), "refuted");
  EXPECT_EQ(report.at("graphs").size(), 3);
}

TEST_F(DumpFolderTest, ParallelJobsChangeNoOutput) {
  for (int k = 0; k < 6; ++k) {
    const std::string prefix = fmt::format("graph_{}_", k);
    Dump(prefix, kBefore, k == 1 ? kUnguarded : kGuarded);
    const std::string after = Dump(prefix, kAfter, k % 2 == 0 ? kGuarded : kUnguarded);
    if (k == 2) Write(after, "graph {");
  }
  for (const Words& form : {Words{"--json"}, Words{"--later"}}) {
    const Ran one = Copyproof({"verify", "dumps", form[0], "-j", "1"});
    const Ran three = Copyproof({"verify", "dumps", form[0], "-j", "3"});
    EXPECT_EQ(one.exit, 1);
    EXPECT_THAT(one.err, AllOf(HasSubstr("races already"), HasSubstr("error: graph 2")));
    EXPECT_EQ(std::tie(one.exit, one.out, one.err), std::tie(three.exit, three.out, three.err));
  }
}

TEST_F(DumpFolderTest, JudgesTheLaterDumpOnRequest) {
  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_1_", kAfter, kUnguarded);
  Dump("graph_1_", "PreRunAfterMemConflictProc",
       "x = Data(0); f = Transpose(x); r = Relu(f); i = Identity(f); w = Scatter(inout i); return r, w");
  const json graph = Copyproof({"verify", "dumps", "--later", "--json"}).json().at("graphs").at(0);
  EXPECT_EQ(graph.at("verdict"), "refuted");
  EXPECT_EQ(graph.at("later").at("verdict"), "proved");
  EXPECT_EQ(graph.at("later").at("inserted"), Words{"i"});
}

TEST_F(DumpFolderTest, SaysWhatToSetForAMissingDump) {
  const auto advises = AllOf(HasSubstr(fmt::format("DUMP_GRAPH_LEVEL='{}|{}", kBefore, kAfter)));
  EXPECT_THAT(Copyproof({"verify", "."}).err, advises);
  Dump("", kBefore, kGuarded);
  EXPECT_THAT(Copyproof({"verify", "dumps"}).err, advises);

  // A graph that was not judged is never hidden behind one that was proved.
  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_1_", kAfter, kGuarded);
  const Ran ran = Copyproof({"verify", "dumps", "--json"});
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, advises);
  EXPECT_FALSE(ran.json().contains("verdict"));
  EXPECT_EQ(ran.json().at("graphs").at(1).at("verdict"), "proved");
}

TEST_F(DumpFolderTest, WarnsIfTheOptionsWereNotRecorded) {
  constexpr std::string_view kBare =
      R"(graph { op { name: "x" type: "Data" output_desc {} }
                 op { name: "m" type: "TensorMove" input: "x:0" input_desc {} output_desc {} } })";
  Write(fmt::format("ge_proto_00001_{}.txt", kBefore), kBare);
  Write(fmt::format("ge_proto_00002_{}.txt", kAfter), kBare);
  EXPECT_THAT(Copyproof({"verify", "."}).err, HasSubstr("does not record its options"));
  EXPECT_EQ(Copyproof({"verify", ".", "--option", "ge.exec.inputReuseMemIndexes="}).err, "");
}

std::string EndingIn(const std::string& path, std::string_view ending) {
  return path.substr(0, path.rfind('.')) + std::string(ending);
}

TEST_F(DumpFolderTest, FindsADumpWhoseNameWasChanged) {
  Dump("graph_1_", kBefore, kGuarded);
  const std::string after = Dump("graph_1_", kAfter, kUnguarded);
  for (const char* ending : {".TXT", " (1).txt", " - Copy.txt", ".txt.bak"}) {
    fs::rename(after, EndingIn(after, ending));
    EXPECT_EQ(Copyproof({"verify", "dumps"}).exit, 1) << ending;
    fs::rename(EndingIn(after, ending), after);
  }
  ASSERT_EQ(RunProgram({"gzip", "--keep", after}).exit, 0);
  EXPECT_EQ(Copyproof({"verify", "dumps", "--json"}).json().at("graphs").size(), 1);
}

TEST_F(DumpFolderTest, JudgesOrReportsEachDumpThatDiffersFromItsNamesake) {
  const std::string before = Dump("graph_1_", kBefore, kGuarded);
  const std::string after = Dump("graph_1_", kAfter, kGuarded);
  const std::string wrong = Dump("graph_1_", kAfter, kUnguarded);
  Ran ran = Copyproof({"verify", "dumps"});
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr(wrong));

  fs::rename(wrong, EndingIn(after, " (1).txt"));
  ran = Copyproof({"verify", "dumps"});
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr(" (1).txt"));

  fs::copy(before, EndingIn(before, " (1).txt"));
  EXPECT_THAT(Copyproof({"verify", "dumps"}).out, HasSubstr("graph 1 (1) in pid_7: refuted"));
}

TEST_F(DumpFolderTest, JudgesBothNamesOfTheAfterStageIfTheyDiffer) {
  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_1_", kAfter, kGuarded);
  fs::remove(Dump("graph_1_", "BeforeHandleMemConflict", kGuarded));
  Dump("graph_1_", "BeforeHandleMemConflict", kUnguarded);
  EXPECT_EQ(Copyproof({"verify", "dumps"}).exit, 1);
}

TEST_F(DumpFolderTest, FollowsLinksOnce) {
  Dump("graph_1_", kBefore, kGuarded);
  const std::string after = Dump("graph_1_", kAfter, kUnguarded);
  fs::rename(after, "elsewhere.txt");
  fs::create_symlink(fs::absolute("elsewhere.txt"), after);
  fs::create_directory("top");
  fs::create_symlink("../dumps", "top/linked");
  fs::create_symlink("pid_7", "dumps/latest");
  fs::create_symlink("..", "dumps/pid_7/loop");
  fs::create_symlink("..", "top/up");
  fs::create_symlink("nowhere", "top/dangling");
  const json report = Copyproof({"verify", "top", "--json"}).json();
  EXPECT_EQ(report.at("verdict"), "refuted");
  ASSERT_EQ(report.at("graphs").size(), 1);
  EXPECT_EQ(report.at("graphs").at(0).at("name"), "graph 1 in linked/pid_7");
  EXPECT_THAT(report.at("warnings").get<Words>(),
              ElementsAre(HasSubstr("top/dangling"), HasSubstr("top/up")));

  fs::remove("elsewhere.txt");
  const Ran ran = Copyproof({"verify", "dumps"});
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr(after));
}

TEST_F(DumpFolderTest, WarnsOfWhatOnlyLooksLikeADump) {
  Dump("graph_1_", kBefore, kGuarded);
  Dump("graph_1_", kAfter, kGuarded);
  Write(fmt::format("dumps/pid_7/ge_onnx_00000002_graph_1_{}.pbtxt", kAfter), "");
  Write(fmt::format("dumps/pid_7/ge_onnx_00000004_graph_2_{}.pbtxt", kAfter), "");
  Write(fmt::format("dumps/pid_7/old_{}.txt", kAfter), "");
  EXPECT_THAT(Copyproof({"verify", "dumps", "--json"}).json().at("warnings").get<Words>(),
              ElementsAre(HasSubstr("old_"), HasSubstr("graph_2_")));
}

TEST_F(DumpFolderTest, RefusesAnAfterDumpWithOtherOptions) {
  Dump("graph_1_", kBefore, "option ge.exec.inputReuseMemIndexes \"0\"; x = Data(0)");
  Dump("graph_1_", kAfter, "option ge.exec.inputReuseMemIndexes \"\"; x = Data(0)");
  EXPECT_THAT(Copyproof({"verify", "dumps"}).err, HasSubstr("its option ge.exec.inputReuseMemIndexes"));
  EXPECT_EQ(Copyproof({"verify", "dumps", "--option", "ge.exec.inputReuseMemIndexes=0"}).exit, 0);
}

}  // namespace
}  // namespace copyproof::cli
