#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/effects.h"
#include "tests/formats/support.h"

namespace copyproof {
namespace {

constexpr const char* kTerse = R"(option ge.exec.outputReuseInputMemIndexes "0,0"
x = Data(0)
s = Variable()
f = Transpose(x)
m = TensorMove(f) pinned
w = ScatterUpdate(inout m, x)
k = Cast(reuse f) after w
h = HcomAllReduce(clobber k)
t = TensorMove(h) into s
c = If(x, w, h) {
  a = Data(1)
  b = Data(2)
  return a, b
} {
  d = Data(2)
  return d, d
}
u = Pad(_, c:1)
return c, c:1 after t, u
)";

constexpr const char* kRich = R"(option "odd key" "a \"b\" \\ \x0a"
graph "my model" with (_graph_unknown_flag)
"a:0/b c" = Data(0) -> float16[-1, 8]
"return" = Const() -> int32[]
"缓存" = RefData(1) -> _[4]
"\xff" = Split(special "a:0/b c", "return") -> (float, _ reuse 1, _ inout 0, _ into_ref "缓存")
sink = Print("\xff":2) -> () with (_input_memory_type = [1, 2], _no_task = false, original_type = "Log")
lone = Scribble() clobber
p = PartitionedCall("\xff", "\xff":1) -> (_, _, _) {
  graph callee with (_single_op_scene)
  sink = Data(1)
  end = return sink as 1, sink as _
}
n = NoOp() after p
out = return p:1 after n
)";

TEST(Notation, GivesEachMarkerItsEffect) {
  const Graph graph = Must(ParseNotation(kTerse));
  const auto id = [&](const char* name) { return graph.Find(name); };
  EXPECT_TRUE(graph.reuse().pairs.contains({0, 0}));
  EXPECT_TRUE(graph.node(id("m")).pinned);
  EXPECT_EQ(graph.aliased_operand({id("w"), 0}), 0);
  EXPECT_EQ(graph.node(id("k")).results[0].alias_marker, AliasMarker::kReuseInput);
  EXPECT_TRUE(graph.HasControl({id("w"), id("k")}));
  EXPECT_TRUE(graph.clobbers(id("h")));
  EXPECT_EQ(graph.store({id("t"), 0}), "s");
  EXPECT_EQ(graph.result_count(id("c")), 2);
  EXPECT_EQ(graph.source(graph.returned(graph.bodies(id("c"))[0], 1)).node, id("b"));
  EXPECT_FALSE(graph.source({id("u"), 0}).connected());
}

TEST(Notation, ReadsTypesNamesAndAttributes) {
  const Graph graph = Must(ParseNotation(kRich));
  EXPECT_EQ(graph.options().at("odd key"), "a \"b\" \\ \n");
  EXPECT_TRUE(graph.body(kRoot).attributes.IsTrue(attr::kDynamicGraph));
  EXPECT_EQ(graph.node(graph.Find("return")).results[0].type.Bytes(), 4);
  EXPECT_EQ(graph.aliased_operand({graph.Find("\xff"), 1}), 1);
  EXPECT_EQ(graph.store({graph.Find("\xff"), 3}), "缓存");
  EXPECT_EQ(graph.result_count(graph.Find("sink")), 0);
  EXPECT_EQ(graph.returned(1, 0).node, kNone);
  EXPECT_EQ(graph.returned(1, 1).index, 0);
}

TEST(Notation, SurvivesEveryFormat) {
  for (const char* text : {kTerse, kRich}) {
    const Document document{Must(ParseNotation(text))};
    for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
      EXPECT_EQ(AsNotation(Write(document, format)), text);
    }
  }
}

constexpr const char* kVersion2 = R"(x = Data(0)
m = TensorMove(x) converts pinned
u = Step(x, writes m) -> ()
)";

TEST(Notation, TakesTheWordsOfVersion2WithOrWithoutItsLine) {
  const std::string stated = std::string("version 2\n") + kVersion2;
  for (const std::string& text : {std::string(kVersion2), stated}) {
    const Graph graph = Must(ParseNotation(text));
    EXPECT_TRUE(graph.converts(graph.Find("m")));
    EXPECT_FALSE(graph.writes({graph.Find("u"), 0}));
    EXPECT_TRUE(graph.writes({graph.Find("u"), 1}));
    EXPECT_EQ(PrintNotation(graph), stated);
  }
  EXPECT_THAT(Read("y = Relu() converts").warnings, ElementsAre(HasSubstr("node 'y' is no copy")));
}

TEST(Notation, AFileThatIsEditedInPlaceStatesVersion2Once) {
  const auto edited = [](const std::string& head) {
    Document document = Read(head + kVersion2 + "version = TensorMove(x)\n");
    DeleteCopy(document.graph, "version");
    return Write(document, Format::kNotation);
  };
  EXPECT_EQ(edited("# Mine.\n"), std::string("version 2\n# Mine.\n") + kVersion2);
  for (const char* head : {"# Mine.\nversion  1;\n", "# Mine.\nversion  2;\n"})
    EXPECT_EQ(edited(head), std::string("# Mine.\nversion  2;\n") + kVersion2);
}

