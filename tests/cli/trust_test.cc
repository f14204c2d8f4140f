// What the commands say of all that they take on trust, and of the files that users really bring.
#include <array>
#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kOwnOperator =
    "v = Variable(); f = Relu(v); m = TensorMove(f); u = Mine(m); return u";
constexpr std::string_view kRacing =
    "x = Data(0); f = Relu(x); w = Scatter(inout f); m = TensorMove(f); r = Abs(m); o = Neg(f); return r, o";

class TrustTest : public CommandTest {
 protected:
  static void WriteAsGe(const std::string& path, std::string_view graph) {
    Write("source.graph", graph);
    ASSERT_EQ(Copyproof({"convert", "source.graph", "-o", path}).exit, 0);
  }
  static Words Assumes(const json& object) { return object.at("assumes").get<Words>(); }
  static json FirstCopy(Words arguments) {
    arguments.emplace_back("--json");
    return Copyproof(arguments).json().at("copies").at(0);
  }
};

TEST_F(TrustTest, AnUnknownTypeIsAssumedOnlyInGesFiles) {
  WriteAsGe("a.txt", kOwnOperator);
  EXPECT_THAT(Assumes(Copyproof({"explain", "source.graph", "--json"}).json()), IsEmpty());
  for (Words words : {Words{"explain", "a.txt"},
                      {"optimize", "a.txt", "-o", "b.txt"},
                      {"verify", "source.graph", "b.txt"}}) {
    EXPECT_THAT(Copyproof(words).out, HasSubstr("'Mine: writes 0'")) << words[0];
    words.emplace_back("--json");
    EXPECT_THAT(Assumes(Copyproof(words).json()), ElementsAre(HasSubstr("Mine"))) << words[0];
  }
}

TEST_F(TrustTest, StrictRefusesAnUnknownTypeUntilItIsDeclared) {
  WriteAsGe("a.txt", kOwnOperator);
  const json copy = FirstCopy({"explain", "a.txt", "--strict"});
  EXPECT_EQ(copy.at("status"), "unknown");
  EXPECT_EQ(copy.at("cause"), "assumption");
  EXPECT_THAT(Assumes(copy), ElementsAre(HasSubstr("Mine")));
  EXPECT_EQ(Copyproof({"optimize", "a.txt", "-o", "b.txt", "--strict"}).exit, 3);
  EXPECT_EQ(Copyproof({"optimize", "a.txt", "-o", "b.txt", "--strict", "--no-verify"}).exit, 2);
  Write("my.effects", "Mine: plain\n");
  EXPECT_EQ(Copyproof({"optimize", "a.txt", "-o", "b.txt", "--strict", "--effects", "my.effects"}).exit, 0);
  EXPECT_EQ(Copyproof({"verify", "a.txt", "b.txt", "--strict"}).exit, 3);
}

TEST_F(TrustTest, AFolderListsWhatItsGraphsAssume) {
  WriteAsGe("ge_proto_1_PreRunAfterOptimizeGraphBeforeBuild.txt", kOwnOperator);
  WriteAsGe("ge_proto_2_PreRunAfterOptimizeTensorMove.txt",
            "v = Variable(); f = Relu(v); u = Mine(f); return u");
  const json report = Copyproof({"verify", ".", "--json"}).json();
  EXPECT_THAT(Assumes(report), ElementsAre(HasSubstr("Mine")));
  EXPECT_EQ(Assumes(report.at("graphs").at(0)), Assumes(report));
  EXPECT_EQ(Copyproof({"verify", ".", "--strict"}).exit, 3);
}

