// What a GE file says beyond its edges and markers: descriptions, types of copies, output lists, torchair.
#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/bytes/files.h"
#include "tests/formats/support.h"

namespace copyproof {
namespace {

using Digests = decltype(Description::attributes);
using testing::Key;

const Node& Named(const Document& document, std::string_view name) {
  return document.graph.node(document.graph.Find(name));
}

std::string Attr(std::string_view key, std::string_view value) {
  return fmt::format(R"(attr {{ key: "{}" value {{ {} }} }} )", key, value);
}

std::string Op(std::string_view type, std::string_view fields) {
  return fmt::format(R"(op {{ name: "n" type: "{}" {} }})", type, fields);
}

Digests DigestsOf(std::string file) {
  return Named(Read(std::move(file)), "n").description.pointer->attributes;
}

std::string Torchair(std::string_view name) {
  return Must(ReadWholeFile(fmt::format(COPYPROOF_SOURCE_DIR "/corpus/torchair/{}", name)));
}

TEST(NamedWrites, OutliveTheirNamesInTheNotation) {
  const std::string file = R"(
    op { name: "x" type: "Const" output_desc {} }
    op { name: "n" type: "ApplyAdam" input: "x:0" input: "x:0" input: "x:0" input: "x:0"
         input_desc { name: "grad" } input_desc { name: "var" } input_desc { name: "m" } input_desc { name: "v" } })";
  const Graph graph = Read(AsNotation(file)).graph;
  for (std::uint32_t k = 1; k < 4; ++k) EXPECT_TRUE(graph.writes({graph.Find("n"), k})) << k;
}

TEST(Digests, TellEveryValueFromEveryOtherInBothEncodings) {
  const std::string weights(5000, 'w');
  const std::vector<std::string> values = {"i: 0",
                                           "i: 1",
                                           "dt: 1",
                                           "b: true",
                                           "f: 0.1",
                                           "f: 0",
                                           "f: -0.0",
                                           "f: nan",
                                           "s: 'a'",
                                           "list {}",
                                           "list { i: [0, 1] }",
                                           "list { i: [1, 0] }",
                                           "list { s: ['a', 'b'] }",
                                           "list { s: ['ab', ''] }",
                                           "list_list_int { list_list_i { list_i: [1, 2] } }",
                                           "list_list_int { list_list_i: [{ list_i: 1 }, { list_i: 2 }] }",
                                           "func { " + Attr("a", "i: 1") + "}",
                                           "func { " + Attr("a", "i: 2") + "}",
                                           "t { data: 'a' }",
                                           "t { desc { dtype: DT_INT8 } data: 'a' }",
                                           "t { data: '" + weights + "a' }",
                                           "t { data: '" + weights + "b' }",
                                           "g { op { name: 'a' id: 1 input_desc {} } }"};
  std::set<Digests> seen;
  for (const std::string& value : values) {
    const std::string text = Op("F", Attr("a", value));
    EXPECT_TRUE(seen.insert(DigestsOf(text)).second) << value;
    EXPECT_EQ(DigestsOf(text), DigestsOf(Convert(text, Format::kGeBinary))) << value;
  }
}

TEST(Digests, PassOverWhatGeRewrites) {
  const std::string a = Attr("a", "list { i: 1 }");
  const std::string b = Attr("b", "t { desc {} data: 'w' }");
  const std::string rewritten = Attr("b", "t { desc { has_out_attr: true } data: 'w' }") + Attr("a", "i: 5") +
                                Attr("a", "list { i: 1 val_type: VT_LIST_INT }") + Attr("_private", "i: 1") +
                                Attr("reference", "b: false");
  EXPECT_EQ(DigestsOf(Op("F", a + b + Attr("c", "func {" + a + b + "}"))),
            DigestsOf(Op("F", Attr("c", "func {" + b + a + "}") + rewritten)));
  EXPECT_THAT(DigestsOf(Op("F", Attr("index", "i: 0") + a)), ElementsAre(Key("a"), Key("index")));
  EXPECT_THAT(DigestsOf(Op("Data", Attr("index", "i: 0"))), IsEmpty());
  // A weight that is kept elsewhere still has a type.
  EXPECT_THAT(DigestsOf(Op("Const", Attr("value", "t { desc { shape { dim: 2 } } }"))),
              testing::ElementsAre(testing::Key("value.desc")));
}

TEST(Descriptions, HoldRealNamesAndStatedFormats) {
  Document document = Read(Op("F", R"(input_desc { name: "__input0" layout: "NCHW" }
      input_desc { name: "var" shape { dim: 2 } layout: "NHWC" } output_desc { name: "var" })"));
  for (int round = 0; round < 2; ++round) {
    const Node& node = Named(document, "n");
    EXPECT_EQ(node.description.operand(0)->name + node.description.operand(0)->format, "");
    EXPECT_EQ(node.description.operand(1)->name, "var");
    EXPECT_EQ(node.description.operand(1)->format, "NHWC");
    EXPECT_EQ(node.results[0].alias, 1);
    document = Read(Write(Document{document.graph}, Format::kGeText));  // Written afresh.
  }
}

TEST(GeWriter, SaysNoMoreAndNoLessThanTheNotation) {
  const std::string text = AsNotation(R"(x = Data(0) -> float[4]
      other = TensorMove(x) -> int8[2]
      untyped = TensorMove(x)
      same = TensorMove(x) converts -> float[4]
      u = Step(writes other, untyped, same))");
  for (const Format format : {Format::kGeText, Format::kGeBinary}) {
    const Document document = Read(Convert(text, format));
    EXPECT_EQ(PrintNotation(document.graph), text);
    EXPECT_FALSE(Named(document, "u").description.operand(0)->type.IsStated());
    EXPECT_TRUE(Named(document, "u").description.operand(2)->type.IsStated());
  }
}

TEST(CopyTypes, ComeFromTheSourceOrElseFromMeta) {
  const auto type = [](std::string_view source, std::string_view meta) {
    const Document document = Read(fmt::format(
        R"(op {{ name: "m" type: "TensorMove" input: "w:0" input_desc {{ dtype: DT_INT8 {} }}
                 output_desc {{ dtype: DT_FLOAT shape {{}} }} }}
           op {{ name: "w" type: "F" input: "k:0" input_desc {{ name: "a" }} output_desc {{ name: "a" }} }}
           op {{ name: "k" type: "Const" output_desc {{ {} }} }})",
        Attr("_meta", fmt::format("s: 'Tensor(dtype=torch.int8, shape=torch.Size([{}])'", meta)), source));
    EXPECT_FALSE(Named(document, "m").description.result(0)->type.IsStated());
    return Named(document, "m").results[0].type;
  };
  EXPECT_EQ(type("dtype: DT_INT8 shape { dim: 6 }", "2, 3"), (TensorType{"int8", {{6}}}));
  EXPECT_EQ(type("", "2, 3"), (TensorType{"int8", {{2, 3}}}));
  EXPECT_EQ(type("", "2*s0, Max(1, s1), 3"), (TensorType{"int8", {{-1, -1, 3}}}));
  EXPECT_EQ(type("", "").Bytes(), 1);
}

