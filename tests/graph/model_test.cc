// Options, sizes, attributes, and the marks on what is beyond the model.
#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/beyond_model.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::Pointee;

Expected<Reuse> ParseOption(std::string_view key, const std::string& value) {
  return Reuse::Parse({{std::string(key), value}});
}

TEST(Options, APairIsInputFirst) {
  EXPECT_THAT(ParseOption(kPairOption, " 2, 0 ||1,3|").value().pairs, ElementsAre(Pair(1, 3), Pair(2, 0)));
  EXPECT_THAT(ParseOption(kDonateOption, "4,,1").value().donated, ElementsAre(1, 4));
}

TEST(Options, AMalformedPieceIsAnErrorThatQuotesIt) {
  for (const std::string piece : {"0", "0,", "0,-1", "1x,2", "0,1,2", "0,99999999999"}) {
    const Expected<Reuse> reuse = ParseOption(kPairOption, "3,3|" + piece);
    ASSERT_FALSE(reuse) << piece;
    EXPECT_THAT(reuse.error().message, HasSubstr("'" + piece + "'"));
  }
  EXPECT_FALSE(ParseOption(kDonateOption, "0|1"));
}

TEST(Options, WritingReplacesBothAndLeavesTheRest) {
  Options options = {{"other", "kept"}, {std::string(kDonateOption), "7"}};
  const Reuse reuse{.pairs = {{1, 0}, {0, 2}}};
  reuse.WriteTo(options);
  EXPECT_THAT(options, ElementsAre(Pair(kPairOption, "0,2|1,0"), Pair("other", "kept")));
  EXPECT_EQ(Reuse::Parse(options).value(), reuse);
}

TEST(TensorType, CountsBytesOnlyWhereAllIsKnown) {
  using Shape = std::vector<std::int64_t>;
  EXPECT_EQ((TensorType{"float16", Shape{2, 3}}.Bytes()), 12);
  EXPECT_EQ((TensorType{"float", Shape{}}.Bytes()), 4);
  EXPECT_EQ((TensorType{"int4", Shape{3}}.Bytes()), 2);
  EXPECT_EQ((TensorType{"float", Shape{2, -1}}.Bytes()), std::nullopt);
  EXPECT_EQ((TensorType{"float"}.Bytes()), std::nullopt);
  EXPECT_EQ((TensorType{"string", Shape{2}}.Bytes()), std::nullopt);
  EXPECT_EQ((TensorType{"float", Shape{1LL << 40, 1LL << 40}}.Bytes()), std::nullopt);
}

TEST(Attributes, HoldOneValueAKeyInSortedOrder) {
  Attributes attributes;
  attributes.Set("b", true);
  attributes.Set("a", true);
  attributes.Set("b", std::int64_t{1});
  EXPECT_THAT(attributes.entries(), ElementsAre(testing::Key("a"), testing::Key("b")));
  EXPECT_TRUE(attributes.IsTrue("a"));
  EXPECT_FALSE(attributes.IsTrue("b"));
  EXPECT_THAT(attributes.Get<std::int64_t>("b"), Pointee(1));
  EXPECT_EQ(attributes.Get<bool>("absent"), nullptr);
}

std::vector<std::string> Marked(std::string_view text) {
  const Graph graph = Parse(text);
  const BeyondModel beyond(graph);
  std::vector<std::string> names;
  for (const NodeId id : graph.Nodes()) {
    if (beyond.OfNode(id) != nullptr) names.push_back(graph.node(id).name);
  }
  return names;
}

TEST(BeyondModel, MarksNothingWithinTheModel) {
  EXPECT_THAT(Marked("x = Data(0); c = ConcatV2(x, x); l = StatelessWhile(c) { } { }; b = _If(x) { } { }"),
              IsEmpty());
}