TEST_F(TrustTest, ARaceWeakensTheVerdictsOwnLine) {
  Write("a.graph", kRacing);
  const auto weak = AllOf(HasSubstr("only as no worse than before"), Not(HasSubstr(" safe")));
  const auto first_line = [](const Ran& ran) { return ran.out.substr(0, ran.out.find('\n')); };
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out, weak);
  Write("b.graph", "x = Data(0); f = Relu(x); w = Scatter(inout f); r = Abs(f); o = Neg(f); return r, o");
  EXPECT_THAT(first_line(Copyproof({"verify", "a.graph", "b.graph", "--html", "p.html"})), weak);
  EXPECT_THAT(Read("p.html"), AllOf(weak, HasSubstr("warning: a.graph races already")));
  EXPECT_THAT(Assumes(Copyproof({"verify", "a.graph", "b.graph", "--json"}).json()),
              Contains(HasSubstr("'w'")));
  EXPECT_EQ(Copyproof({"verify", "a.graph", "b.graph", "--strict"}).exit, 3);
  Write("a.graph", "x = Data(0); f = Relu(x); m = TensorMove(f); w = Scatter(inout m); r = Abs(m); return r");
  EXPECT_THAT(first_line(Copyproof({"optimize", "a.graph", "-o", "c.graph", "--rules", "maximal"})), weak);
}

TEST_F(TrustTest, ManyAssumptionsTakeFewLines) {
  std::string layers = "u0 = Data(0)\n";
  for (int k = 1; k <= 40; ++k)
    layers += fmt::format("f{0} = Relu(u{1}); m{0} = TensorMove(f{0}); u{0} = Mine{0}(m{0})\n", k, k - 1);
  WriteAsGe("a.txt", layers + "return u40");
  ASSERT_EQ(Copyproof({"optimize", "a.txt", "-o", "b.txt"}).exit, 0);
  const Ran ran = Copyproof({"verify", "a.txt", "b.txt"});
  EXPECT_THAT(ran.out, HasSubstr("and 35 more"));
  EXPECT_EQ(std::ranges::count(ran.out, '\n'), 2);
  EXPECT_EQ(Assumes(Copyproof({"verify", "a.txt", "b.txt", "--json"}).json()).size(), 40);
}

TEST_F(TrustTest, RestsOnGivesOneEffectForEachOperator) {
  const auto effects = [](std::string_view graph) {
    Write("a.graph", graph);
    Words found;
    const json copy = FirstCopy({"explain", "a.graph"});
    for (const json& effect : copy.at("effects")) {
      found.push_back(fmt::format("{} {} {}", effect.at("type").get<std::string>(),
                                  effect.at("effect").get<std::string>(),
                                  effect.at("origin").get<std::string>()));
    }
    return found;
  };
  EXPECT_THAT(effects("x = Data(0); f = Mine(x); o = Mine(f); m = TensorMove(f) after o; w = Mine(inout m)"),
              ElementsAre("Mine in-place its port names"));
  EXPECT_THAT(effects("v = Variable(); m = TensorMove(v); s = Step(writes m)"),
              ElementsAre("Step writes its marker"));
  EXPECT_THAT(effects("v = Variable(); s = Variable(); m = TensorMove(v); a = ApplyAdam(s, m)"),
              ElementsAre("ApplyAdam in-place built in"));
}

TEST_F(TrustTest, RestsOnNamesInputsThatMustBeDistinct) {
  Write("a.graph",
        "x = Data(0); y = Data(1); m = TensorMove(x); w = Scatter(inout y) after m; r = Add(m, w); return r");
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out,
              testing::ContainsRegex("rests on .*inputs '.' and '.' are distinct"));
}

TEST_F(TrustTest, ACopyThatConvertsOrWouldBePutBackIsNeeded) {
  Write("a.graph", "x = Data(0); f = Relu(x); m = TensorMove(f) converts; return m");
  json copy = FirstCopy({"explain", "a.graph"});
  EXPECT_EQ(copy.at("status"), "needed");
  EXPECT_EQ(copy.at("counterexample").at("obligation"), "layout");
  // A donation would free the second copy, but for its layout.
  for (const char* operand : {"m", "inout m"}) {
    Write("a.graph",
          fmt::format("x = Data(0); m = TensorMove(x); r = Mine({}) with (_input_memory_type = [17])",
                      operand));
    copy = FirstCopy({"explain", "a.graph"});
    EXPECT_EQ(copy.at("status"), "needed") << operand;
    EXPECT_TRUE(copy.at("remedies").empty());
    EXPECT_THAT(Copyproof({"explain", "a.graph"}).out, HasSubstr("layout    GE would put it back"));
  }
}

