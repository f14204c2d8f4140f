// What a worker can say beyond its output: a contract, a first graph, labels, and the result of a real run.
#include <fmt/format.h>

#include "tests/differential/support.h"

namespace copyproof::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Its arguments are the greeting's keys, and the code for each kind of request. It deletes each TensorMove.
constexpr const char* kWorker = R"py(
import json, os, re, sys
def save(path, text):
    with open(path, "w") as file:
        file.write(text)
def without_copies(text):
    while copy := re.search(r"^(\w+) = TensorMove\((\w+)\).*\n", text, re.M):
        text = re.sub(rf"\b{copy[1]}\b", copy[2], text.replace(copy[0], ""))
    return text
print(json.dumps({"protocol": 1, "format": "graph", **eval(f"dict({sys.argv[1]})")}), flush=True)
for request in map(json.loads, sys.stdin):
    reply, text = {"id": request["id"]}, open(request["in"]).read().replace("; ", "\n")
    if "confirm" in request:
        print("run", file=open("runs", "a"), flush=True)
        exec(sys.argv[3])
    else:
        save(request["out"], without_copies(text))
        exec(sys.argv[2])
    print(json.dumps(reply), flush=True)
)py";

constexpr const char* kHarmless = "x = Data(0); f = Relu(x); m = TensorMove(f); return m";
constexpr const char* kReturnsInput = "x = Data(0); f = Neg(x); m = TensorMove(x); return m, f";

class WorkerContract : public DiffCommand {
 protected:
  struct Fake {
    std::string greeting;
    std::string on_graph;
    std::string on_confirm;
  };

  Ran Try(const Fake& fake, const std::string& graph, Words flags = {}) const {
    Write("worker.py", kWorker);
    Write("runs", "");
    flags.insert(flags.end(), {Write("a.graph", graph), "--jobs", "1", "--worker",
                               fmt::format("python3 -S worker.py {} {} {}", ShellQuoted(fake.greeting),
                                           ShellQuoted(fake.on_graph), ShellQuoted(fake.on_confirm))});
    return Diff(flags);
  }

  static std::string Gives(const std::string& first, const std::string& out) {
    return fmt::format("save(request['first'], '''{}'''); save(request['out'], '''{}''')", first, out);
  }
};

