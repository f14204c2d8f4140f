// optimize and verify, end to end.
#include <fmt/format.h>

#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;

// GE's rules do not see the store.
constexpr std::string_view kFoolsGe =
    "x = Data(0); s = Variable(); f = Relu(x); m = TensorMove(f) into s; r = Relu(m); return r";

using OptimizeTest = CommandTest;

TEST_F(OptimizeTest, ListsEachCopyAndWritesAGraphThatVerifies) {
  const Ran ran = Copyproof({"optimize", kExample, "-o", "b.air"});
  EXPECT_EQ(ran.exit, 0);
  EXPECT_EQ(ran.err, "");
  EXPECT_THAT(ran.out,
              AllOf(ContainsRegex("deleted +q_copy +64.0 KiB"), ContainsRegex("kept +scores_copy +2.0 MiB"),
                    HasSubstr("Deleted 2 copies (128.0 KiB), with proof; kept 3."),
                    HasSubstr("--rules maximal would save 1 more copy and 128.0 MiB more."),
                    ContainsRegex("reading .* pass .* proofs .* writing")));
  const json verified = Copyproof({"verify", kExample, "b.air", "--json"}).json();
  EXPECT_EQ(verified.at("verdict"), "proved");
  EXPECT_THAT(verified.at("deleted").get<Words>(), UnorderedElementsAre("q_copy", "out_copy"));
}

TEST_F(OptimizeTest, ReportsAsJson) {
  const json report =
      Copyproof({"optimize", kExample, "-o", "b.graph", "--rules", "maximal", "--json"}).json();
  EXPECT_THAT(report.at("deleted").get<Words>(), UnorderedElementsAre("q_copy", "out_copy", "k_cache_copy"));
  EXPECT_EQ(report.at("verified"), true);
  EXPECT_EQ(report.at("saved").at("bytes"), (128 << 20) + (128 << 10));
  EXPECT_EQ(report.at("copies").size(), 5);
  EXPECT_EQ(report.at("copies").back().at("fate"), "kept");
  EXPECT_EQ(report.at("seconds").size(), 5);
}

TEST_F(OptimizeTest, AddsAndReportsEdgesOnlyWhenAsked) {
  Write("a.graph", kGuarded);
  Words words = {"optimize", "a.graph", "-o", "b.graph", "--rules", "maximal"};
  EXPECT_THAT(Copyproof(words).out, StartsWith("kept"));
  words.emplace_back("--add-edges");
  EXPECT_THAT(Copyproof(words).out, AllOf(StartsWith("deleted"), HasSubstr("the control edge 'r' → 'w'")));
  EXPECT_THAT(Read("b.graph"), HasSubstr("after r"));
}

TEST_F(OptimizeTest, KeepsACopyWhoseDeletionIsRefuted) {
  Write("a.graph", kFoolsGe);
  Words words = {"optimize", "a.graph", "-o", "b.graph", "--rules", "ge"};
  const Ran checked = Copyproof(words);
  EXPECT_EQ(checked.exit, 1);
  EXPECT_THAT(checked.out,
              AllOf(StartsWith("rejected m"), HasSubstr("variable 's' ends with the wrong contents")));
  EXPECT_THAT(Read("b.graph"), HasSubstr("TensorMove"));

  words.emplace_back("--no-verify");
  const Ran unchecked = Copyproof(words);
  EXPECT_EQ(unchecked.exit, 0);
  EXPECT_THAT(unchecked.out, HasSubstr("WITHOUT proof"));
  EXPECT_THAT(Read("b.graph"), Not(HasSubstr("TensorMove")));
}

TEST_F(OptimizeTest, KeepsACopyWhenTheBudgetEnds) {
  Write("a.graph", kFoolsGe);
  const Ran ran =
      Copyproof({"optimize", "a.graph", "-o", "b.graph", "--rules", "ge", "--budget", "1", "--json"});
  EXPECT_EQ(ran.exit, 3);
  EXPECT_THAT(ran.out, AllOf(HasSubstr(R"("verdict":"unknown")"), HasSubstr("budget")));
}

TEST_F(OptimizeTest, WarnsOfARaceInItsInput) {
  Write("a.graph", kUnguarded);
  const Ran ran = Copyproof({"optimize", "a.graph", "-o", "b.graph", "--json"});
  EXPECT_EQ(ran.exit, 0);
  EXPECT_THAT(ran.err, HasSubstr("warning: a.graph races already: 'w' writes a buffer that 'r' uses"));
  EXPECT_EQ(ran.json().at("warnings").size(), 1);
}

