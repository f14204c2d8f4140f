#include <atomic>
#include <stdexcept>

#include "fuzz/differential/differential.h"
#include "fuzz/differential/signatures.h"
#include "graph/traversal.h"
#include "tests/differential/support.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

void DeleteEveryCopy(Graph& graph) {
  for (const NodeId copy : TensorMoves(graph)) Apply(PlanDeletion(graph, copy), graph);
}

DiffSettings OnRandom(std::uint64_t count) {
  return {.specimens = GeneratedSpecimens(1, {.features = {Feature::kViews, Feature::kWriters}}),
          .count = count,
          .duration = Seconds(1e6)};
}

DiffSettings OnGraph(const std::string& text) {
  return {.specimens = [text](std::uint64_t) { return Specimen{"given", {test::Parse(text)}}; }, .count = 1};
}

TEST(Words, AreSplitAsAShellWouldButNeverExpanded) {
  EXPECT_THAT(SplitWords(R"( a  'b c'"d\"\e" f\ g '' $HOME * ; )").value(),
              ElementsAre("a", R"(b cd"\e)", "f g", "", "$HOME", "*", ";"));
  EXPECT_FALSE(SplitWords("a 'b"));
  EXPECT_FALSE(SplitWords("  "));
}

TEST(Words, AreSubstitutedOnce) {
  EXPECT_THAT(Substitute({"--in={in}{out}", "{other}"}, {{"{in}", "a {out}"}, {"{out}", "b"}}),
              ElementsAre("--in=a {out}b", "{other}"));
}

TEST(Words, SurviveAShellOnceQuoted) {
  for (const std::string word : {"", "plain", "it's", "$(a) `b` \"c\" \\ * ~ #", "two\nlines", "图"}) {
    EXPECT_EQ(test::RunProgram({"sh", "-c", "printf '[%s]' " + ShellQuoted(word)}).printed, "[" + word + "]");
  }
}

TEST(Signatures, AreToldFromOtherWords) {
  for (const char* good :
       {"hang", "wrong-result", "crash/SIGSEGV", "crash/exit-1", "unreadable/other-graph",
        "through/call+reuse", "protected/copy-gone", "overlap/loop-slots", "my_rule-2/read"}) {
    EXPECT_TRUE(IsSignature(good)) << good;
  }
  for (const char* bad : {"crash", "crash/", "through/", "through/view", "through/reuse+call",
                          "through/call+", "read/writter", "reed/writer", "Rule/read", "findings/hang"}) {
    EXPECT_FALSE(IsSignature(bad)) << bad;
  }
}

TEST(Signatures, CanAllBeListedAsKnown) {
  const DiffReport report =
      RunDifferential(InProcess(DeleteEveryCopy), {.specimens = GeneratedSpecimens(1, FullProfile()),
                                                   .count = 200,
                                                   .duration = Seconds(1e6),
                                                   .reduction_limit = Seconds(0),
                                                   .prover = {.budget = 100000}})
          .value();
  EXPECT_GE(report.hits.size(), 20);
  for (const auto& [signature, hits] : report.hits) EXPECT_TRUE(IsSignature(signature)) << signature;
}

TEST(Differential, FindsNothingInASoundPass) {
  const DiffReport report = RunDifferential(RuleSetSubject(RuleSet::kMaximal), OnRandom(40)).value();
  EXPECT_THAT(report.outcomes, ElementsAre(Pair(TrialKind::kProved, 40)));
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_THAT(report.missed, IsEmpty());
}

TEST(Differential, ReducesWrongDeletionsAndKeepsOneOfEach) {
  DiffSettings settings = OnRandom(40);
  settings.jobs = 3;
  const DiffReport report = RunDifferential(InProcess(DeleteEveryCopy), settings).value();
  EXPECT_EQ(report.graphs, 40);
  ASSERT_GE(report.findings.size(), 2);
  EXPECT_GT(report.outcomes.at(TrialKind::kWrongDeletion), report.findings.size());
  Prover prover;
  for (const auto& [signature, finding] : report.findings) {
    Graph after = finding.before.graph;
    DeleteEveryCopy(after);
    EXPECT_EQ(JudgeTrial(finding.before.graph, {.after = after}, prover).signature, signature);
    EXPECT_EQ(finding.reduction, Reduction::kMinimal);
    EXPECT_LE(finding.before.graph.Nodes().size(), 8) << PrintNotation(finding.before.graph);
  }
}

TEST(Differential, NamesOnlyTheLinksThatTheFaultNeeds) {
  const DiffSettings settings = OnGraph(
      "x = Data(0); c = PartitionedCall(x) { a = Data(0); return a }\n"
      "v = Squeeze(c); m = TensorMove(v); return m");
  EXPECT_THAT(RunDifferential(RuleSetSubject(RuleSet::kGe), settings)->hits,
              ElementsAre(Key("through/source-view")));
  EXPECT_THAT(RunDifferential(InProcess(DeleteEveryCopy), settings)->hits,
              ElementsAre(Key("output-alias/input")));
}

TEST(Differential, FoldsAFindingIntoOneWithFewerLinks) {
  DiffSettings settings = OnGraph(
      "option ge.exec.outputReuseInputMemIndexes \"0,1\"; x = Data(0); m = TensorMove(x); return m, m");
  int announced = 0;
  settings.on_finding = [&](const Finding&) { return ++announced, Expected<void>(); };
  EXPECT_THAT(RunDifferential(RuleSetSubject(RuleSet::kGe), settings)->findings,
              ElementsAre(Key("through/paired-input+paired-output")));
  settings.known = {"through/paired-input"};
  EXPECT_THAT(RunDifferential(RuleSetSubject(RuleSet::kGe), settings)->hits,
              ElementsAre(Pair("through/paired-input", 1)));
  EXPECT_EQ(announced, 1);
}

TEST(Differential, OnlyCountsWhatIsKnown) {
  DiffSettings settings = OnGraph("x = Data(0); m = TensorMove(x); return m");
  settings.known = {"output-alias/input"};
  const DiffReport report = RunDifferential(InProcess(DeleteEveryCopy), settings).value();
  EXPECT_THAT(report.hits, ElementsAre(Pair("output-alias/input", 1)));
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Differential, KnowsAFaultAtAWriteBackByItsReleasedSignature) {
  DiffSettings settings = OnGraph(
      "x = Data(0); y = Data(1); m = TensorMove(x); a = Assign(inout x, y) after m; b = Assign(inout y, m) "
      "after a");
  EXPECT_THAT(RunDifferential(InProcess(DeleteEveryCopy), settings)->findings,
              ElementsAre(Key("state/writer")));
  settings.known = {"read/writer"};
  EXPECT_THAT(RunDifferential(InProcess(DeleteEveryCopy), settings)->findings, IsEmpty());
}

TEST(Differential, CountsAnOutputThatAWriteBackSpoilsAsTheState) {
  DiffSettings settings = OnGraph(
      "x = Data(0); y = Data(1); m = TensorMove(y); a = Assign(inout y, x) after m\n"
      "b = Assign(inout x, m) after a; return x");
  settings.known = {"state/writer"};
  const DiffReport report = RunDifferential(InProcess(DeleteEveryCopy), settings).value();
  EXPECT_THAT(report.hits, ElementsAre(Pair("state/writer", 1)));
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Differential, CountsMissedDeletionsByCause) {
  const DiffSettings settings = OnGraph(
      "x = Data(0); f = Relu(x); easy = TensorMove(f); read = TensorMove(x); g = MatMul(easy, read)\n"
      "needed = TensorMove(x); return g, needed");
  const DiffReport idle = RunDifferential(InProcess([](Graph&) {}), settings).value();
  EXPECT_THAT(idle.missed, ElementsAre(Pair("basic", 1), Pair(testing::StartsWith("beyond-basic/"), 1)));
  EXPECT_THAT(idle.findings, IsEmpty());
  EXPECT_THAT(RunDifferential(RuleSetSubject(RuleSet::kGe), settings)->missed,
              ElementsAre(Pair("ge-input", 1)));
}

TEST(Differential, ReducesAnExceptionToWhatCausesIt) {
  const auto pass = [](Graph& graph) {
    for (const NodeId id : graph.Nodes()) {
      if (graph.role(id) == Role::kView) throw std::runtime_error("a view");
    }
  };
  const DiffReport report = RunDifferential(InProcess(pass), OnRandom(20)).value();
  ASSERT_THAT(report.findings, ElementsAre(Key("crash/exception")));
  EXPECT_LE(report.findings.begin()->second.before.graph.Nodes().size(), 3);
  EXPECT_GT(report.outcomes.at(TrialKind::kProved), 0);
}

TEST(Differential, KeepsAFaultThatDoesNotComeAgainUnreduced) {
  std::atomic<bool> first = true;
  const auto pass = [&](Graph&) {
    if (first.exchange(false)) throw std::runtime_error("once");
  };
  const DiffReport report =
      RunDifferential(InProcess(pass), OnGraph("x = Data(0); f = Relu(x); return f")).value();
  EXPECT_EQ(report.findings.at("crash/exception").reduction, Reduction::kNotReproduced);
  EXPECT_EQ(report.findings.at("crash/exception").before.graph.Nodes().size(), 3);
}

TEST(Differential, TellsAnInvalidGraphFromAnotherOne) {
  const DiffSettings settings = OnGraph("x = Data(0); f = Relu(x); return f");
  const auto make_cycle = [](Graph& graph) { graph.AddControl({0, 0}); };
  const auto add_operator = [](Graph& graph) { graph.AddNode(kRoot, {.name = "new", .type = "Op"}); };
  EXPECT_THAT(RunDifferential(InProcess(make_cycle), settings)->hits, ElementsAre(Key("unreadable/garbage")));
  EXPECT_THAT(RunDifferential(InProcess(add_operator), settings)->hits,
              ElementsAre(Key("unreadable/other-graph")));
}

TEST(Differential, StopsWhenAskedOrWhenAFindingCannotBeKept) {
  std::stop_source stop;
  DiffSettings settings = OnRandom(1000);
  settings.stop = stop.get_token();
  settings.on_progress = [&](std::uint64_t graphs) { graphs == 3 && stop.request_stop(); };
  EXPECT_EQ(RunDifferential(InProcess([](Graph&) {}), settings)->graphs, 3);

  settings = OnRandom(1000);
  settings.on_finding = [](const Finding&) -> Expected<void> { return Fail("full"); };
  EXPECT_EQ(RunDifferential(InProcess(DeleteEveryCopy), settings).error().message, "full");
}

}  // namespace
}  // namespace copyproof
