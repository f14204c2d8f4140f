// What the commands say of parts, write-backs, loops that rebind, and passes that do more than delete copies.
#include <fmt/format.h>

#include "cli/show/elements.h"
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kCacheUpdate = R"(x = Data(0) -> float[256]; u = Data(1)
    m = TensorMove(x); s = Scatter(inout m, u); a = Assign(inout x, s); r = Relu(s); return r)";
constexpr std::string_view kIdentity =
    "x = Data(0); f = Relu(x) -> float[512]; c = Identity(f); y = Relu(c); return y";

class WiderModelTest : public CommandTest {
 protected:
  static Ran Explain(std::string_view graph, Words flags = {}) {
    Write("a.graph", graph);
    flags.insert(flags.begin(), {"explain", "a.graph"});
    return Copyproof(flags);
  }

  static json Explained(std::string_view graph, const std::string& copy) {
    const Ran ran = Explain(graph, {copy, "--copies", "all", "--json"});
    EXPECT_EQ(ran.exit, 0) << ran.err;
    return ran.json().at("copies").at(0);
  }

  static Ran Optimize(std::string_view graph, Words flags = {}) {
    Write("a.graph", graph);
    flags.insert(flags.begin(), {"optimize", "a.graph", "-o", "b.graph"});
    return Copyproof(flags);
  }

  static Ran Verify(std::string_view before, std::string_view after, Words flags = {}) {
    Write("a.graph", before);
    Write("b.graph", after);
    flags.insert(flags.begin(), {"verify", "a.graph", "b.graph"});
    return Copyproof(flags);
  }

  // The remedies in which the producer writes the destination of the copy named m.
  static json HandOvers(std::string_view graph) {
    json found = json::array();
    const json copy = Explained(graph, "m");
    for (const json& remedy : copy.at("remedies")) {
      if (remedy.contains("hand_over")) found.push_back({remedy.at("hand_over"), remedy.at("edges")});
    }
    return found;
  }
};

TEST_F(WiderModelTest, SaysWhatItLeftOut) {
  for (const Ran& ran : {Explain(kIdentity), Optimize(kIdentity)}) {
    EXPECT_THAT(ran.out, AllOf(HasSubstr("Left out 1 copy (2.0 KiB)"), HasSubstr("--copies all"),
                               Not(HasSubstr("has no TensorMove"))));
  }
  EXPECT_EQ(Optimize(kCacheUpdate, {"--json"}).json().at("left_out"),
            json({{"copies", 1}, {"bytes", 1024}, {"unsized", 0}}));
  EXPECT_THAT(Explain(kIdentity, {"c"}).err, HasSubstr("add --copies all"));
  EXPECT_THAT(Explain(kIdentity, {"--copies", "all"}).out, Not(HasSubstr("Left out")));
  EXPECT_THAT(Explain(kGuarded).out, Not(HasSubstr("Left out")));
}

TEST_F(WiderModelTest, AllCopiesAreForMaximalAlone) {
  EXPECT_EQ(Optimize(kCacheUpdate, {"--copies", "all", "--json"}).json().at("deleted"), json({"m", "a"}));
  const Ran refused = Optimize(kIdentity, {"--copies", "all", "--rules", "ge"});
  EXPECT_EQ(refused.exit, 2);
  EXPECT_THAT(refused.err, HasSubstr("the ge rules consider only TensorMoves"));
  const json copy = Explained(kIdentity, "c");
  EXPECT_EQ(copy.at("status"), "removable");
  EXPECT_EQ(copy.at("rules").at("basic").at("rule"), "not-considered");
  EXPECT_EQ(copy.at("rules").at("ge").at("rule"), "not-considered");
  EXPECT_EQ(copy.at("rules").at("maximal").at("fate"), "deleted");
}

TEST_F(WiderModelTest, AWriteBackGoesAfterTheCopyThatItUndoes) {
  const json copy = Explained(kCacheUpdate, "a");
  EXPECT_EQ(copy.at("bytes"), 1024);
  EXPECT_EQ(copy.at("status"), "remediable");
  EXPECT_EQ(copy.at("remedies").at(0).at("delete"), "m");
  EXPECT_THAT(Explain(kCacheUpdate).out, HasSubstr("Assign is a write-back"));
}

TEST_F(WiderModelTest, TheProducerCanWriteTheDestination) {
  constexpr std::string_view kStore =
      "x = Data(0); z = Data(1); f = MatMul(x, x); m = TensorMove(f) into z; r = Transpose(m); return r";
  EXPECT_EQ(HandOvers(kStore), json::parse(R"([[{"node": "f", "result": 0, "into": "z"}, []]])"));
  EXPECT_THAT(Explain(kStore).out, AllOf(HasSubstr("let 'f' write its result straight into 'z'"),
                                         HasSubstr("MatMul has a kernel")));
  EXPECT_EQ(HandOvers(R"(x = Data(0); v = Variable(); r = Relu(v); f = MatMul(x, x); g = Reshape(f)
                         m = Assign(inout v, g) after r; return r)"),
            json::parse(R"([[{"node": "f", "result": 0, "into": "v"}, [["r", "f"]]]])"));
  EXPECT_EQ(HandOvers(R"(x = Data(0) -> float[8]; y = Data(1) -> float[4]
                         v = Slice(x) at 4 strides [1] -> float[4]; f = Add(y, v) -> float[4]
                         m = Assign(inout v, f); r = Relu(m); return r)"),
            json::parse(R"([[{"node": "f", "result": 0, "operand": 1}, []]])"));
}