TEST_F(WorkerContract, JoinsItsWaiversWithTheUsers) {
  EXPECT_EQ(Try({}, kReturnsInput).status, 1);
  const Ran ran = Try({"waive=['output-alias']"}, kReturnsInput, {"--waive", "order"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.printed, HasSubstr("1 deletion judged, waiving output-alias, order\n1 graph: 1 proved"));
}

TEST_F(WorkerContract, MustBeWellFormed) {
  for (const auto& [greeting, message] : std::vector<std::pair<std::string, std::string>>{
           {"waive=['speed']", "'speed', which is no obligation"},
           {"waive='read output state output-alias overlap order protected layout'.split()",
            "nothing to judge"},
           {"waive='order'", "\"waive\" is not a list"},
           {"total_order='yes'", "\"total_order\" is neither"},
           {"confirms=1", "\"confirms\" is neither"}}) {
    const Ran ran = Try({greeting}, kHarmless);
    EXPECT_EQ(ran.status, 2) << greeting;
    EXPECT_THAT(ran.printed, HasSubstr(message));
  }
}

TEST_F(WorkerContract, RunsEachBodyInFileOrderIfOrderIsTotal) {
  const auto graph = [](const std::string& body) {
    return "x = Data(0); c = PartitionedCall(x) { a = Data(0); f = Relu(a); " + body +
           "; return r, w }; return c, c:1";
  };
  const std::string first = graph("m = TensorMove(f); r = Neg(f); w = Update(inout m)");
  const std::string in_time = Gives(first, graph("r = Neg(f); w = Update(inout f)"));
  const std::string too_late = Gives(first, graph("w = Update(inout f); r = Neg(f)"));
  EXPECT_THAT(Try({"", in_time}, kHarmless).printed, HasSubstr("1 wrong deletion"));
  EXPECT_THAT(Try({"total_order=True", in_time}, kHarmless).printed, HasSubstr("1 proved"));
  EXPECT_THAT(Try({"total_order=True", too_late}, kHarmless).printed, HasSubstr("1 wrong deletion"));
}

TEST_F(WorkerContract, IsJudgedAgainstItsOwnFirstGraphAndOptions) {
  const std::string first = "y = Data(0); own = TensorMove(y); return own";
  const std::string out = "y = Data(0); return y";
  const std::string donation = "option ge.exec.inputReuseMemIndexes \"0\"\n";
  EXPECT_EQ(Try({"", Gives(donation + first, donation + out)}, kHarmless).status, 0);
  EXPECT_EQ(Try({"", Gives(donation + first, out)}, kHarmless).status, 0);
  EXPECT_EQ(Try({"", Gives(first, out)}, donation + kHarmless, {"--reduce-seconds", "0"}).status, 1);
  const std::string folder = "findings/output-alias_input/";
  EXPECT_THAT(Read(folder + "before.graph"), HasSubstr("Relu"));
  for (const char* file : {"first.graph", "story.txt", "picture.dot"})
    EXPECT_THAT(Read(folder + file), HasSubstr("own"));
}

TEST_F(WorkerContract, IsAtFaultForAFirstGraphThatRacesOrIsNone) {
  const std::string racy = "x = Data(0); f = Relu(x); r = Neg(f); w = Update(inout f); return r, w";
  EXPECT_THAT(Try({"", Gives(racy, racy)}, kHarmless).printed,
              AllOf(HasSubstr("found unreadable/first-graph"), HasSubstr("'w' and 'r' race")));
  EXPECT_THAT(Try({"", Gives("}{", racy)}, kHarmless).printed, HasSubstr("found unreadable/first-graph"));
}

TEST_F(WorkerContract, NamesAFindingForItsLabel) {
  for (const auto& [labels, signature] : std::vector<std::pair<std::string, std::string>>{
           {"{name: 'own_rule' for name in re.findall(r'(\\w+) = TensorMove', text)} | {'*': 'rest'}",
            "own_rule/output-alias"},
           {"{'another': 'own_rule', '*': 'rest'}", "rest/output-alias"},
           {"{'another': 'own_rule'}", "output-alias/input"},
           {"{'*': '../up'}", "unreadable/reply"}}) {
    const Fake fake = {"", "reply['deleted'] = " + labels};
    EXPECT_THAT(Try(fake, kReturnsInput).printed, HasSubstr(signature + ": 1 graph, reduced to"));
    EXPECT_EQ(Try(fake, kReturnsInput, {"--known", Write("known", signature)}).status, 0);
  }
}

TEST_F(WorkerContract, ConfirmsASavedFindingOnceItIsReduced) {
  const std::string folder = "findings/output-alias_input/";
  const Ran ran = Try({"confirms=True", "", R"(
os.chdir(request["confirm"])
for name in "repro.txt", "story.txt", "finding.json", "first.graph": save(name, text)
save("huge", "x" * 9000000); os.mkdir("folder"); os.symlink("repro.txt", "link")
os.chdir(sys.path[0])
reply["differs"] = "1 for 2")"},
                      kReturnsInput);
  EXPECT_THAT(ran.printed, HasSubstr("Confirmed by a real run: 1 for 2"));
  EXPECT_EQ(Read("runs"), "run\n");
  EXPECT_THAT(Read(folder + "repro.txt"), AllOf(HasSubstr("TensorMove"), Not(HasSubstr("Neg"))));
  EXPECT_THAT(Read(folder + "story.txt"), HasSubstr("refuted"));
  EXPECT_THAT(Read(folder + "finding.json"),
              AllOf(HasSubstr(R"("confirmed": true)"), HasSubstr(R"("difference": "1 for 2")")));
  for (const char* name : {"first.graph", "huge", "folder", "link"})
    EXPECT_FALSE(fs::exists(Path(folder + name))) << name;

  Try({"confirms=True", "", "reply['skip'] = 'no compiler'"}, kReturnsInput);
  EXPECT_THAT(Read(folder + "finding.json"),
              AllOf(HasSubstr(R"("confirmed": false)"), HasSubstr("no compiler")));
  EXPECT_FALSE(fs::exists(Path(folder + "repro.txt")));
}

TEST_F(WorkerContract, RunsASampleOfTheProvedGraphs) {
  const Words four_more(4, Write("b.graph", kHarmless));
  const auto counts = [&](const Fake& fake, const std::string& every) {
    Words flags = four_more;
    flags.insert(flags.end(), {"--json", "--run-every", every});
    const Ran ran = Try(fake, kHarmless, flags);
    EXPECT_THAT(ran.printed, HasSubstr(R"("outcomes":{"proved":5})"));
    return ran.printed;
  };
  EXPECT_THAT(counts({"confirms=True"}, "2"), HasSubstr(R"("ran":3,"not_run":0)"));
  EXPECT_THAT(counts({"confirms=True"}, "0"), HasSubstr(R"("ran":0,"not_run":0)"));
  EXPECT_THAT(counts({}, "2"), HasSubstr(R"("ran":0,"not_run":0)"));
  EXPECT_THAT(counts({"confirms=True", "", "os._exit(9)"}, "4"), HasSubstr(R"("ran":0,"not_run":2)"));
}

TEST_F(WorkerContract, ReducesAWrongResultOfAProvedGraph) {
  const Ran ran =
      Try({"confirms=True", "",
           "save(request['confirm'] + '/report.md', text)\nif 'Relu' in text: reply['differs'] = 'off'"},
          "x = Data(0); e = Neg(x); f = Relu(e); m = TensorMove(f); return m");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.printed, HasSubstr("1 graph: 1 wrong result; 1 new finding"));
  EXPECT_THAT(Read("findings/wrong-result/report.md"), AllOf(HasSubstr("Relu"), Not(HasSubstr("Neg"))));
  EXPECT_THAT(RunProgram({Path("findings/wrong-result/replay.sh")}).printed, HasSubstr("1 wrong result"));
}

}  // namespace
}  // namespace copyproof::test