TEST(Notation, ANodeMayHaveTheNameOfANewWord) {
  const char* text = R"(at = Data(0)
writes = Transpose(at)
converts = TensorMove(writes)
rebinds = Foo(inout writes, converts) after converts
strides = PartitionedCall(rebinds) {
  writes = Data(0)
  return writes as 1, writes as 0 after writes
}
c = PartitionedCall(at) {
  converts = Data(0)
  return converts
}
return writes after strides
)";
  EXPECT_EQ(AsNotation(text), text);
  EXPECT_EQ(AsNotation("writes = Const(); y = Foo(writes as 1)"), "writes = Const()\ny = Foo(writes as 1)\n");
  const char* marked = "version 2\nwrites = Const()\n\"return\" = NetOutput(writes writes)\n";
  EXPECT_EQ(AsNotation(marked), marked);
}

TEST(Notation, ReadsUnicodeSpacesAsSpacesOutsideQuotes) {
  const Document document = Read(
      "option\u00a0ge.exec.inputReuseMemIndexes = \"0,\u00a01\"\n\u3000x\u00a0=\u202fData(0)\u200b\n"
      "\"a\u00a0b\" = Data(1); 入 = Foo(inout\u00a0x)");
  EXPECT_THAT(document.graph.reuse().donated, ElementsAre(0, 1));
  EXPECT_EQ(document.graph.Find("a\u00a0b"), 1);
  EXPECT_EQ(document.graph.aliased_operand({document.graph.Find("入"), 0}), 0);
  EXPECT_TRUE(Must(ParseEffects("\u00a0Mine\u00a0:\u2003clobber\u00a0", "e")).Find("Mine")->clobbers);
}

TEST(Notation, TakesForwardReferencesAndDataflowLoops) {
  const char* text = "m = Merge(x, next)\nx = Data(0)\nnext = NextIteration(m)\n";
  EXPECT_EQ(AsNotation(text), text);
}

TEST(Notation, TakesSemicolonsCommentsAndBrokenLines) {
  EXPECT_EQ(
      AsNotation("version 1\n\nx = Data(0); y = F( # first\n x,\n x,\n) # done\nc = If(x) { return } { }"),
      "x = Data(0)\ny = F(x, x)\nc = If(x) {\n  return\n} {\n}\n");
}

TEST(Notation, InfersTheResultsOfOperatorsAndLoops) {
  const Graph graph = Must(ParseNotation("x = Data(0); s = Split(x); y = F(s:2); w = While(x, y) {} {}"));
  EXPECT_EQ(graph.result_count(graph.Find("s")), 3);
  EXPECT_EQ(graph.result_count(graph.Find("w")), 2);
}

TEST(Notation, NestsTenThousandDeepInEveryFormat) {
  constexpr int kDepth = 10'000;
  std::string text = "x = Data(0)\n";
  for (int k = 0; k < kDepth; ++k) text += fmt::format("c{} = PartitionedCall(x) {{ x = Data(0)\n", k);
  text += "return x";
  for (int k = kDepth - 1; k >= 0; --k) text += fmt::format("}}\nreturn c{}", k);
  const std::string printed = AsNotation(text);
  EXPECT_LT(printed.size(), 200 * kDepth);
  EXPECT_TRUE(AsNotation(Convert(printed, Format::kGeBinary)) == printed);
}

TEST(Notation, RefusesNestingBeyondTheLimit) {
  std::string text;
  for (int k = 0; k <= 100'000; ++k) text += "c = If(_) {";
  EXPECT_THAT(ReadError(text), HasSubstr("limit of 100000 bodies"));
}

TEST(Notation, ErrorsNameTheLineAndTheCause) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"y = Relu(x", "expected ',' or ')', but the file is cut short"},
      {"c = If(x) {\n", "to close the body of 'c', but the file is cut short"},
      {"y = Relu(\"x)", "a string is cut short"},
      {"y = Relu(z)", "node 'y': dangling edge: its graph has no node 'z'"},
      {"y = Relu(x) after z", "no node 'z'"},
      {"c = If(x) { return x }", "no node 'x'"},
      {"y = Relu(x:1)", "result 1 of 'x' is out of range"},
      {"y = F(x); z = F(y:2000000000)", "out of range"},
      {"y = F(x:99999999999999999999)", "out of range"},
      {"y = F(x) -> _ inout 1", "aliases operand 1, which is out of range"},
      {"y = F(inout x) -> ()", "more results are marked than listed"},
      {"c = If(x) { d = Data(1) }", "operand 1 of 'c' is out of range"},
      {"a = F(b); b = F(a)", "cycle"},
      {"x = Const()", "the name 'x' is used twice"},
      {"return x; return x", "has a return already"},
      {"option ge.exec.inputReuseMemIndexes \"zero\"", "'zero' is not an input number"},
      {"option ge.exec.outputReuseInputMemIndexes \"3,0\"", "input 3 is out of range"},
      {R"(option a "1"; option a "2")", "given twice"},
      {"version 3", "version 3 of the notation"},
      {"y = Relu(x) pined", "found \"pined\""},
      {R"("\q" = Const())", "unknown escape"},
      {"}", "expected a statement"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(ReadError(std::string("x = Data(0)\n") + line), AllOf(HasSubstr("in:2: "), HasSubstr(cause)));
  }
  EXPECT_EQ(ErrorOf(ParseNotation("\n=")), "line 2: expected a statement, such as y = Relu(x), found \"=\"");
}