TEST_F(WiderModelTest, NoHandOverIsOfferedWithoutProof) {
  // MatMul would write what it reads.
  EXPECT_THAT(HandOvers("x = Data(0); f = MatMul(x, x); m = Assign(inout x, f); r = Relu(m); return r"),
              IsEmpty());
  // r needs both the old z and f.
  EXPECT_THAT(HandOvers(R"(x = Data(0); z = Data(1); f = MatMul(x, x); r = MatMul(f, z)
                           m = TensorMove(f) into z after r; return r)"),
              IsEmpty());
}

TEST_F(WiderModelTest, RemediesWorkNearPartsAndStayInTheModel) {
  const json racing = Explained(R"(x = Data(0); f = Fill(x) -> float[8]
      lo = Slice(f) at 0 strides [1] -> float[4]; hi = Slice(f) at 4 strides [1] -> float[4]
      a = Relu(lo); b = Relu(hi); m = TensorMove(hi); w = Scatter(inout m); return a, b, w)",
                                "m");
  EXPECT_EQ(racing.at("remedies").at(0).at("edges"), json::parse(R"([["b", "w"]])"));
  for (const std::string_view graph :
       {"x = Data(0) -> float[8]; v = Slice(x) at 0 strides [1] -> float[4]; m = TensorMove(v)\n"
        "w = Scatter(inout m); return w",
        "x = Data(0) -> float[8]; m = TensorMove(x); w = Scatter(inout m)\n"
        "v = Slice(w) at 0 strides [1] -> float[4]; return v"}) {
    const json remedies = Explained(graph, "m").at("remedies");
    ASSERT_EQ(remedies.size(), 1) << graph;
    EXPECT_EQ(remedies.at(0).at("donate"), json::array({0}));
  }
}

TEST_F(WiderModelTest, VerifyCountsEachKindOfChange) {
  constexpr std::string_view kBefore = R"(x = Data(0); z = Data(1); f = MatMul(x, x); a = Assign(inout z, f)
      g = Abs(x); v = Reshape(g); c = Identity(v); h = Relu(c); k = Neg(inout h); dead = Neg(x); return k)";
  constexpr std::string_view kAfter =
      "x = Data(0); z = Data(1); f = MatMul(x, x) into z; g = Abs(x); h = Relu(inout g); k = Neg(h); return "
      "k";
  EXPECT_THAT(
      Verify(kBefore, kAfter).out,
      AllOf(HasSubstr("proved: 1 copy deleted, 1 write-back deleted, 1 view deleted, 1 unused reader "
                      "deleted, 1 result made in place, 1 result made fresh, 1 result handed a store"),
            HasSubstr("Assumes that MatMul, Neg and Relu each have a kernel")));
  const json report = Verify(kAfter, kBefore, {"--json"}).json();
  EXPECT_EQ(report.at("inserted"), json({"a", "c"}));
  EXPECT_EQ(report.at("changes"), json::parse(R"({"copies": {"deleted": 0, "inserted": 1},
      "write_backs": {"deleted": 0, "inserted": 1}, "views": {"deleted": 0, "inserted": 1},
      "unused_readers": {"deleted": 0, "inserted": 1}, "constants": {"deleted": 0, "inserted": 0},
      "made_in_place": 1, "made_fresh": 2, "handed_a_store": 0})"));
}

TEST_F(WiderModelTest, ALostWriteBackOrViewIsNoRewiring) {
  const Ran ran = Verify(
      "x = Data(0); d = Abs(x); f = Neg(x); a = Assign(inout d, f); v = Reshape(a); r = Relu(v); return r",
      "x = Data(0); d = Abs(x); f = Neg(x); r = Relu(d) after f; return r");
  EXPECT_THAT(ran.out, AllOf(HasSubstr("'r' reads the wrong contents"), Not(HasSubstr("rewired")),
                             HasSubstr("In all: 1 write-back deleted, 1 view deleted.")));
}

