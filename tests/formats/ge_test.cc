#include <fmt/format.h>

#include "tests/formats/support.h"

namespace copyproof {
namespace {

constexpr const char* kDump = R"(name: "model"
graph {
  name: "net"
  output: "m:0"
  # The input.
  op { name: "x" type: "Data" input: "" attr { key: "index" value { i: 0 } } input_desc {} output_desc {} }
  op {
    name: "w"
    type: "Const"
    attr { key: "value" value { t { data: "\001\377\"}" } } }
    output_desc { dtype: DT_FLOAT16 shape { dim: 2 dim: 3 } }
  }
  op { name: "f" type: "Add" input: "x:0" input: "w:0" id: 7 input_desc {} input_desc {} output_desc {} }
  op { name: "m" type: "TensorMove" input: "f:0" input_desc {} output_desc {} }
  op {
    name: "out"
    type: "NetOutput"
    input: "m:0"
    attr { key: "note" value { f: 0.5 } }
    input_desc { layout: "NCHW" }
  }
}
attr { key: "stream_num" value { i: 0 } }
)";

constexpr const char* kDumpAsNotation = R"(graph net
x = Data(0)
w = Const() -> float16[2, 3]
f = Add(x, w)
m = TensorMove(f)
out = return m
)";

constexpr const char* kCall = R"(graph {
  name: "main"
  op { name: "c" type: "PartitionedCall" subgraph_name: "inner" }
}
graph {
  name: "inner"
  op { name: "k" type: "Const" }
}
)";

std::string Dump(std::string_view from, std::string_view to) { return Replaced(kDump, from, to); }

std::string WithOptions(std::string_view attrs) {
  return Dump("  # The", fmt::format("  {}\n  # The", attrs));
}

std::string Level(std::string_view level, std::string_view key, std::string_view value) {
  return fmt::format(
      R"(attr {{ key: "{}" value {{ func {{ attr {{ key: "{}" value {{ s: "{}" }} }} }} }} }})", level, key,
      value);
}

// The node "f" of the dump, with more fields.
Node NodeWith(std::string_view op_fields, std::string_view desc_fields = "") {
  const std::string text =
      Dump("id: 7 input_desc {} input_desc {} output_desc {}",
           fmt::format("{} input_desc {{}} input_desc {{}} output_desc {{ {} }}", op_fields, desc_fields));
  const Graph graph = Read(text).graph;
  return graph.node(graph.Find("f"));
}

std::string PortNames(std::string_view stem, std::string_view name, int port) {
  return fmt::format(R"(attr {{ key: "{0}_key" value {{ list {{ s: "{1}" }} }} }}
                        attr {{ key: "{0}_value" value {{ list {{ i: {2} }} }} }})",
                     stem, name, port);
}

std::vector<std::string> Consumers(const Graph& graph, std::string_view name) {
  std::vector<std::string> names;
  for (const Use use : graph.uses({graph.Find(name), 0})) names.push_back(graph.node(use.node).name);
  return names;
}

TEST(GeReader, ReadsADump) {
  const Document document = Read(kDump);
  EXPECT_EQ(PrintNotation(document.graph), kDumpAsNotation);
  EXPECT_EQ(document.format, Format::kGeText);
  EXPECT_FALSE(document.options_recorded);
  EXPECT_THAT(document.warnings, IsEmpty());
}

TEST(GeReader, ReadsTheBinaryEncodingByGesFieldNumbers) {
  const std::string desc = "\x10\x01" + WireField(3, "\x08\x02\x08\x03");  // Dimensions not packed.
  const std::string model =
      WireField(7, WireField(6, WireField(1, "k") + WireField(2, "Const") + WireField(34, desc)) +
                       WireField(6, WireField(1, "y") + WireField(2, "Cast") + WireField(5, "k:0") +
                                        WireField(33, "") + WireField(34, "\x60\x01")));
  EXPECT_EQ(AsNotation(model), "k = Const() -> float[2, 3]\ny = Cast(reuse k)\n");
  EXPECT_EQ(Convert(model, Format::kGeBinary), model);
}