TEST_F(OptimizeTest, TheMemoSavesQueries) {
  std::string layers = "w0 = Data(0)\n";
  for (int k = 1; k <= 10; ++k) {
    layers +=
        fmt::format("f{0} = Relu(w{1}); m{0} = TensorMove(f{0}); w{0} = Scatter(inout m{0})\n", k, k - 1);
  }
  Write("a.graph", layers + "return w10");
  const json with = Copyproof({"optimize", "a.graph", "-o", "b.graph", "--json"}).json();
  const json without = Copyproof({"optimize", "a.graph", "-o", "b.graph", "--json", "--no-memo"}).json();
  EXPECT_EQ(with.at("deleted"), without.at("deleted"));
  EXPECT_EQ(without.at("prover").at("memo_hits"), 0);
  EXPECT_LT(with.at("prover").at("solver_calls"), without.at("prover").at("solver_calls"));
}

TEST_F(OptimizeTest, AnotherSolverAgreesWithTheDumpedQueries) {
  if (!Installed("cvc5")) GTEST_SKIP() << "cvc5 is not installed";
  ASSERT_EQ(Copyproof({"explain", kExample, "--dump-smt", "new/smt"}).exit, 0);
  std::set<std::string> answers;
  for (const std::string& name : Listing("new/smt")) {
    const std::string out = RunProgram({"cvc5", "--incremental", "new/smt/" + name}).out;
    const std::string answer = out.substr(0, out.find('\n'));
    EXPECT_THAT(Read("new/smt/" + name), HasSubstr(":status " + answer + ")")) << name;
    answers.insert(answer);
  }
  EXPECT_THAT(answers, UnorderedElementsAre("sat", "unsat"));
}

class VerifyTest : public CommandTest {
 protected:
  static std::string Refutation(std::string_view before, std::string_view after) {
    Write("a.graph", before);
    Write("b.graph", after);
    const Ran ran = Copyproof({"verify", "a.graph", "b.graph"});
    EXPECT_EQ(ran.exit, 1) << ran.err;
    return ran.out;
  }
};

TEST_F(VerifyTest, TellsAConflictAsThreeSteps) {
  EXPECT_EQ(Refutation(kGuarded, kUnguarded),
            "refuted (read): without 'm', 'r' reads the wrong contents\n"
            "  1. 'f' writes what 'r' should read\n"
            "  2. 'w' writes other contents in its place\n"
            "  3. 'r' reads operand 0, and sees what 'w' wrote\n"
            "  This happens only under some schedules, such as 'f' → 'w' → 'r'.\n");
  const json report = Copyproof({"verify", "a.graph", "b.graph", "--json"}).json();
  EXPECT_EQ(report.at("verdict"), "refuted");
  const json& failure = report.at("counterexample");
  EXPECT_EQ(failure.at("obligation"), "read");
  EXPECT_EQ(failure.at("copy"), "m");
  EXPECT_EQ(failure.at("expected").at("node"), "f");
  EXPECT_EQ(failure.at("overwriter").at("node"), "w");
  EXPECT_EQ(failure.at("at").at("node"), "r");
  EXPECT_EQ(failure.at("schedules"), "some");
}

TEST_F(VerifyTest, TellsTheBranchesAndTrips) {
  constexpr std::string_view kBranch = R"(x = Data(0); f = Relu(x); {}
      c = If(x, {}) {{ a = Data(1); return a }} {{ b = Data(1); w = Scatter(inout b); return w }}
      r = Add(f, c); return r)";
  EXPECT_THAT(Refutation(fmt::format(kBranch, "m = TensorMove(f)", "m"), fmt::format(kBranch, "", "f")),
              HasSubstr("This happens when 'c' takes its else branch, under every schedule."));
  constexpr std::string_view kLoop = R"(x = Data(0); f = Relu(x); {}
      l = While({}) {{ a = Data(0); k = IsFinite(a); return k }} {{ b = Data(0); n = Sqrt(b); return n }}
      r = Add(f, l); return r)";
  EXPECT_THAT(
      Refutation(fmt::format(kLoop, "m = TensorMove(f)", "m"), fmt::format(kLoop, "", "f")),
      AllOf(HasSubstr("the copy-back of 'l' in trip 1 writes"), ContainsRegex("when 'l' makes [0-9] trip")));
}