constexpr const char* kListed = R"(
  op { name: "k" type: "Const" output_desc {} }
  op { name: "f" type: "Neg" input: "k:0" input_desc {} output_desc {} }
  op { name: "m" type: "TensorMove" input: "f:0" input_desc {} output_desc {} }
)";
constexpr const char* kNetOutput =
    R"(op { name: "out" type: "NetOutput" input: "m:0" input_desc {} output_desc {} })";

TEST(OutputList, AddsWhatTheNetOutputLacks) {
  const std::string ops = std::string(kListed) + kNetOutput;
  EXPECT_EQ(Read(ops + R"(output: ["m:0", "out:0", "f:-1"])").graph.output_count(), 1);
  EXPECT_EQ(Read(ops + R"(output: ["f:0", "m:0"])").graph.output_count(), 2);
  const Document stale = Read(ops + R"(output: ["gone:0", "f:1"])");
  EXPECT_EQ(stale.graph.output_count(), 1);
  EXPECT_THAT(stale.warnings, ElementsAre(HasSubstr("'gone:0' in the output list")));
}

TEST(OutputList, IsWrittenBackAfterADeletion) {
  const std::string list = R"(output: "f:0" output: "m:0")";
  const std::string waits = Replaced(kListed, R"(input: "f:0")", R"(input: ["f:0", "k:-1"])");
  for (const auto& [ops, has_op] : {std::pair<std::string, bool>(kListed, false),
                                    {waits, true},
                                    {std::string(kListed) + kNetOutput, true}}) {
    const std::string text = fmt::format("graph {{ {} {} }}", list, ops);
    Document document = Read(text);
    EXPECT_EQ(Write(document, Format::kGeText), text);
    DeleteCopy(document.graph, "m");
    EXPECT_EQ(Write(document, Format::kGeText).find("NetOutput") != std::string::npos, has_op);
    for (const Format format : {Format::kGeText, Format::kGeBinary}) {
      const std::string written = Write(document, format);
      EXPECT_EQ(AsNotation(written), PrintNotation(document.graph));
      EXPECT_EQ(Convert(written, format), written);
    }
  }
}