TEST(GeReader, KnowsWritersByTheirMarkers) {
  const std::string output = PortNames("_output_name", "ref", 0);
  EXPECT_EQ(NodeWith(PortNames("_input_name", "ref", 1) + output).results[0].alias, 1);
  EXPECT_EQ(NodeWith(PortNames("_input_name_idx", "ref", 1) + output).results[0].alias, 1);
  EXPECT_EQ(NodeWith(PortNames("_input_name", "x", 1) + output).results[0].alias, kNone);
  EXPECT_EQ(NodeWith("", "reuse_input: true").results[0].alias, 0);
  EXPECT_EQ(
      NodeWith("", R"(reuse_input: true attr { key: "reuse_input_index" value { i: 1 } })").results[0].alias,
      1);
  EXPECT_EQ(
      NodeWith("", R"(reuse_input: true attr { key: "reuse_input" value { b: false } })").results[0].alias,
      kNone);
  EXPECT_EQ(NodeWith("", R"(attr { key: "ref_var_src_var_name" value { s: "v" } })").results[0].store, "v");
  EXPECT_TRUE(NodeWith(R"(attr { key: "_input_mutable" value { b: true } })").clobbers);
  EXPECT_FALSE(NodeWith(R"(attr { key: "_cannot_be_deleted" value { b: false } })").pinned);
  EXPECT_TRUE(NodeWith(R"(attr { key: "no_need_constant_folding" value { b: false } })").pinned);
}

TEST(GeReader, SplitsAnInputAtItsLastColon) {
  const std::string text = Replaced(Dump("\"f\"", "\"层/a b:1\""), "f:0", "层/a b:1:0");
  EXPECT_THAT(AsNotation(text), HasSubstr("m = TensorMove(\"层/a b:1\")"));
}

TEST(GeReader, TakesAllOfTheTextSyntax) {
  EXPECT_EQ(AsNotation(Dump(R"(type: "Add" input: "x:0" input: "w:0" id: 7 input_desc {} input_desc {})",
                            "type: 'A' \"dd\"; input: ['x:0', 'w:0'], # {\n id: -0x7 input_desc: [<>, {}]")),
            kDumpAsNotation);
}

TEST(GeReader, TakesABareGraphAndWritesAModel) {
  const std::string text = kDump;
  const std::size_t begin = text.find("  name: \"net\"");
  const std::string bare = text.substr(begin, text.find("}\nattr") - begin);
  EXPECT_EQ(AsNotation(bare), kDumpAsNotation);
  EXPECT_THAT(Convert(bare, Format::kGeText), testing::StartsWith("graph {"));
  EXPECT_EQ(AsNotation(Convert(bare, Format::kGeText)), kDumpAsNotation);
  EXPECT_EQ(AsNotation(WireField(6, WireField(1, "k") + WireField(2, "NoOp"))), "k = NoOp()\n");
}

TEST(GeReader, TheFirstLevelThatHasAnOptionWins) {
  const Document document = Read(WithOptions(Level("GlobalOptions", kDonateOption, "0") +
                                             Level("SessionOptions", kPairOption, "0,0") +
                                             Level("GraphOptions", kDonateOption, "")));
  EXPECT_TRUE(document.options_recorded);
  EXPECT_EQ(document.graph.reuse(), (Reuse{.pairs = {{0, 0}}}));
}

TEST(GeReader, SettingsApplyBeforeOptionsAreChecked) {
  const std::string text = WithOptions(Level("GraphOptions", kPairOption, "9,0"));
  EXPECT_THAT(ReadError(text),
              HasSubstr("in:5: option ge.exec.outputReuseInputMemIndexes: input 9 is out of range"));
  EXPECT_THAT(Read(text, {.replacement = Options()}).graph.options(), IsEmpty());
  EXPECT_THAT(Read(text, {.overrides = {{std::string(kPairOption), "0,0"}}}).graph.reuse(),
              (Reuse{.pairs = {{0, 0}}}));
}

