#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "tests/differential/support.h"
#include "tests/parse.h"

namespace copyproof::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kHarmless = "x = Data(0); f = Relu(x); m = TensorMove(f); return m";
constexpr const char* kWithSqrt =
    "x = Data(0); f = Neg(x); s = Sqrt(f); m = TensorMove(s); g = Abs(m); return g";
constexpr const char* kViewHidesWriter =
    "x = Data(0); e = Neg(x); f = Transpose(e); m = TensorMove(f); v = Reshape(m)\n"
    "w = InplaceRelu(inout v); r = MatMul(f, w); a = Abs(r); return a";

// A killed process lingers until its new parent reaps it.
bool EndsSoon(const std::string& id) {
  for (int tries = 0; tries < 2000; ++tries) {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", std::stoi(id))), status);
    if (status.empty() || status.find(") Z ") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

TEST_F(DiffCommand, PassesTheGraphAsGeTextWithItsOptions) {
  Write("pass.sh", R"(grep -q 'type: "TensorMove"' "$1" && cp "$3" seen && cp "$1" "$2")");
  const Ran ran = Diff({"--pass", "sh pass.sh {in} {out} {options}", Write("a.graph", kHarmless), "--option",
                        "ge.exec.inputReuseMemIndexes=0", "--json"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.printed,
              HasSubstr(R"("outcomes":{"proved":1},"findings":[],"known":{},"missed":{"basic":1})"));
  EXPECT_EQ(Read("seen"), "ge.exec.inputReuseMemIndexes=0\n");
  EXPECT_FALSE(fs::exists(Path("findings")));
}

TEST_F(DiffCommand, SavesAWrongDeletionThatReplaysUntilItIsKnown) {
  const Words arguments = {"--pass",
                           ShellQuoted(COPYPROOF_BINARY) + " optimize {in} -o {out} --rules ge --no-verify",
                           Write("a.graph", kViewHidesWriter)};
  const Ran ran = Diff(arguments);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.printed, HasSubstr("1 graph: 1 wrong deletion; 1 new finding, 0 known"));
  const std::string folder = "findings/through_result-view/";
  EXPECT_LE(Parse(Read(folder + "before.graph")).Nodes().size(), 7);
  EXPECT_THAT(Read(folder + "after.graph"), Not(HasSubstr("TensorMove")));
  EXPECT_THAT(Read(folder + "story.txt"), HasSubstr("refuted (read)"));
  EXPECT_THAT(Read(folder + "picture.svg"), HasSubstr("<svg"));
  EXPECT_THAT(Read(folder + "finding.json"), HasSubstr("\"version\": 1"));
  EXPECT_EQ(RunProgram({Path(folder + "replay.sh")}).status, 1);

  const std::string known = Write("known", "\xEF\xBB\xBF# ours\r\n\r\nthrough/result-view  # filed\r\n");
  const Ran accepted = RunProgram({Path(folder + "replay.sh"), "--known", known});
  EXPECT_EQ(accepted.status, 0);
  EXPECT_THAT(accepted.printed, HasSubstr("known: through/result-view (1 graph)"));
}

TEST_F(DiffCommand, ReplacesAFindingButKeepsOthersFiles) {
  const Words arguments = {"--rules", "ge", Write("a.graph", kViewHidesWriter), "--findings", "deep/down"};
  Diff(arguments);
  const std::string folder = "deep/down/through_result-view/";
  Write(folder + "notes", "mine");
  Write(folder + "log.txt", "stale");
  EXPECT_EQ(Diff(arguments).status, 1);
  EXPECT_EQ(Read(folder + "notes"), "mine");
  EXPECT_FALSE(fs::exists(Path(folder + "log.txt")));
  EXPECT_EQ(std::distance(fs::directory_iterator(Path("deep/down")), {}), 1);
}

TEST_F(DiffCommand, ReportsEachWayToFailAndGoesOn) {
  const std::vector<std::pair<std::string, std::string>> failures = {
      {"kill -KILL $$", "crash_SIGKILL"},
      {"echo sorry; exit 7", "crash_exit-7"},
      {"exit 0", "unreadable_nothing"},
      {R"(mkfifo "$2"; exit 0)", "unreadable_nothing"},
      {R"(echo '}{' > "$2"; exit 0)", "unreadable_garbage"},
      {R"(truncate -s 3G "$2"; exit 0)", "unreadable_oversized"},
      {R"(truncate -s 3G "$2"; sleep 600)", "unreadable_oversized"},
      {R"(head -c 20M /dev/zero | gzip > "$2"; exit 0)", "unreadable_oversized"},
      {R"sh(echo 'z = Other()' > "$2"; exit 0)sh", "unreadable_other-graph"}};
  for (const auto& [failure, folder] : failures) {
    Write("pass.sh", fmt::format(R"(if grep -q Sqrt "$1"; then {}; fi; cp "$1" "$2")", failure));
    const Ran ran = Diff({"--pass", "sh pass.sh {in} {out}", "--jobs", "1", Write("a.graph", kWithSqrt),
                          Write("b.graph", kHarmless)});
    EXPECT_EQ(ran.status, 1) << failure;
    EXPECT_THAT(ran.printed, HasSubstr("2 graphs: 1 proved, 1 ")) << failure;
    EXPECT_THAT(Read("findings/" + folder + "/before.graph"),
                AllOf(HasSubstr("Sqrt"), Not(HasSubstr("Neg"))));
  }
  EXPECT_EQ(Read("findings/crash_exit-7/log.txt"), "sorry\n");
  EXPECT_EQ(Read("findings/unreadable_garbage/output"), "}{\n");
}

TEST_F(DiffCommand, KillsAHangWithItsChildren) {
  Write("pass.sh", R"(if grep -q Sqrt "$1"; then sleep 600 & echo $! > child; wait; fi; cp "$1" "$2")");
  const Ran ran = Diff({"--pass", "sh pass.sh {in} {out}", "--timeout", "2", "--jobs", "1",
                        Write("b.graph", kHarmless), Write("a.graph", kWithSqrt)});
  EXPECT_THAT(ran.printed, HasSubstr("2 graphs: 1 proved, 1 hang"));
  EXPECT_THAT(Read("findings/hang/before.graph"), HasSubstr("Sqrt"));
  EXPECT_TRUE(EndsSoon(Read("child")));
}

TEST_F(DiffCommand, KeepsTheOriginalFileIfOnlyItShowsTheFault) {
  Write("pass.sh", R"(! grep -q mystery "$1" && cp "$1" "$2")");
  const std::string dump = R"(graph { op { name: "a" type: "Op" attr { key: "mystery" value { i: 1 } } } })";
  EXPECT_THAT(Diff({"--pass", "sh pass.sh {in} {out}", Write("a.txt", dump)}).printed,
              HasSubstr("Not reduced"));
  EXPECT_EQ(RunProgram({Path("findings/crash_exit-1/replay.sh")}).status, 1);
}

TEST_F(DiffCommand, LeavesNothingBehindWhenInterrupted) {
  Write("pass.sh", "sleep 600 & echo $! > child; kill -INT $PPID; wait");
  const Ran ran = Diff({"--pass", "sh pass.sh {in} {out}", "--timeout", "500", "--jobs", "1"});
  EXPECT_EQ(ran.status, 128 + SIGINT);
  EXPECT_THAT(ran.printed, HasSubstr("interrupted"));
  EXPECT_TRUE(EndsSoon(Read("child")));
  EXPECT_FALSE(fs::exists(Path("findings")));
}

// One child stays in the pass's group, one makes a group, and one makes a session and is orphaned.
constexpr const char* kPassWithChildren = R"(
echo '{"protocol": 1}'
sleep 600 & echo $$ $! > ids
timeout 600 sleep 600 & echo $! >> ids
(setsid sh -c 'echo $$ > daemon; exec sleep 600' &)
until test -s daemon; do sleep 0.01; done
cat daemon >> ids
touch ready
eval "$1"
)";

TEST_F(DiffCommand, TakesEveryProcessOfThePassWithIt) {
  struct Case {
    Words pass;
    std::string then;  // Is done to `diff` once the pass runs.
  };
  Write("pass.sh", kPassWithChildren);
  for (const auto& [pass, then] :
       std::vector<Case>{{{"--pass", "sh pass.sh wait {in} {out}"}, "kill -KILL $!"},
                         {{"--worker", "sh pass.sh wait"}, "kill -KILL $!"},
                         {{"--pass", "sh pass.sh wait {in} {out}"}, "kill -TERM $!"},
                         {{"--pass", "sh pass.sh exit {in} {out}"}, ":"}}) {
    for (const char* stale : {"ready", "daemon"}) fs::remove(Path(stale));
    // The shell stays, or its own end would be what kills them.
    Words words = {
        "sh", "-c",
        fmt::format(R"("$@" >&2 & until test -e "$0"; do sleep 0.01; done; {}; wait; echo; read a)", then),
        Path("ready")};
    for (const std::string& word : Command({pass[0], pass[1], "--timeout", "500", "--reduce-seconds", "0",
                                            "--no-save", Write("a.graph", kHarmless)})) {
      words.push_back(word);
    }
    const auto shell = Process::Start(words, Process::Talk::kLines).value();
    ASSERT_EQ(shell->Await({Seconds(600)}), Process::Event::kLine) << shell->TakeLog();
    std::istringstream ids(Read("ids"));
    int count = 0;
    for (std::string id; ids >> id; ++count)
      EXPECT_TRUE(EndsSoon(id)) << pass[1] << ", " << then << ", " << count;
    EXPECT_EQ(count, 4);
  }
}

TEST_F(DiffCommand, KeepsOnlyTheEndOfWhatAPassPrints) {
  Write("pass.sh", "head -c 50000000 /dev/zero; head -c 50000000 /dev/zero >&2; echo last; exit 3");
  Diff({"--pass", "sh pass.sh {in} {out}", "--reduce-seconds", "0", Write("a.graph", kHarmless)});
  const std::string log = Read("findings/crash_exit-3/log.txt");
  EXPECT_EQ(log.size(), 16384);
  EXPECT_TRUE(log.ends_with("last\n"));
}

constexpr const char* kWorker = R"(
import json, os, shutil, sys, time
print("started", file=open("starts", "a"))
print("a banner", json.dumps({"protocol": 1, "format": "graph"}), sep="\n", flush=True)
for request in map(json.loads, sys.stdin):
    reply = {"id": request["id"], "kept": {"m": "too-hard"}}
    if "Sqrt" in open(request["in"]).read():
        exec(sys.argv[1])
    shutil.copy(request["in"], request["out"])
    print(json.dumps(reply), flush=True)
)";

TEST_F(DiffCommand, KeepsAWorkerUntilItFails) {
  struct Case {
    std::string failure;
    std::string printed;
    std::size_t starts;
  };
  Write("worker.py", kWorker);
  const std::string harmless = Write("b.graph", kHarmless);
  for (const auto& [failure, printed, starts] :
       std::vector<Case>{{"reply['skip'] = 'not mine'", "a.graph: not mine", 1},
                         {"reply['error'] = 'oops'", "crash/error", 1},
                         {"os._exit(0)", "crash/exit-0", 2},
                         {"print('noise')", "unreadable/reply", 2},
                         {"while True: print('[' * 9999, end='')", "unreadable/oversized", 2},
                         {"reply['id'] = 0", "unreadable/reply", 2},
                         {"time.sleep(600)", "found hang", 2}}) {
    Write("starts", "");
    const Ran ran =
        Diff({"--worker", "python3 worker.py " + ShellQuoted(failure), "--jobs", "1", "--timeout", "2",
              "--reduce-seconds", "0", "--no-save", harmless, Write("a.graph", kWithSqrt), harmless});
    EXPECT_THAT(ran.printed,
                AllOf(HasSubstr(printed), HasSubstr("3 graphs: 2 proved"), HasSubstr("2  too-hard")));
    EXPECT_EQ(std::ranges::count(Read("starts"), '\n'), starts) << failure;
  }
}

TEST_F(DiffCommand, RefusesBadUsage) {
  const std::string graph = Write("a.graph", kHarmless);
  for (const auto& [arguments, message] : std::vector<std::pair<Words, std::string>>{
           {{}, "exactly one of"},
           {{"--rules", "ge", "--pass", "cp {in} {out}"}, "exactly one of"},
           {{"--pass", "cp {in}"}, "needs {in}, the graph to read, and {out}"},
           {{"--pass", "cp '{in} {out}"}, "never closed"},
           {{"--pass", "./absent {in} {out}"}, "cannot run './absent'"},
           {{"--worker", "sh -c 'echo no module >&2; exit 1'"}, "no module"},
           {{"--worker", R"(echo '{"protocol": 2}')"}, "version 1"},
           {{"--worker", R"(echo '{"protocol": 1, "format": "onnx"}')"}, "format"},
           {{"--rules", "ge", "--timeout", "0"}, "--timeout"},
           {{"--rules", "ge", "--option", "a=b"}, "needs FILES"},
           {{"--rules", "ge", "--without", "loops", graph}, "cannot go with FILES"},
           {{"--rules", "ge", "--waive", "speed"}, "'speed' is not one of"},
           {{"--rules", "ge", "--junit", graph, graph}, "would replace"},
           {{"--rules", "ge", "absent.graph"}, "absent.graph"},
           {{"--rules", "ge", Write("bad.graph", "f = Relu(nobody)")}, "bad.graph:1"},
           {{"--rules", "ge", "--known", Write("known", "hang\ntwo words")}, "known:2"},
           {{"--rules", "ge", "--findings", graph + "/below"}, "not a folder"}}) {
    const Ran ran = Diff(arguments);
    EXPECT_EQ(ran.status, 2) << message;
    EXPECT_THAT(ran.printed, HasSubstr(message));
  }
}

TEST_F(DiffCommand, KnowsEachWrongDeletionInTheCatalogueOfGe) {
  Words arguments = {"--rules", "ge", "--known", COPYPROOF_SOURCE_DIR "/corpus/known/ge.txt"};
  std::size_t cases = 0;
  for (const auto& entry : fs::directory_iterator(COPYPROOF_SOURCE_DIR "/corpus/cases/ge")) {
    arguments.push_back(entry.path());
    ++cases;
  }
  const Ran ran = Diff(arguments);
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.printed, HasSubstr(fmt::format("{0} graphs: {0} wrong deletions; 0 new findings", cases)));
}