TEST(Torchair, APbtxtGivesTheGraphOfItsTxt) {
  for (const std::string stage : {"dynamo_original", "dynamo_optimized"}) {
    Document text = Read(Torchair(stage + ".txt"));
    Document pbtxt = Read(Torchair(stage + ".pbtxt"));
    text.graph.SetBodyName(kRoot, "");
    EXPECT_EQ(PrintNotation(pbtxt.graph), PrintNotation(text.graph));
    for (const NodeId id : text.graph.Nodes()) {
      EXPECT_EQ(pbtxt.graph.node(id).description.pointer->attributes,
                text.graph.node(id).description.pointer->attributes);
    }
    EXPECT_TRUE(text.from_torchair && pbtxt.from_torchair);
    EXPECT_THAT(pbtxt.warnings, IsEmpty());
    EXPECT_EQ(Named(pbtxt, "TensorMove").results[0].type.Bytes(), 8 * 8 * 2048 * 128 * 2);
    EXPECT_EQ(Named(pbtxt, "Scatter").results[0].alias, 0);
    EXPECT_THAT(*Named(pbtxt, "Scatter").attributes.Get<std::string>(attr::kFxTensorName),
                HasSubstr("scatter_update"));

    DeleteCopy(pbtxt.graph, "TensorMove");
    const Document written = Read(Write(pbtxt, Format::kGeText));
    EXPECT_EQ(PrintNotation(written.graph), PrintNotation(pbtxt.graph));
    EXPECT_TRUE(written.from_torchair);
  }
}

TEST(Torchair, ReadsControlEdgesAndRefusesWhatOnlyLooksLikeAPbtxt) {
  const std::string text = R"(node { name: "a" op: "Const" attr { key: "[o]y" value { s: 'name: "y"\n' } } }
                              node { name: "b" op: "NoOp" input: "^a" })";
  EXPECT_THAT(AsNotation(text), HasSubstr("b = NoOp() after a"));
  EXPECT_THAT(ReadError(Replaced(text, "name: \"y\"", "dtype: ")),
              HasSubstr("in:1: node 'a': attribute '[o]y'"));
  EXPECT_THAT(ReadError(R"(node { name: "a" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } })"),
              HasSubstr("TensorFlow"));
  EXPECT_THAT(ReadError(R"(graph { node { name: "a" op_type: "ge:Data" } })"), HasSubstr("ONNX"));
}

TEST(GeReader, TellsWhoWroteTheFileAndItsOwnOptions) {
  const Document document =
      Read(Convert(R"(option ge.exec.inputReuseMemIndexes = "0"; x = Data(0))", Format::kGeText),
           {.replacement = Options()});
  EXPECT_FALSE(document.from_torchair);
  EXPECT_EQ(document.file_options, (Options{{std::string(kDonateOption), "0"}}));
  EXPECT_EQ(Read(Op("NoOp", "")).file_options, std::nullopt);
}

}  // namespace
}  // namespace copyproof
