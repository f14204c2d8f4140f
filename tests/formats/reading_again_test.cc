// What is not parsed again, because an earlier op or an earlier file had its bytes, must read the same.
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/formats/bytes/files.h"
#include "tests/formats/support.h"

namespace copyproof {
namespace {

constexpr std::string_view kGraph = R"(
x = Data(0) -> float[4]
y = Data(1) -> float[2]
a = TensorMove(x) -> float[4]
b = TensorMove(y)
c = TensorMove(a) -> float[4] pinned
u = ScatterUpdate(inout a, b) after c
v = ScatterUpdate(inout c, b)
f = PartitionedCall(u) {
  p = Data(0) -> float[4]
  m = TensorMove(p) -> float[4]
  return m
}
return f, v
)";

// All that a read gives, as text.
std::string Outcome(std::string bytes, const ReadSettings& settings = {}) {
  const Expected<Document> read = ReadBytes(std::move(bytes), "in", settings);
  if (!read) return read.error().message;
  std::string text =
      fmt::format("{}{} {}\n", PrintNotation(read->graph), read->warnings, read->from_torchair);
  for (const NodeId id : read->graph.Nodes()) {
    const auto& description = read->graph.node(id).description.pointer;
    if (!description) continue;
    text += fmt::format("{}", description->attributes);
    for (const auto* ports : {&description->operands, &description->results}) {
      for (const auto& [name, type, format] : *ports)
        text += fmt::format("{} {} {} {};", name, type.dtype, type.shape.value_or(std::vector{-9L}), format);
    }
  }
  // With no original, the writer shows the order of each port's consumers.
  return text + Write(Document{read->graph}, Format::kGeText);
}

TEST(SimilarFile, ChangesNoResultOfReadingAnEditedOrDamagedFile) {
  std::mt19937 random(1);
  for (const Format format : {Format::kGeText, Format::kGeBinary}) {
    const std::string file = Convert(std::string(kGraph), format);
    const Document first = Read(file);
    int readable = 0;
    for (int round = 0; round < 600; ++round) {
      Document edited = first;
      for (const char* copy : {"a", "b", "m"}) {
        if (random() % 2 == 0) DeleteCopy(edited.graph, copy);
      }
      std::string bytes = Write(edited, format);
      constexpr std::string_view kBytes = "01abxy \"\\";
      if (round % 8 != 0) bytes[random() % bytes.size()] = kBytes[random() % kBytes.size()];
      ASSERT_EQ(Outcome(bytes, {.similar = first.original}), Outcome(bytes)) << bytes;
      readable += ReadBytes(bytes, "in").has_value() ? 1 : 0;
    }
    EXPECT_GT(readable, 100);
  }
}

TEST(SimilarFile, LendsItsOpsButNotItsEdits) {
  const std::string file = Convert(std::string(kGraph), Format::kGeText);
  Document first = Read(file);
  DeleteCopy(first.graph, "a");
  const Document second = Read(file, {.similar = first.original, .keep_original = false});
  EXPECT_EQ(PrintNotation(second.graph), AsNotation(file));
  EXPECT_EQ(second.graph.node(0).description.pointer, first.graph.node(0).description.pointer);
  EXPECT_EQ(second.original, nullptr);
}

TEST(SimilarFile, HidesNoUnknownField) {
  const std::string file = R"(op { name: "n" type: "F" newer: 1 })";
  EXPECT_THAT(Read(file, {.similar = Read(file).original}).warnings, ElementsAre(HasSubstr("newer")));
}

TEST(OpsOfOneForm, KeepTheirOwnNamesInputsAndFaults) {
  const auto file = [](std::string_view name, std::string_view input, std::string_view id) {
    return fmt::format(R"(op {{ name: "x" type: "Const" output_desc {{}} }}
        op {{ name: "a" type: "F" input: "x:0" id: 1 input_desc {{}} output_desc {{}} }}
        op {{ name: "{}" type: "F" input: "{}" id: {} input_desc {{}} output_desc {{}} }})",
                       name, input, id);
  };
  EXPECT_THAT(AsNotation(file("b", "a:0", "2")), HasSubstr("b = F(a)"));
  EXPECT_THAT(AsNotation(file(R"(\142)", R"(\141:0)", "2")), HasSubstr("b = F(a)"));
  EXPECT_THAT(AsNotation(file(R"(b" "c)", "a:0", "2")), HasSubstr("bc = F(a)"));
  for (const char* id : {"09", "9999999999999999999", "\"2\"", "1.5"})
    EXPECT_THAT(ReadError(file("b", "a:0", id)), HasSubstr("in:3: ")) << id;
}

TEST(WriteCheck, SeesTheBytesAndCanKeepTheOldFile) {
  const ScratchFolder folder;
  const Document document = Read(std::string(kGraph));
  ASSERT_TRUE(WriteAtomically(folder / "out.air", "old"));
  const auto refuse = [](const std::string&, Format) -> Expected<void> { return Fail("refused"); };
  EXPECT_EQ(ErrorOf(WriteFile(document, folder / "out.air", refuse)), "refused");
  EXPECT_EQ(Must(ReadWholeFile(folder / "out.air")), "old");
  EXPECT_EQ(folder.entries(), 1);

  std::string seen;
  Must(WriteFile(document, folder / "out.air", [&](std::string bytes, Format format) -> Expected<void> {
    EXPECT_EQ(format, Format::kGeBinary);
    seen = std::move(bytes);
    return {};
  }));
  EXPECT_EQ(Must(ReadWholeFile(folder / "out.air")), seen);
  EXPECT_EQ(seen, Write(document, Format::kGeBinary));
}

}  // namespace
}  // namespace copyproof