TEST(GeReader, ErrorsNameTheLineAndTheCause) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {Dump("f:0", "g:0"), "in:14: node 'm': dangling edge: its graph has no node 'g'"},
      {Dump("f:0", "f:1"), "in:14: node 'm': output port 1 of 'f' is out of range"},
      {Dump("f:0", "f:one"), "in:14: node 'm': input 'f:one' does not end in a port number"},
      {Dump("\"f:0\"", R"("f:0" input: "f:0")"), "in:14: node 'm': input port 1 is out of range"},
      {Dump("x:0", "m:0"), "cycle"},
      {Dump("\"m\"", "\"f\""), "in:14: node 'f': the name is used twice"},
      {Dump("i: 0", "i: -4"), "in:6: node 'x': index -4 is out of range"},
      {Dump("dim: 3", "dim: three"), "in:11: Expected integer"},
      {Dump("id: 7", "id 7"), "in:13: expected ':' or '{'"},
      {Dump("\"Add\"", "\"Add"), "in:13: a string is cut short"},
      {std::string(kDump).substr(0, 226), "cut short"},
      {Replaced(kCall, "\"inner\"", "\"other\""), "in:3: node 'c': its body 'other' is missing"},
      {Replaced(kCall, "\"inner\"", "\"main\""), "in:3: node 'c': the body 'main' contains itself"},
      {Replaced(kCall, "\"Const\"", R"("If" subgraph_name: "inner")"),
       "in:7: node 'k': the body 'inner' contains itself"},
      {Replaced(kCall, "\"inner\"", R"(["inner", "inner"])"),
       "in:3: node 'c': the body 'inner' is used twice"},
      {std::string(kCall) + R"(graph { name: "inner" })", "in:9: the graph name 'inner' is used twice"},
      {"name: \"model\"", "in: the file holds no graph"},
      {"graph { name: \"g\" }", "in: the file holds no nodes"},
      {" \n# Nothing.\n", "in: the file is empty"},
      {"", "in: the file is empty"},
      {std::string(9, '\0'), "in: this is no .graph file"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(ReadError(text), HasSubstr(message));
}

TEST(GeReader, RefusesEveryCutThroughAGraph) {
  const std::string model =
      Replaced(Dump("name: \"model\"\n", ""), "\nattr { key: \"stream_num\" value { i: 0 } }\n", "");
  for (const std::string& whole : {model, Convert(model, Format::kGeBinary)}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_FALSE(ReadBytes(whole.substr(0, size), "in")) << size;
    }
  }
}