TEST(Elements, AreNamedByRowAndColumn) {
  EXPECT_EQ(ElementsText({0, 0, {}}), "");
  EXPECT_EQ(ElementsText({5, 5, {8}}), "element 5");
  EXPECT_EQ(ElementsText({4, 7, {8}}), "elements 4 to 7");
  EXPECT_EQ(ElementsText({480, 495, {4, 128}}), "row 3, columns 96 to 111");
  EXPECT_EQ(ElementsText({9, 9, {4, 8}}), "row 1, column 1");
  EXPECT_EQ(ElementsText({8, 23, {4, 8}}), "rows 1 to 2");
  EXPECT_EQ(ElementsText({9, 18, {4, 8}}), "row 1, column 1 to row 2, column 2");
  EXPECT_EQ(ElementsText({72, 79, {1, 3, 4, 8}}), "row 1 of matrix [0, 2]");
  EXPECT_EQ(ElementsText({8, 63, {3, 4, 8}}), "elements [0, 1, 0] to [1, 3, 7]");
}

TEST_F(WiderModelTest, AStoryNamesTheElementsInDispute) {
  constexpr std::string_view kGraph =
      R"(x = Data(0); f = Fill(x) -> float[4, 128]; m = TensorMove(f) -> float[4, 128]
      v = Slice(m) at 480 strides [1] -> float[16]; w = Scatter(inout v); r = Relu(f) after w; return r)";
  EXPECT_THAT(Explain(kGraph).out, AllOf(HasSubstr("'r' reads row 3, columns 96 to 111 of operand 0"),
                                         HasSubstr("Slice is a view of a part")));
  const json elements = Explained(kGraph, "m").at("counterexample").at("elements");
  EXPECT_EQ(elements.at("first"), 480);
  EXPECT_EQ(elements.at("last_index"), json({3, 111}));
}

TEST_F(WiderModelTest, AStoryNamesTheOffsetsChosen) {
  constexpr std::string_view kGraph = R"(x = Data(0); f = Fill(x) -> float[8]
      any = Slice(f, x) at ? strides [1] -> float[4]; end = Slice(f) at 7 strides [1] -> float[1]
      m = TensorMove(any); w = Scatter(inout end) after m; r = Relu(m) after w; return r)";
  EXPECT_THAT(Explain(kGraph).out, HasSubstr("when 'any' starts at offset 4"));
  EXPECT_EQ(Explained(kGraph, "m").at("counterexample").at("offsets").at(0).at("offset"), 4);
}

TEST_F(WiderModelTest, AStoryTellsTheKindsOfOverlapApart) {
  const auto story = [](std::string_view rest) {
    return Explain(
               fmt::format(R"(x = Data(0); f = Fill(x) -> float[8]; lo = Slice(f) at 0 strides [1] -> float[4]
        mid = Slice(f) at 2 strides [1] -> float[4]; {})",
                           rest))
        .out;
  };
  EXPECT_THAT(story("e = Expand(f) at 0 strides [0] -> float[4]; m = TensorMove(e); w = Scatter(inout m)"),
              HasSubstr("'w' writes a tensor that lists an element twice"));
  EXPECT_THAT(story("m = TensorMove(mid); a = Assign(inout lo, m)"),
              HasSubstr("'a' copies onto a part of its own source"));
  EXPECT_THAT(story("m = TensorMove(mid); w = Scatter(inout lo, m)"),
              HasSubstr("'w' writes elements that are in both its operand 1 and its result 0"));
}

TEST_F(WiderModelTest, AStoryAndAPictureShowThatALoopRebinds) {
  EXPECT_THAT(Explain(R"(x = Data(0); f = Relu(x)
      l = While(f) rebinds { c = Data(0); t = IsFinite(c); return t } {
        d = Data(0); v = Variable(); w = Scatter(inout d); m = TensorMove(v); return m after w }
      r = Relu(l); return r)")
                  .out,
              AllOf(HasSubstr("its slots are rebound"), HasSubstr("While rebinds its slots (its marker)")));
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.dot"}).exit, 0);
  EXPECT_THAT(Read("a.dot"), HasSubstr("While, rebinds"));
}

TEST_F(WiderModelTest, AViewThatLeavesItsOperandIsBadInput) {
  for (const std::string_view others : {"", "m = TensorMove(x) -> int64[16]"}) {
    const Ran ran = Explain(fmt::format(
        "x = Data(0) -> float[2]; n = TensorMove(x)\nv = Slice(n) at 5 strides [1]\n{}\nreturn x", others));
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr("a.graph:2: node 'v': its offset 5 is outside its operand"));
  }
}

TEST_F(WiderModelTest, APictureShowsPartsAndWriteBacks) {
  Write("a.graph", R"(x = Data(0) -> float[4, 8]; y = Data(1)
      v = Slice(x) at 4 strides [8, 1] -> float[2, 3]; a = Assign(inout v, y))");
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.dot"}).exit, 0);
  EXPECT_THAT(Read("a.dot"), AllOf(HasSubstr("Slice at 4 strides [8, 1]"), HasSubstr("Assign, write-back"),
                                   HasSubstr("label=< into>"), HasSubstr("label=< from>")));
}

}  // namespace
}  // namespace copyproof::cli
