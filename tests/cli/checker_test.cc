// The checker's word in each report, and the reading back of what optimize writes.
#include <sstream>

#include "cli/commands/comparison.h"
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using CheckerTest = CommandTest;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kConfirmed = "he checker confirmed the proof";

TEST_F(CheckerTest, ConfirmsWhatOptimizeWritesFromEachFormatToEach) {
  for (const std::string in : {"a.graph", "a.txt", "a.air"}) {
    ASSERT_EQ(Copyproof({"convert", kExample, "-o", in}).exit, 0);
    for (const char* out : {"b.graph", "b.txt", "b.air"})
      EXPECT_EQ(Copyproof({"optimize", in, "-o", out, "--json"}).json().at("checked"), true) << in << out;
    EXPECT_THAT(Copyproof({"optimize", in, "-o", "-"}).err, HasSubstr(kConfirmed));
  }
  EXPECT_EQ(Copyproof({"optimize", kExample, "-o", "b.txt", "--json", "--no-verify"}).json().at("checked"),
            false);
}

TEST_F(CheckerTest, ReadsBackUnderTheSameOptionsAndEffects) {
  Write("a.graph",
        "x = Data(0); v = Mine(x); m = TensorMove(v); w = Scatter(inout m); r = Relu(w); return r");
  Write("my.effects", "Mine: view\n");
  const auto report = Copyproof({"optimize", "a.graph", "-o", "b.txt", "--rules", "maximal", "--effects",
                                 "my.effects", "--option", "ge.exec.inputReuseMemIndexes=0", "--json"})
                          .json();
  EXPECT_EQ(report.at("deleted"), Words{"m"});
  EXPECT_EQ(report.at("checked"), true);
}

TEST_F(CheckerTest, VerifySaysWhetherItConfirmed) {
  Write("a.graph", "x = Data(0); f = Relu(x); m = TensorMove(f); r = Abs(m); return r");
  Write("b.graph", "x = Data(0); f = Relu(x); r = Abs(f); return r");
  EXPECT_THAT(Copyproof({"verify", "a.graph", "b.graph", "--html", "p.html"}).out, HasSubstr(kConfirmed));
  EXPECT_THAT(Read("p.html"), HasSubstr(kConfirmed));

  const std::string before = "ge_proto_1_PreRunAfterOptimizeGraphBeforeBuild.txt";
  const std::string after = "ge_proto_2_PreRunAfterOptimizeTensorMove.txt";
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", before}).exit, 0);
  ASSERT_EQ(Copyproof({"convert", "b.graph", "-o", after}).exit, 0);
  const auto folder = Copyproof({"verify", ".", "--json"}).json();
  EXPECT_EQ(folder.at("checked"), true);
  EXPECT_EQ(folder.at("graphs").at(0).at("checked"), true);

  Write("a.graph", kGuarded);
  Write("b.graph", kUnguarded);
  const auto refuted = Copyproof({"verify", "a.graph", "b.graph", "--json"}).json();
  EXPECT_EQ(refuted.at("checked"), false);
  EXPECT_NE(refuted.at("abstention"), "");
}

TEST(ReadBack, BytesOfAnotherGraphAreAnInternalError) {
  const std::string start = "x = Data(0); f = Relu(x); m = TensorMove(f); ";
  const Document proved = OrStop(ReadBytes(start + "r = Add(m, f) after x; return r", "a"));
  const SharedFlags flags;
  std::ostringstream unused;
  Console console(unused, unused);
  const Context context(flags, console);
  EXPECT_NO_THROW(ReadBack(start + "r = Add(m, f) after x; return r", proved, context));
  for (const auto& [rest, cause] :
       {std::pair("r = Add(m, ", "cannot be read back"),
        {"r = Mul(m, f) after x; return r", "its type"},
        {"r = Add(f, m) after x; return r", "'r' has other edges"},
        {"r = Add(m, f); return r", "'r' has other edges"},
        {"n = TensorMove(f); r = Add(m, f) after x; return r", "number of nodes"}}) {
    const std::string bytes = start + rest;
    EXPECT_THAT([&] { ReadBack(bytes, proved, context); }, ThrowsMessage<InternalError>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace copyproof::cli