TEST_F(VerifyTest, HasWordsForEveryObligation) {
  EXPECT_THAT(Refutation("x = Data(0); f = Relu(x); m = TensorMove(f); w = Scatter(inout m); return f",
                         "x = Data(0); f = Relu(x); w = Scatter(inout f); return f"),
              HasSubstr("(output): without 'm', output 0 ends with the wrong contents"));
  EXPECT_THAT(
      Refutation("x = Data(0); m = TensorMove(x); w = Scatter(inout m)", "x = Data(0); w = Scatter(inout x)"),
      AllOf(HasSubstr("(state)"), HasSubstr("1. input 'x' should keep"),
            HasSubstr("ends with what 'w' wrote")));
  EXPECT_THAT(Refutation("c = Const(); m = TensorMove(c); return m", "c = Const(); return c"),
              HasSubstr("(output-alias): without 'm', output 0 is the buffer of constant 'c'"));
  EXPECT_THAT(Refutation("x = Data(0); f = Relu(x); m = TensorMove(f); return f, m",
                         "x = Data(0); f = Relu(x); return f, f"),
              HasSubstr("outputs 0 and 1 are one buffer"));
  EXPECT_THAT(Refutation("x = Data(0); f = Relu(x); m = TensorMove(f); w = Scatter(inout m, f)",
                         "x = Data(0); f = Relu(x); w = Scatter(inout f, f)"),
              AllOf(HasSubstr("(overlap)"), HasSubstr("its operand 1")));
  EXPECT_THAT(
      Refutation("x = Data(0); a = Relu(x); b = Abs(x) after a", "x = Data(0); a = Relu(x); b = Abs(x)"),
      HasSubstr("(order): 'b' can run before 'a'"));
  EXPECT_THAT(Refutation("x = Data(0); m = TensorMove(x) pinned; r = Relu(m)", "x = Data(0); r = Relu(x)"),
              HasSubstr("(protected): the protected copy 'm' is gone"));
}

TEST_F(VerifyTest, TakesTheOptionsFromTheFirstFile) {
  const std::string donated = "option ge.exec.inputReuseMemIndexes \"0\"\n";
  const std::string before = "x = Data(0); m = TensorMove(x); w = Scatter(inout m)";
  const std::string after = "x = Data(0); w = Scatter(inout x)";
  EXPECT_THAT(Refutation(before, donated + after), HasSubstr("(state)"));
  Write("a.graph", donated + before);
  Write("b.graph", after);
  EXPECT_EQ(Copyproof({"verify", "a.graph", "b.graph"}).exit, 0);
  EXPECT_EQ(Copyproof({"verify", "a.graph", "b.graph", "--option", "ge.exec.inputReuseMemIndexes="}).exit, 1);
}

TEST_F(VerifyTest, RefusesASecondFileWithOtherOptions) {
  const auto write = [](const char* path, std::string_view donated) {
    Write(path, fmt::format("option ge.exec.inputReuseMemIndexes \"{}\"; x = Data(0); y = Data(1)", donated));
  };
  write("a.graph", "0,1");
  write("b.graph", "1, 0");
  Words words = {"verify", "a.graph", "b.graph"};
  EXPECT_EQ(Copyproof(words).exit, 0);
  write("b.graph", "1");
  words.insert(words.end(), {"--option", "ge.exec.outputReuseInputMemIndexes="});
  const Ran ran = Copyproof(words);
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr("ge.exec.inputReuseMemIndexes is '1', and the first graph's is '0,1'"));
  words.back() = "ge.exec.inputReuseMemIndexes=1";
  EXPECT_EQ(Copyproof(words).exit, 0);
}

TEST_F(VerifyTest, TellsHowACopyThatMustStayIsLost) {
  const auto graph = [](std::string_view marker, std::string_view read) {
    return fmt::format("x = Data(0); m = TensorMove(x) {}; r = Add(m, {})", marker, read);
  };
  EXPECT_THAT(Refutation(graph("pinned", "m"), graph("pinned", "x")),
              AllOf(HasSubstr("(protected): 'r' goes round the protected copy 'm'"), HasSubstr("operand 1")));
  EXPECT_THAT(Refutation(graph("pinned", "m"), graph("", "m")), HasSubstr("'m' has lost its marker"));
  EXPECT_THAT(Refutation(graph("converts", "m"), graph("converts", "x")),
              HasSubstr("(layout): 'r' goes round the converting copy 'm'"));
  EXPECT_THAT(Refutation(graph("converts", "m"), "x = Data(0); r = Add(x, x)"),
              HasSubstr("(layout): the converting copy 'm' is gone"));
}