TEST(Notation, WarnsOfAnAttributeThatNothingConsults) {
  EXPECT_THAT(Read("y = F() with (_no_task, _input_mutable)").warnings,
              ElementsAre(HasSubstr("'_input_mutable' has no effect")));
  EXPECT_THAT(Read(kRich).warnings, IsEmpty());
}

TEST(Notation, AnEditKeepsCommentsAndLayout) {
  Document document = Read(R"(# A model.
x   = Data(0)   # the input

  m = TensorMove(x)
n = TensorMove(m); y = Relu(n)  # stays
return y
)");
  DeleteCopy(document.graph, "m");
  DeleteCopy(document.graph, "n");
  EXPECT_EQ(Write(document, Format::kNotation), R"(# A model.
x   = Data(0)   # the input

y = Relu(x)  # stays
return y
)");
}

TEST(Notation, AnEditListsResultsThatUsesNoLongerImply) {
  Document document = Read("s = Split()\nm = TensorMove(s:1)\n");
  DeleteCopy(document.graph, "m");
  EXPECT_EQ(Write(document, Format::kNotation), "s = Split() -> (_, _)\n");
}

TEST(Notation, AnotherGraphInTheDocumentIsWrittenWhole) {
  Document document = Read(kTerse);
  document.graph = Must(ParseNotation("y = Const()"));
  EXPECT_EQ(Write(document, Format::kNotation), "y = Const()\n");
}

TEST(Effects, ExtendAndOverrideTheTable) {
  const auto table = std::make_shared<const OperatorTable>(
      Must(ParseEffects("# mine\r\nAlias, \"my view\": view\nMove: copy\nSwap: inout 1 0, elementwise\nSum: "
                        "clobber\nReshape: plain",
                        "my.effects")));
  const Graph graph =
      Read("x = Data(0); a = Alias(x); m = Move(a); s = Swap(a, m); c = Sum(s); r = Reshape(c)",
           {.operators = table})
          .graph;
  EXPECT_EQ(graph.role(graph.Find("a")), Role::kView);
  EXPECT_EQ(graph.role(graph.Find("m")), Role::kCopy);
  EXPECT_EQ(graph.aliased_operand({graph.Find("s"), 0}), 1);
  EXPECT_EQ(graph.aliased_operand({graph.Find("s"), 1}), 0);
  EXPECT_TRUE(graph.elementwise(graph.Find("s")));
  EXPECT_TRUE(graph.clobbers(graph.Find("c")));
  EXPECT_EQ(graph.role(graph.Find("r")), Role::kOperator);
  EXPECT_EQ(table->Find("my view")->origin, "my.effects:2");
  EXPECT_EQ(table->Find("Sum")->origin, "my.effects:5");
  EXPECT_EQ(table->Find("Squeeze")->origin, "");
}

TEST(Effects, WritesGoesByPositionOrNameAndCombines) {
  const OperatorTable table = Must(ParseEffects(R"(Mine: writes x* 2 "copy" 1 inout 0, elementwise)", "e"));
  const OperatorEffect& effect = *table.Find("Mine");
  using testing::FieldsAre;
  EXPECT_THAT(effect.writes,
              ElementsAre(FieldsAre(2, "", false, kNone), FieldsAre(1, "", false, kNone),
                          FieldsAre(kNone, "x", true, kNone), FieldsAre(kNone, "copy", false, kNone)));
  EXPECT_THAT(effect.in_place, ElementsAre(0));
  EXPECT_TRUE(effect.elementwise);
}

TEST(Effects, ErrorsNameTheLineAndTheCause) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"B view", "expected ':'"},
      {"B: veiw", "expected view, copy, assign or plain"},
      {"B:", "expected view"},
      {"B: view clobber", "the end of the line"},
      {"B: inout", "an operand number"},
      {"B: writes clobber", "an operand's number or port name"},
      {"B: writes -1", "out of range"},
      {"B: writes 0*", "expected view"},
      {"A: copy", "'A' is declared twice"},
      {"Data: view", "cannot be changed"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(ErrorOf(ParseEffects(std::string("A: view\n") + line, "e")),
                AllOf(HasSubstr("e:2: "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace copyproof