TEST_F(DiffCommand, FindsSixCausesInGeFromNothing) {
  EXPECT_EQ(Diff({"--rules", "ge", "--count", "500", "--jobs", "1"}).status, 1);
  std::size_t small_findings = 0;
  for (const auto& entry : fs::directory_iterator(Path("findings"))) {
    small_findings += Parse(ReadWholeFile(entry.path() / "before.graph").value()).Nodes().size() <= 8 ? 1 : 0;
  }
  EXPECT_GE(small_findings, 6);
}

TEST_F(DiffCommand, FindsInductorsWrongResultAndRealTensorsConfirmIt) {
  const std::string worker = COPYPROOF_SOURCE_DIR "/scripts/inductor/worker";
  if (const Ran check = RunProgram({worker, "check"}); check.status != 0) GTEST_SKIP() << check.printed;
  const Ran ran = Diff({"--worker", ShellQuoted(worker), "--profile", "functional", "--seed", "1", "--count",
                        "1000", "--jobs", "1"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.printed, Not(HasSubstr("skipped")));
  Words confirm = {worker, "confirm", Write("a.graph", kHarmless)};
  for (const auto& entry : fs::directory_iterator(Path("findings"))) confirm.push_back(entry.path());
  const Ran confirmed = RunProgram(confirm);
  EXPECT_EQ(confirmed.status, 1);
  EXPECT_THAT(confirmed.printed, HasSubstr("a.graph: not confirmed"));
  EXPECT_THAT(confirmed.printed,
              testing::ContainsRegex("state_writer: confirmed: [^\n]* ends with other values"));
  for (std::size_t k = 3; k < confirm.size(); ++k)
    EXPECT_THAT(confirmed.printed, HasSubstr(confirm[k] + ": confirmed"));
}

}  // namespace
}  // namespace copyproof::test