TEST(BeyondModel, MarksSlicesByTypeOrByAttributes) {
  EXPECT_THAT(Marked(R"(
    x = Data(0)
    phony = PhonySplit(x)
    no_task = ConcatV2(x, x) with (_no_task, _no_padding_continuous_input)
    packed = ConcatV2(x, x) with (_no_padding_continuous_input))"),
              ElementsAre("phony", "no_task"));
}

TEST(BeyondModel, MarksFromASwitchToItsMerge) {
  EXPECT_THAT(
      Marked("x = Data(0); s = Switch(x, x); inside = Relu(s); j = Merge(inside, s:1); past = Relu(j)"),
      ElementsAre("s", "inside", "j"));
}

TEST(BeyondModel, MarksPastAMergeOrAnExitUnlessItRunsExactlyOnce) {
  const std::string loop =
      "e = Enter(x); h = Merge(e, n); go = LoopCond(h); s = Switch(h, go); n = NextIteration(s:1)\n";
  const std::string lowered = "c = Cast(p); t = StreamSwitch(c, q) -> (); a = Neg(x) after t\n";
  const std::pair<std::string, bool> cases[] = {
      {"s = Switch(x, p); j = Merge(s:0, s:1)", false},
      {"s = Switch(x, p); t = Switch(q, p); j = Merge(s:0, t:1)", false},
      {"s = Switch(x, p); t = Switch(s:0, q); i = Merge(t:0, t:1); j = Merge(i, s:1)", false},
      {"s = Switch(x, p); i = Merge(s:0, s:1); j = Neg(i); t = Switch(j, q)", false},
      {"s = Switch(x, p); t = Switch(s:0, q); j = Merge(t:0, t:1)", true},
      {"s = Switch(x, p); t = Switch(x, q); j = Merge(s:0, t:1)", true},
      {"s = Switch(x, p); a = Neg(s:0); j = Merge(a, s:0)", true},
      {"s = Switch(x, p); t = Switch(x, q); a = Add(s:0, t:0); j = Merge(a, s:1)", true},
      {"s = SwitchN(x, p) -> (_, _, _); j = Merge(s:0, s:1)", true},
      {loop + "j = Exit(s:0)", false},
      {loop + "j = Neg(h)", true},
      {"o = Switch(q, p); e = Enter(o:1); h = Merge(e, n); s = Switch(h, h); n = NextIteration(s:1); j = "
       "Exit(s:0)",
       true},
      {lowered + "f = StreamSwitch(c, q) -> (); b = Abs(x) after f; j = StreamMerge(a, b)", false},
      {lowered + "b = Abs(x) after t; j = StreamMerge(a, b)", true},
  };
  for (const auto& [text, marked] : cases) {
    const Graph graph = Parse("x = Data(0); p = Data(1); q = Data(2)\n" + text + "; past = Relu(j)");
    EXPECT_EQ(BeyondModel(graph).OfNode(graph.Find("past")) != nullptr, marked) << text;
  }
}

TEST(BeyondModel, MarksAStrangeWrapperWithItsBodies) {
  EXPECT_THAT(Marked("x = Data(0); f = For(x) { d = Data(0) }"), ElementsAre("f", "d"));
  EXPECT_THAT(Marked("x = Data(0); c = If(x) { k = Const(); r = return k } { }; return c"),
              ElementsAre("c", "k", "r"));
}

TEST(BeyondModel, MarksOnlyThePairsThatOverlap) {
  const Graph graph = Parse(R"(
    option ge.exec.outputReuseInputMemIndexes "0,0|0,1|1,2"
    x = Data(0); y = Data(1)
    return x, x, y)");
  const BeyondModel beyond(graph);
  const NodeId outputs = graph.return_node(kRoot);
  EXPECT_THAT(beyond.OfNode(graph.Find("x")), Pointee(HasSubstr("input 0 is in more than one pair")));
  EXPECT_NE(beyond.OfUse({outputs, 1}), nullptr);
  EXPECT_EQ(beyond.OfNode(graph.Find("y")), nullptr);
  EXPECT_EQ(beyond.OfUse({outputs, 2}), nullptr);
}

}  // namespace
}  // namespace copyproof
