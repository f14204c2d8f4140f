#include "graph/formats/bytes/files.h"

#include <csignal>
#include <cstdio>

#include <fmt/format.h>
#include <sys/resource.h>

#include "tests/formats/support.h"

namespace copyproof {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGraph = "\"输入\" = Data(0)\nm = TensorMove(\"输入\")\nreturn m\n";

// What a shell command prints, given `input`.
std::string Filtered(std::string_view input, std::string_view command) {
  const ScratchFolder folder;
  EXPECT_TRUE(WriteAtomically(folder / "in", input));
  const std::string line = fmt::format("cd '{}' && ({}) <in >out", (folder / "").string(), command);
  EXPECT_EQ(std::system(line.c_str()), 0) << command;
  return Must(ReadWholeFile(folder / "out"));
}

TEST(Decoding, TextReadsTheSameHoweverItWasSaved) {
  for (const Format format : {Format::kNotation, Format::kGeText}) {
    const std::string text = Convert(kGraph, format);
    for (const char* command :
         {R"(sed 's/$/\r/')", R"(tr '\n' '\r')", R"(printf '\357\273\277'; cat)",
          R"(sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16)", R"(printf '\376\377'; iconv -f UTF-8 -t UTF-16BE)",
          R"(printf '\357\273\277\357\273\277'; cat)", R"(printf '\n# A \033[1mnote\033[0m.\n'; cat)",
          R"(printf '\n\n# A note.\n'; sed 's/$/ # {/; G')"}) {
      EXPECT_EQ(AsNotation(Filtered(text, command)), kGraph) << command;
    }
  }
  EXPECT_THAT(ReadError("\xff\xfex"), HasSubstr("UTF-16 is cut short"));
}

TEST(Decoding, GeTextMayBePastedFromAPage) {
  EXPECT_EQ(AsNotation("graph\u00a0{\n\u00a0\u3000op { name:\u00a0\"a\u00a0b\" type: \"NoOp\" } }"),
            "\"a\u00a0b\" = NoOp()\n");
}

TEST(Decoding, TextThatIsWrittenBackReadsTheSame) {
  const std::string mark = "\xef\xbb\xbf";
  const std::string rest = " = Data(0)\nm = TensorMove(x)\nreturn m\n";
  // Without its mark, the last is one whole field of protobuf: a tag, the length 35, and as many bytes.
  for (const std::string& text : {mark + mark + "x" + rest, mark + "\xff\xfe = Const()\nx" + rest,
                                  "\r\n# \x1a\r\nx" + rest, mark + "\"a long name\x01\" = Const()\nx" + rest,
                                  mark + "\n#\x01 twelve bytes\nx=Data(0); return x\n"}) {
    EXPECT_EQ(AsNotation(Convert(text, Format::kNotation)), AsNotation(text));
  }
}

TEST(Decoding, TellsABinaryModelWhoseLengthsLookLikeComments) {
  const std::string name(35, 'n');
  const std::string op = "\n#" + name + "\x12\x08Variable";
  const std::string graph = "\n#" + name + "2" + static_cast<char>(op.size()) + op;
  const Document document = Read(graph);
  EXPECT_EQ(document.format, Format::kGeBinary);
  EXPECT_EQ(document.graph.node(0).name, name);
}

TEST(Decoding, EveryFormatMayBeCompressed) {
  for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
    for (const std::string tool : {"gzip", "xz"}) {
      const std::string bytes = Convert(kGraph, format);
      std::string packed = Filtered(bytes.substr(0, 9), tool) + Filtered(bytes.substr(9), tool);
      EXPECT_EQ(AsNotation(packed), kGraph);
      EXPECT_EQ(ReadError(packed.substr(0, packed.size() - 9)), "in: its " + tool + " data is cut short");
      packed[packed.size() - 6] ^= 1;
      EXPECT_EQ(ReadError(packed), "in: its " + tool + " data is damaged");
    }
  }
}

TEST(Decoding, PassesOverZerosAfterGzipAndNothingElse) {
  const std::string padded = Filtered(kGraph, "gzip") + std::string(512, '\0');
  EXPECT_EQ(AsNotation(padded), kGraph);
  EXPECT_EQ(ReadError(padded + "more"), "in: its gzip data is damaged");
}