TEST_F(TrustTest, APairedInputIsNeverToBeDonated) {
  Write("a.graph", R"(option ge.exec.outputReuseInputMemIndexes "0,0"
      x = Data(0); m = TensorMove(x); return x, m)");
  EXPECT_EQ(FirstCopy({"explain", "a.graph"}).at("status"), "needed");
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out, Not(HasSubstr("donate input")));
}

TEST_F(TrustTest, PicturesShowWritesConvertsAndPyTorchsNames) {
  Write("a.graph", R"(v = Variable(); c = TensorMove(v) converts
      m = TensorMove(v) with (_fx_tensor_name = "clone_1") -> float[8]
      s = Step(c, writes m) with (_fx_tensor_name = "add_2"))");
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.DOT"}).exit, 0);
  EXPECT_THAT(Read("a.DOT"),
              AllOf(HasSubstr("TensorMove, converts"), HasSubstr("Step, writes 1"), HasSubstr("add_2")));
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out,
              AllOf(HasSubstr("m [clone_1] ("), HasSubstr("'s' [add_2] writes")));
  const json copy = FirstCopy({"explain", "a.graph", "m"});
  EXPECT_EQ(copy.at("fx_tensor_name"), "clone_1");
  EXPECT_EQ(copy.at("counterexample").at("fx_tensor_names").at("s"), "add_2");
}

TEST_F(TrustTest, AdviceOnOptionsFitsTorchair) {
  Write("a.txt", R"(
      op { name: "x" type: "Data" attr { key: "index" value { i: 0 } } output_desc { name: "y" } }
      op { name: "m" type: "TensorMove" input: "x:0" input_desc { name: "x" } output_desc { name: "y" } }
      op { name: "w" type: "Scatter" input: "m:0" input_desc { name: "var" }
           output_desc { name: "var" attr { key: "_fx_tensor_name" value { s: "scatter" } } } })");
  const Ran ran = Copyproof({"explain", "a.txt"});
  EXPECT_THAT(ran.err, AllOf(HasSubstr("local compile options"), Not(HasSubstr("DUMP_GE_GRAPH"))));
  EXPECT_THAT(ran.out, HasSubstr("torchair sets"));
}

TEST_F(TrustTest, AnOptionMayHaveSpacesOfAnyKind) {
  Write("a.graph", "x = Data(0); y = Data(1); m = TensorMove(y); w = Scatter(inout m)");
  for (const char* option :
       {" ge.exec.inputReuseMemIndexes = 1 ", "ge.exec.inputReuseMemIndexes\u00a0=\u30000,\u20091"}) {
    const Ran ran = Copyproof({"explain", "a.graph", "--option", option});
    EXPECT_THAT(ran.out, HasSubstr("m (unknown size): removable now")) << option;
    EXPECT_EQ(ran.err, "");
  }
}

TEST_F(TrustTest, ASlipInTheSettingsIsWarnedOfOnce) {
  Write("a.graph", kGuarded);
  Write("b.graph", kGuarded);
  Write("my.effects", "Scater: inout 0\n");
  const Ran ran = Copyproof({"verify", "a.graph", "b.graph", "--effects", "my.effects", "--option",
                             "ge.exec.inputReuseMemIndex=0", "--json"});
  EXPECT_THAT(ran.json().at("warnings").get<Words>(),
              ElementsAre(HasSubstr("did you mean"), HasSubstr("Scater")));
}

TEST_F(TrustTest, ThePageIsWrittenThoughNobodyReadsTheText) {
  Write("a.graph", kGuarded);
  std::signal(SIGPIPE, SIG_DFL);
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  close(ends[0]);
  for (const char* command : {"explain a.graph", "verify a.graph a.graph"}) {
    const std::string line = fmt::format("exec \"$0\" {} --html p.HTML >&{}", command, ends[1]);
    EXPECT_EQ(RunProgram({"bash", "-c", line, COPYPROOF_BINARY}).exit, 128 + SIGPIPE);
    EXPECT_THAT(Read("p.HTML"), HasSubstr("</html>")) << command;
    std::filesystem::remove("p.HTML");
  }
  close(ends[1]);
}

}  // namespace
}  // namespace copyproof::cli