TEST(GeReader, RefusesMessagesNestedBeyondTheLimit) {
  std::string deep;
  for (int k = 0; k < 10'000; ++k) deep += "attr { value { func { ";
  EXPECT_THAT(ReadError(Dump("id: 7", deep + std::string(30'000, '}'))),
              HasSubstr("limit of 100 messages deep"));
}

TEST(GeReader, RefusesTooManyNodesBeforeParsingAny) {
  std::string ops(2 * 4'000'001, '\0');
  for (std::size_t k = 0; k < ops.size(); k += 2) ops[k] = '\x32';
  EXPECT_THAT(ReadError(WireField(7, ops)), HasSubstr("limit of 4000000 nodes"));
}

TEST(GeReader, RefusesAnOnnxViewAndNamesTheFileToUse) {
  EXPECT_THAT(ErrorOf(ReadBytes("ir_version: 4\ngraph { node { op_type: \"ge:Data\" } }",
                                "dumps/ge_onnx_00000012_graph_1_Build.pbtxt")),
              AllOf(HasSubstr("lacks output names"), HasSubstr("ge_proto_00000012_graph_1_Build.txt")));
}

TEST(GeReader, WarnsOfWhatItPassesOver) {
  EXPECT_THAT(Read(Dump("x:0", "x")).warnings, ElementsAre(HasSubstr("in: input 'x' of 'f' names no port")));
  const std::string unused = Replaced(kCall, "\"inner\"", "\"\"");
  EXPECT_THAT(Read(unused).warnings, ElementsAre(HasSubstr("no node runs are left alone: 'inner'")));
  EXPECT_EQ(Convert(unused, Format::kGeText), unused);
  EXPECT_THAT(ReadError(Replaced(unused, "\"Const\"", "5")), HasSubstr("in:7: Expected string"));
}

TEST(GeWriter, ChangesOnlyWhatADeletionTouches) {
  Document document = Read(kDump);
  EXPECT_EQ(Write(document, Format::kGeText), kDump);
  DeleteCopy(document.graph, "m");
  std::string expected =
      Dump("  op { name: \"m\" type: \"TensorMove\" input: \"f:0\" input_desc {} output_desc {} }\n", "");
  expected = Replaced(Replaced(expected, "m:0", "f:0"), "m:0", "f:0");
  EXPECT_EQ(Write(document, Format::kGeText), expected);

  Document binary = Read(Convert(kDump, Format::kGeBinary));
  DeleteCopy(binary.graph, "m");
  EXPECT_EQ(Write(binary, Format::kGeBinary), Convert(expected, Format::kGeBinary));
  EXPECT_EQ(Write(document, Format::kGeBinary), Write(binary, Format::kGeBinary));
}

TEST(GeWriter, CarriesWeightsThroughBothEncodings) {
  const std::string weights(5000, 'w');
  Document document = Read(Dump("\\001", weights));
  document.graph.AddControl({document.graph.Find("x"), document.graph.Find("w")});
  const std::string text = Convert(Write(document, Format::kGeBinary), Format::kGeText);
  EXPECT_THAT(text,
              AllOf(HasSubstr(weights + R"(\377\"})"), HasSubstr("input: \"x:-1\""), HasSubstr("f: 0.5")));
}

TEST(GeWriter, KeepsNewerFieldsOrWarns) {
  const ScratchFolder folder;
  Document text =
      Read(Replaced(Dump("DT_FLOAT16", "DT_FLOAT3"), "input: \"m:0\"", "input: \"m:0\" fused { by: [] }"));
  EXPECT_THAT(text.warnings, ElementsAre(HasSubstr("DT_FLOAT3, fused")));
  DeleteCopy(text.graph, "m");
  EXPECT_THAT(Write(text, Format::kGeText),
              AllOf(HasSubstr("DT_FLOAT3"), HasSubstr("\"f:0\" fused { by: [] }")));
  EXPECT_THAT(Must(WriteFile(text, folder / "a.txt")), IsEmpty());
  EXPECT_THAT(Must(WriteFile(text, folder / "a.air")), ElementsAre(HasSubstr("left out: DT_FLOAT3, fused")));
  EXPECT_THAT(Must(WriteFile(text, folder / "a.graph")), ElementsAre(HasSubstr("leaves out weights")));

  const Document binary =
      Read(WireField(7, WireField(6, WireField(1, "k") + WireField(2, "NoOp") + WireField(99, "new"))));
  EXPECT_THAT(Write(binary, Format::kGeBinary), HasSubstr(WireField(99, "new")));
  EXPECT_THAT(Must(WriteFile(binary, folder / "b.txt")), ElementsAre(HasSubstr("unknown are left out")));
  EXPECT_EQ(PrintNotation(Must(ReadFile(folder / "b.txt")).graph), "k = NoOp()\n");
}

TEST(GeWriter, KeepsTheOrderOfConsumers) {
  Graph graph = Must(ParseNotation("x = Data(0); m = TensorMove(x); a = F(m); b = F(x); c = F(x)"));
  graph.Connect({graph.Find("b"), 0}, {graph.Find("x"), 0});
  Document document = Read(Write(Document{graph}, Format::kGeText));
  EXPECT_THAT(Consumers(document.graph, "x"), ElementsAre("m", "c", "b"));
  DeleteCopy(document.graph, "m");
  EXPECT_THAT(Consumers(Read(Write(document, Format::kGeText)).graph, "x"), ElementsAre("c", "b", "a"));
}

TEST(GeWriter, WritesOverridesOnlyOnRequest) {
  const std::string text = WithOptions(Level("SessionOptions", kPairOption, "0,0"));
  Document document = Read(text, {.overrides = {{std::string(kDonateOption), "0"}}});
  EXPECT_EQ(Write(document, Format::kGeText), text);
  document.write_overrides = true;
  for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
    EXPECT_EQ(Read(Write(document, format)).graph.options(), document.graph.options());
  }
  document.graph.SetOptions({});
  EXPECT_THAT(Read(Write(document, Format::kGeText)).graph.options(), IsEmpty());
}

TEST(GeWriter, WritesNewChangedAndRemovedNodesAndBodies) {
  Document document = Read(Convert(
      "x = Data(0); y = F(x); old = If(x) { k = Const() }; c = If(y) { j = Const() }", Format::kGeText));
  Graph& graph = document.graph;
  Node renamed = graph.node(graph.Find("x"));
  renamed.name = "input";
  graph.ReplaceNode(graph.Find("x"), renamed);
  graph.RemoveNode(graph.Find("old"));
  graph.SetBodyName(2, "then");
  graph.body_attributes(2).Set("_graph_unknown_flag", true);
  graph.AddNode(graph.AddBody(graph.Find("c")), {.name = "inner", .type = "NoOp"});
  graph.AddControl({graph.Find("y"), graph.AddNode(kRoot, {.name = "last", .type = "NoOp"})});
  for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
    EXPECT_EQ(AsNotation(Write(document, format)), PrintNotation(graph));
  }
}

TEST(GeWriter, GivesGesLoaderWhatItNeeds) {
  std::string text = Convert(R"(x = Data(0) -> float[2]
                                c = PartitionedCall(x) with (_input_memory_type = [1]) { d = Data(0); return d })",
                             Format::kGeText);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_THAT(text, HasSubstr(R"(type:"Data"input:""attr{key:"index"value{i:0}}input_desc{dtype:DT_FLOAT)"));
  EXPECT_THAT(text, HasSubstr("list{i:1val_type:VT_LIST_INT}"));
  EXPECT_THAT(text, HasSubstr(R"(subgraph_name:"c_body0"}attr)"));
  EXPECT_THAT(text, HasSubstr(R"(attr{key:"_parent_node_index"value{i:0}}input_desc)"));
  EXPECT_THAT(text, HasSubstr(R"(input_desc{layout:"ND"attr{key:"_parent_node_index"value{i:0}}})"));
}