TEST_F(VerifyTest, TellsARewiredOperandAsThat) {
  const std::string start = "x = Data(0); f = Neg(x); e = Abs(x); g = Scatter(inout e); ";
  EXPECT_THAT(Refutation(start + "m = TensorMove(f); v = Reshape(m) after g; r = Relu(v); return r",
                         start + "v = Reshape(g) after f; r = Relu(v); return r"),
              AllOf(HasSubstr("'v' now takes operand 0 from 'g', and no longer from 'f'"),
                    Not(HasSubstr("in its place")), Not(HasSubstr("without"))));
  const json failure = Copyproof({"verify", "a.graph", "b.graph", "--json"}).json().at("counterexample");
  EXPECT_EQ(failure.at("rewired").at("is").at("node"), "g");
  EXPECT_THAT(
      Refutation(start + "h = Exp(x) after f, g; return f, h", start + "h = Exp(x) after f, g; return g, h"),
      HasSubstr("is rewired"));
}

TEST_F(VerifyTest, NamesThePairThatCausesAnOverlap) {
  const std::string start = "option ge.exec.outputReuseInputMemIndexes \"1,0\"; y = Data(0); x = Data(1); ";
  EXPECT_THAT(
      Refutation(start + "m = TensorMove(x); f = Transpose(m); return f",
                 start + "f = Transpose(x); return f"),
      HasSubstr(
          "input 'x' and output 0 have one address, by the pair 1,0 in ge.exec.outputReuseInputMemIndexes"));
}

TEST_F(VerifyTest, ListsEveryWrongDeletionWithItsOwnStory) {
  const std::string pair = COPYPROOF_SOURCE_DIR "/corpus/cases/regressions/each-wrong-deletion-has-its-story";
  Words command = {"verify", pair + ".graph", pair + ".after.graph"};
  EXPECT_THAT(Copyproof(command).out, AllOf(StartsWith("refuted (output): without 'm1', output 1 "),
                                            HasSubstr("wrong (output): without 'm2', output 2 "),
                                            HasSubstr("2 deletions are wrong by themselves.")));
  command.push_back("--json");
  const json report = Copyproof(command).json();
  const json& wrong = report.at("wrong");
  ASSERT_EQ(wrong.size(), 2);
  EXPECT_EQ(wrong[0].at("counterexample"), report.at("counterexample"));
  EXPECT_EQ(wrong[1].at("copy"), "m2");
  EXPECT_EQ(wrong[1].at("counterexample").at("overwriter").at("node"), "d");
}

TEST_F(VerifyTest, IsUnknownWhenMemoryRunsOut) {
  const auto capped = [](Words arguments) {
    arguments.insert(arguments.begin(), {"prlimit", "--as=200000000", COPYPROOF_BINARY});
    return RunProgram(arguments);
  };
  if (capped({"--version"}).exit != 0) GTEST_SKIP() << "this build does not start under a cap on memory";
  std::string writes = "f = Foo()\n";
  for (int k = 0; k < 120; ++k) writes += fmt::format("w{} = InplaceRelu(inout f)\n", k);
  Write("a.graph", writes + "m = TensorMove(f); k = TensorMove(m); u = TensorMove(m); r = Neg(k)");
  Write("b.graph", writes + "k = TensorMove(f); u = TensorMove(f); r = Neg(k)");
  const Ran ran = capped({"verify", "a.graph", "b.graph", "--json", "-j", "1"});
  EXPECT_EQ(ran.exit, 3);
  EXPECT_EQ(ran.json().at("cause"), "memory");
}

TEST_F(VerifyTest, IsUnknownWhenTheBudgetEnds) {
  Write("a.graph", kGuarded);
  Write("b.graph", kUnguarded);
  const Ran ran = Copyproof({"verify", "a.graph", "b.graph", "--budget", "1"});
  EXPECT_EQ(ran.exit, 3);
  EXPECT_THAT(ran.out, AllOf(StartsWith("unknown: "), HasSubstr("budget")));
  EXPECT_EQ(Copyproof({"verify", "a.graph", "b.graph", "--budget", "1", "--json"}).json().at("cause"),
            "budget");
}

}  // namespace
}  // namespace copyproof::cli