TEST(Decoding, SaysWhatAFileOfAnotherToolIs) {
  for (const char* text :
       {"class GraphModule(torch.nn.Module):\r\n    def forward(self, x: \"f16[8]\"):\r\n",
        "ExportedProgram:\n    class GraphModule(torch.nn.Module):\n        def forward(self, x):\n",
        "GraphModule()\n\n\n\ndef forward(self, x):\n", "graph():\n    %x : [num_users=1] = placeholder"}) {
    EXPECT_THAT(ReadError(text), AllOf(HasSubstr("PyTorch FX"), HasSubstr("graph_dump")));
  }
  EXPECT_EQ(AsNotation("# def forward(self):\nx = Const()"), "x = Const()\n");
  const std::string zip = "PK\x03\x04" + std::string(26, '\0');
  EXPECT_THAT(ReadError(zip + "m/archive_format"), HasSubstr(".pt2"));
  EXPECT_THAT(ReadError(zip + "m/manifest.json"), HasSubstr("om2"));
  EXPECT_THAT(ReadError(zip + "dump.txt"), HasSubstr("this is a zip; unpack it"));
}

TEST(Decoding, RefusesContentThatUnpacksBeyondTheLimit) {
  const std::string mebibyte = Filtered(std::string(1 << 20, ' '), "gzip");
  std::string packed;
  for (int k = 0; k <= 1024; ++k) packed += mebibyte;
  EXPECT_THAT(ReadError(packed), HasSubstr("limit of 1 GiB"));
}

TEST(Files, ReadsTextAsItsMarkSaysAndGuessesNoEncoding) {
  const ScratchFolder folder;
  const auto text_of = [&](std::string_view bytes) {
    EXPECT_TRUE(WriteAtomically(folder / "in", bytes));
    return ReadTextFile(folder / "in");
  };
  EXPECT_EQ(Must(text_of("\ufeffé\r\n")), "é\n");
  EXPECT_EQ(Must(text_of(Filtered("é\r\n", "iconv -f UTF-8 -t UTF-16"))), "é\n");
  EXPECT_EQ(Must(text_of("\xe9\n")), "\xe9\n");
  EXPECT_THAT(ErrorOf(text_of("\xff\xfex")), HasSubstr("in: byte 2: its UTF-16 is cut short"));
}

TEST(Files, AnExtensionMatchesInAnyCase) {
  EXPECT_EQ(Must(FormatOfPath("a.Graph")), Format::kNotation);
  EXPECT_EQ(Must(FormatOfPath("A.TXT")), Format::kGeText);
  EXPECT_EQ(Must(FormatOfPath("a.AIR")), Format::kGeBinary);
}

TEST(Files, ReadsStandardInput) {
  const ScratchFolder folder;
  ASSERT_TRUE(WriteAtomically(folder / "in", kGraph));
  ASSERT_NE(std::freopen((folder / "in").c_str(), "r", stdin), nullptr);
  EXPECT_EQ(PrintNotation(Must(ReadFile("-")).graph), kGraph);
}

TEST(Files, WritesStandardOutputInTheFormatThatWasRead) {
  const std::string text = Convert(kGraph, Format::kGeText);
  testing::internal::CaptureStdout();
  const bool written = WriteFile(Read(text), "-") && WriteFile(Read(kGraph), "/dev/stdout");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), text + kGraph);
  EXPECT_TRUE(written);
}

TEST(Files, ErrorsNameTheFile) {
  const ScratchFolder folder;
  EXPECT_THAT(ErrorOf(ReadFile(folder / "absent")), HasSubstr("absent: cannot read: No such file"));
  EXPECT_THAT(ErrorOf(ReadFile(folder / "")), HasSubstr("Is a directory"));
  EXPECT_THAT(ErrorOf(WriteFile(Read(kGraph), folder / "no/a.txt")),
              HasSubstr("a.txt: cannot write: No such file"));
  EXPECT_THAT(ErrorOf(WriteFile(Read(kGraph), folder / "a.onnx")), HasSubstr("a.onnx: the name must end in"));
  EXPECT_EQ(folder.entries(), 0);
}

