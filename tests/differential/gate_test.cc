// `diff` as a gate in CI: what it counts, what it reports, and how a finding is replayed elsewhere.
#include "tests/differential/support.h"

namespace copyproof::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kHarmless = "x = Data(0); f = Relu(x); m = TensorMove(f); return m";
constexpr const char* kReturnsInput = "x = Data(0); m = TensorMove(x); return m";
constexpr const char* kViewOfInput = "x = Data(0); v = Squeeze(x); m = TensorMove(v); return m";

TEST_F(DiffCommand, WarnsOfARunThatJudgesNoDeletionAndCanRequireSome) {
  const std::string graph = Write("a.graph", kHarmless);
  const Ran idle = Diff({"--pass", "cp {in} {out}", graph});
  EXPECT_EQ(idle.status, 0);
  EXPECT_THAT(idle.printed, HasSubstr("warning: NO DELETION WAS JUDGED"));

  const Ran enough = Diff({"--rules", "basic", graph, graph, "--require", "2", "--json"});
  EXPECT_EQ(enough.status, 0);
  EXPECT_THAT(enough.printed, AllOf(HasSubstr(R"("deletions":2)"), Not(HasSubstr("NO DELETION"))));

  const Ran too_few = Diff({"--rules", "basic", graph, graph, "--require", "3", "--junit", "report.xml"});
  EXPECT_EQ(too_few.status, 1);
  EXPECT_THAT(too_few.printed, HasSubstr("2 deletions judged, and --require asks for 3"));
  EXPECT_THAT(Read("report.xml"), HasSubstr("<failure"));
}

TEST_F(DiffCommand, ChecksTheKnownListAndNamesWhatItNeverSaw) {
  const std::string graph = Write("a.graph", kViewOfInput);
  const Ran ran = Diff({"--rules", "ge", graph, "--known", Write("known", "through/source-view\nhang")});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.printed, AllOf(HasSubstr("not seen: hang"), Not(HasSubstr("not seen: through"))));

  const Ran typo = Diff({"--rules", "ge", graph, "--known", Write("known", "hang\nthrough_source-view")});
  EXPECT_EQ(typo.status, 2);
  EXPECT_THAT(typo.printed, HasSubstr("known:2: 'through_source-view' is not a signature"));
}

TEST_F(DiffCommand, ReportsNewFindingsToCiAndKnownOnesAsSkipped) {
  Words arguments = {"--rules", "ge",    Write("a.graph", kViewOfInput), "--junit", "j.xml",
                     "--sarif", "s.json"};
  EXPECT_EQ(Diff(arguments).status, 1);
  EXPECT_THAT(Read("j.xml"), AllOf(HasSubstr("<failure"), HasSubstr("through/source-view")));
  EXPECT_THAT(Read("s.json"), AllOf(HasSubstr("ruleId"), HasSubstr("a.graph")));
  arguments.insert(arguments.end(), {"--known", Write("known", "through/source-view")});
  EXPECT_EQ(Diff(arguments).status, 0);
  EXPECT_THAT(Read("j.xml"), AllOf(Not(HasSubstr("<failure")), HasSubstr("<skipped")));
  EXPECT_THAT(Read("s.json"), Not(HasSubstr("ruleId")));
}

TEST_F(DiffCommand, LeavesNoGreenReportAfterAnError) {
  const std::string graph = Write("a.graph", kHarmless);
  EXPECT_EQ(Diff({"--rules", "basic", graph, "--junit", "j.xml"}).status, 0);
  EXPECT_EQ(Diff({"--pass", "./missing {in} {out}", graph, "--junit", "j.xml"}).status, 2);
  EXPECT_THAT(Read("j.xml"), HasSubstr("<error"));
}

TEST_F(DiffCommand, CountsNoRenamedCopyAsDeleted) {
  const std::string graph = Write("a.graph", "x = Data(0); m = TensorMove(x); return m");
  Write("renamed.graph", "x = Data(0); n = TensorMove(x); return n");
  const Ran ran = Diff({"--pass", R"(sh -c 'cp renamed.graph "$1"' {in} {out})", graph});
  EXPECT_THAT(ran.printed, HasSubstr("0 deletions judged\n1 graph: 1 proved"));
}

TEST_F(DiffCommand, ExcusesNoSignalThatAScriptPassesOn) {
  const std::string graph = Write("a.graph", "x = Data(0); f = Add(x, _); return f");
  for (const auto& [exit, status] : {std::pair("1", 0), std::pair("139", 1)}) {
    Write("pass.sh", std::string(R"(grep -q ', _' "$1" && exit )") + exit + R"(; cp "$1" "$2")");
    EXPECT_EQ(Diff({"--pass", "sh pass.sh {in} {out}", "--format", "graph", graph, "--no-save"}).status,
              status);
  }
}

TEST_F(DiffCommand, LeavesAFeatureOut) {
  Write("pass.sh", R"(! grep -q While "$1" && cp "$1" "$2")");
  Words arguments = {"--pass",   "sh pass.sh {in} {out}", "--count", "25", "--reduce-seconds", "0",
                     "--no-save"};
  EXPECT_EQ(Diff(arguments).status, 1);
  arguments.insert(arguments.end(), {"--without", "loops"});
  EXPECT_EQ(Diff(arguments).status, 0);
}

TEST_F(DiffCommand, ReplaysWithTheCheckoutAtHandOrWithAnotherPass) {
  const std::string worker = R"(echo '{"protocol": 1}'; read request; exit )";
  Write("pass.sh", worker + "7");
  Write("effects", "");
  Diff({"--worker", "sh " + ShellQuoted(Path("pass.sh")), "--effects", "effects", "--format", "graph",
        "--waive", "output-alias", "--reduce-seconds", "0", Write("a.graph", kReturnsInput)});
  const std::string script = "findings/crash_exit-7/replay.sh";
  const auto replay = [&](const std::string& from, const std::string& path, Words words = {}) {
    words.insert(words.begin(), {"env", "-C", Path(from), Path(path)});
    return RunProgram(words).printed;
  };
  fs::create_directory(Path("other"));
  fs::copy(Path("findings"), Path("other/findings"), fs::copy_options::recursive);
  Write("other/pass.sh", worker + "8");
  EXPECT_THAT(replay("tmp", script), HasSubstr("crash/exit-7"));
  EXPECT_THAT(replay("other", script), HasSubstr("crash/exit-8"));

  fs::rename(Path("effects"), Path("other/effects"));
  fs::remove(Path("pass.sh"));
  EXPECT_THAT(replay("tmp", "other/" + script), HasSubstr("crash/exit-8"));

  Write("tmp/mine.sh", R"(grep -q 'Data(0)' "$1" && echo 'x = Data(0); return x' > "$2")");
  EXPECT_THAT(
      replay("tmp", "other/" + script, {"--pass", "sh mine.sh {in} {out} --format x", "--timeout=99"}),
      HasSubstr("waiving output-alias\n1 graph: 1 proved"));
}

}  // namespace
}  // namespace copyproof::test
