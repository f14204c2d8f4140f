// What is counted apart, and what must not be: insertions, and errors on oddities.
#include <stdexcept>

#include "fuzz/differential/differential.h"
#include "fuzz/differential/oddities.h"
#include "tests/differential/support.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using testing::ElementsAre;
using testing::Key;

Trial Judged(const std::string& before, const std::string& after) {
  Prover prover;
  return JudgeTrial(test::Parse(before), {.after = test::Parse(after)}, prover);
}

// The insertion keeps `w`'s write from `r`.
const std::string kSeesWrite = "x = Data(0); a = Relu(x); w = Update(inout a); r = Neg(a) after w\n";
const std::string kMissesWrite =
    "x = Data(0); a = Relu(x); c = Identity(a); w = Update(inout c); r = Neg(a) after w\n";

TEST(Insertions, AreCountedApartIfAllElseIsProved) {
  const Trial alone = Judged(kSeesWrite + "return r", kMissesWrite + "return r");
  EXPECT_EQ(alone.result.kind, TrialKind::kInsertion);
  EXPECT_EQ(alone.result.detail, "inserting 'c' breaks read at 'r'");
  EXPECT_EQ(alone.signature, "");

  const Trial beside = Judged(kSeesWrite + "m = TensorMove(r); return m", kMissesWrite + "return r");
  EXPECT_EQ(beside.result.kind, TrialKind::kInsertion);
  EXPECT_EQ(beside.deletions, 1);

  EXPECT_EQ(Judged(kSeesWrite + "m = TensorMove(x); return r, m",
                   kMissesWrite + "renamed = Identity(x); return r, renamed")
                .result.kind,
            TrialKind::kInsertion);
}

TEST(Insertions, MayCopySeveralTensorsAtOnce) {
  const Trial trial = Judged(kSeesWrite + "return r, x",
                             "x = Data(0); a = Relu(x); c = IdentityN(x, a); w = Update(inout c:1); r = "
                             "Neg(a) after w; return r, c");
  EXPECT_EQ(trial.result.detail, "inserting 'c' breaks read at 'r'");
}

TEST(Insertions, HideNoOtherFault) {
  const Trial deleted = Judged(kSeesWrite + "m = TensorMove(x); return r, m", kMissesWrite + "return r, x");
  EXPECT_EQ(deleted.signature, "output-alias/input");
  EXPECT_EQ(deleted.counterexample.value_or(Counterexample()).copy, "m");

  for (const std::string& after : {kSeesWrite, kMissesWrite}) {
    const std::string before = kSeesWrite + "f = Abs(x); g = Exp(x) after f; return r, f, g";
    EXPECT_EQ(Judged(before, after + "f = Abs(x); g = Exp(x); return r, f, g").signature, "order/edge-lost");
    EXPECT_EQ(Judged(before, after + "f = Abs(x); g = Exp(f); return r, f, g").result.kind,
              TrialKind::kWrongDeletion);
  }
}

TEST(Insertions, DoNotExcuseACopyThatMovesToAWrongPlace) {
  EXPECT_EQ(Judged("x = Data(0); a = Relu(x); m = TensorMove(a); w = Update(inout a) after m; r = Neg(m) "
                   "after w; return r",
                   "x = Data(0); a = Relu(x); w = Update(inout a); late = TensorMove(a) after w; r = "
                   "Neg(late); return r")
                .result.kind,
            TrialKind::kWrongDeletion);
}

DiffReport Tried(const std::string& text, const std::function<bool(const Graph&)>& fails) {
  const auto pass = [&](Graph& graph) {
    if (fails(graph)) throw std::runtime_error("no");
  };
  const auto given = [&](std::uint64_t) { return Specimen{"given", {test::Parse(text)}}; };
  return RunDifferential(InProcess(pass), {.specimens = given, .count = 1}).value();
}

TEST(Oddities, ExcuseAnErrorOnlyIfItGoesWithThem) {
  const auto odd = [](const Graph& graph) { return WithoutOddities(graph).has_value(); };
  for (const char* text :
       {"x = Data(0); f = Add(x, _); return f", "x = Data(0); y = Data(0); f = Add(x, y); return f",
        "x = Data(0); f = Relu(x)",
        "x = Data(0); c = PartitionedCall(x) { a = Data(0); f = Add(a, _); return f }; return c"}) {
    const DiffReport report = Tried(text, odd);
    EXPECT_THAT(report.outcomes, ElementsAre(Key(TrialKind::kOddity))) << text;
    EXPECT_TRUE(report.findings.empty()) << text;
    EXPECT_THAT(Tried(text, [](const Graph&) { return true; }).findings, ElementsAre(Key("crash/exception")))
        << text;
  }
  EXPECT_FALSE(odd(test::Parse("x = Data(0); s = Variable(); f = Add(x, s); return f")));
}

}  // namespace
}  // namespace copyproof