TEST(Files, RefusesAHugeFileUnread) {
  const ScratchFolder folder;
  ASSERT_TRUE(WriteAtomically(folder / "huge", ""));
  fs::resize_file(folder / "huge", std::uintmax_t{5} << 30);
  EXPECT_THAT(ErrorOf(ReadFile(folder / "huge")), HasSubstr("limit of 4 GiB"));
}

TEST(Files, ReplacingKeepsTheModeAndFollowsLinks) {
  const ScratchFolder folder;
  fs::create_symlink("file", folder / "link");
  ASSERT_TRUE(WriteAtomically(folder / "link", "old"));
  fs::permissions(folder / "file", fs::perms::owner_all);
  ASSERT_TRUE(WriteAtomically(folder / "link", "new"));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(Must(ReadWholeFile(folder / "file")), "new");
  EXPECT_EQ(fs::status(folder / "file").permissions(), fs::perms::owner_all);
  EXPECT_EQ(folder.entries(), 2);
}

// Each test's write goes wrong halfway.
class FailedWrite : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(WriteAtomically(file_, "old")); }
  void TearDown() override {
    EXPECT_THAT(Must(ReadWholeFile(file_)), testing::AnyOf("old", whole_is_allowed_ ? large_ : "old"));
    EXPECT_EQ(folder_.entries(), 1);
  }

  ScratchFolder folder_;
  fs::path file_ = folder_ / "file";
  std::string large_ = std::string(1 << 20, 'x');
  bool whole_is_allowed_ = false;
};

TEST_F(FailedWrite, ByItsProducerSpoilsNothing) {
  const auto written = StreamAtomically(file_, [&](const Sink& sink) -> Expected<void> {
    sink(large_);
    return Fail("no more");
  });
  EXPECT_THAT(ErrorOf(written), HasSubstr("file: cannot write: no more"));
}

TEST_F(FailedWrite, ForLackOfSpaceSpoilsNothing) {
  const auto write_with_little_space = [&] {
    const rlimit limit = {4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    std::fputs(ErrorOf(WriteAtomically(file_, large_)).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(write_with_little_space(), testing::ExitedWithCode(0), "cannot write: File too large");
}

TEST_F(FailedWrite, ByCtrlCLeavesNothingHalfWritten) {
  whole_is_allowed_ = true;  // Where files must have names, the signal waits for the write.
  const auto interrupted = [&](const Sink& sink) -> Expected<void> {
    sink(large_.substr(1));
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
    sink("x");
    return {};
  };
  EXPECT_EXIT((void)StreamAtomically(file_, interrupted), testing::KilledBySignal(SIGINT), "");
}

TEST(IncludeCheck, CatchesThePassIncludingItsJudge) {
  const std::string printed =
      Filtered("#include \"graph/graph.h\"\n#include \"verifier/prover.h\"\n",
               "mkdir reference; cat >reference/a.h; ! '" COPYPROOF_SOURCE_DIR "/scripts/check-includes' .");
  EXPECT_THAT(printed, AllOf(HasSubstr("reference/a.h:2: may not include verifier/prover.h"),
                             HasSubstr("1 forbidden")));
}

TEST(WriteCheck, ARefusalLeavesTheOldFileAndNoOther) {
  const ScratchFolder folder;
  const Document document = Read("x = Data(0)\n");
  Must(WriteFile(Read("old = Data(0)\n"), folder / "a.graph"));
  const auto refuse = [&](const std::string& bytes, Format) -> Expected<void> {
    EXPECT_EQ(folder.entries(), 1);
    return Fail(bytes);
  };
  for (const std::filesystem::path& path : {folder / "a.graph", folder / "b.graph", {"-"}, {"/dev/full"}})
    EXPECT_EQ(ErrorOf(WriteFile(document, path, refuse)), "x = Data(0)\n");
  EXPECT_EQ(Must(ReadWholeFile(folder / "a.graph")), "old = Data(0)\n");
  EXPECT_EQ(folder.entries(), 1);
}

}  // namespace
}  // namespace copyproof