// An .om file with a partition of weights before the model's.
std::string Om(std::string_view model, bool wide) {
  const auto number = [&](std::uint64_t value) {
    return std::string(reinterpret_cast<char*>(&value), wide ? 8 : 4);
  };
  const std::string body = number(2) + number(1) + number(0) + number(3) + number(0) + number(0) +
                           number(model.size()) + "www" + std::string(model);
  std::string header = "IMOD";
  header.resize(wide ? 184 : 76);
  header += number(body.size());
  header.resize(256);
  return header + body;
}

TEST(Om, FindsTheModelInBothKindsOfTable) {
  for (const bool wide : {false, true}) {
    const std::string file = Om(Convert(kDump, Format::kGeBinary), wide);
    EXPECT_EQ(AsNotation(file), kDumpAsNotation);
    EXPECT_THAT(ReadError(file.substr(0, file.size() - 1)), HasSubstr("the .om file is cut short"));
    EXPECT_THAT(ReadError(std::string(file).replace(80, 1, "\1")), HasSubstr("encrypted"));
  }
}

TEST(Om, ExpandsCompressedAttributes) {
  const std::string model = R"(graph { name: "main" op { name: "x" type: "Data" output_desc {}
      attr { key: "\000\001" value { i: 3 } } attr { key: "\000\002" value { i: 1 } } } }
    attr { key: "om_compress_version" value { i: 1 } }
    attr { key: "attr_name_enum" value { list { s: ["index", "original_type"] } } }
    attr { key: "attrs_use_string_value" value { list { b: [false, true] } } }
    attr { key: "attr_value_enum" value { list { s: ["unused", "Arg"] } } })";
  const auto om = [](const std::string& text) { return Om(Convert(text, Format::kGeBinary), true); };
  EXPECT_EQ(AsNotation(om(model)), "x = Data(3) with (original_type = \"Arg\")\n");
  EXPECT_THAT(Convert(om(model), Format::kGeText), Not(HasSubstr("om_compress_version")));
  EXPECT_THAT(ReadError(om(Replaced(model, "\\002", "\\002\\002"))),
              HasSubstr("entry 128, which is out of range"));
}

TEST(GeFiles, RefusesADamagedOpInAGraphThatNoNodeRuns) {
  EXPECT_THAT(
      ErrorOf(ReadFile(COPYPROOF_SOURCE_DIR "/corpus/fuzz/seeds/ge_text/damaged-op-in-unused-graph.txt")),
      HasSubstr(".txt:3: Expected integer"));
}

// Binary protobuf allows a field twice. Text does not.
TEST(GeFiles, WritesAFieldOnceThatARewiredBinaryOpGaveTwice) {
  Document document =
      Must(ReadFile(COPYPROOF_SOURCE_DIR "/corpus/fuzz/seeds/ge_binary/field-given-twice.air"));
  DeleteCopy(document.graph, "m");
  EXPECT_EQ(AsNotation(Write(document, Format::kGeText)), PrintNotation(document.graph));
}

}  // namespace
}  // namespace copyproof
