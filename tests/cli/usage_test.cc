// What all commands share: help, errors, exit codes, streams and files.
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "cli/command_line.h"
#include "cli/commands/commands.h"
#include "cli/show/text.h"
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using UsageTest = CommandTest;

TEST_F(UsageTest, EveryCommandHasHelpWithAnExample) {
  const Ran overview = Copyproof({"--help"});
  EXPECT_EQ(overview.exit, 0);
  for (const auto& command : AllCommands()) {
    const std::string name = command->Describe().name;
    const Ran help = Copyproof({name, "--help"});
    EXPECT_EQ(help.exit, 0);
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  copyproof " + name));
    EXPECT_THAT(overview.out, HasSubstr("  copyproof " + name));
  }
  EXPECT_EQ(Copyproof({"--version"}).out, "copyproof " COPYPROOF_VERSION "\n");
  EXPECT_EQ(Copyproof({}).exit, 2);
}

TEST_F(UsageTest, BadUsageAndBadInputExitWith2AndSayWhy) {
  Write("a.graph", kGuarded);
  Write("other.graph", "x = Data(0); f = Sqrt(x); r = Relu(f); w = Scatter(inout f); return r, w");
  Write("dangling.graph", "x = Data(0)\ny = Relu(nobody)\n");
  Write("cycle.graph", "a = Relu(b); b = Relu(a)");
  Write("short.txt", "graph { op { name: \"x\"");
  Write("bad.effects", "Gelu: wobbly\n");
  const Words files = Listing();
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"optimise"}, "'optimise' is not a command"},
      {{"optimize", "a.graph"}, "--output is required"},
      {{"optimize", "a.graph", "b.graph"}, "did not expect 'b.graph'"},
      {{"optimize", "a.graph", "-o", "b.graph", "--fast"}, "did not expect '--fast'"},
      {{"optimize", "a.graph", "-o", "b.graph", "--rules", "best"},
       "'best' is not one of basic, ge, maximal"},
      {{"optimize", "a.graph", "-o", "b.graph", "--add-edges"}, "--add-edges needs --rules maximal"},
      {{"optimize", "a.graph", "-o", "b.graph", "--budget", "-1"}, "'-1' is not a whole number"},
      {{"optimize", "a.graph", "-o", "b.graph", "--dump-smt", "a.graph"}, "cannot make the folder"},
      {{"optimize", "a.graph", "-o", "-"}, "cannot both go to standard output"},
      // The output is checked before the input is even opened.
      {{"optimize", "missing.graph", "-o", "b.onnx"}, "b.onnx: the extension tells the format"},
      {{"optimize", "missing.graph", "-o", "no/b.graph"}, "there is no folder 'no'"},
      {{"explain", "missing.graph", "--html", "a.graph"}, "must end in .html"},
      {{"optimize", "missing.graph", "-o", "b.graph"}, "missing.graph: cannot read"},
      {{"optimize", "dangling.graph", "-o", "b.graph"}, "dangling.graph:2"},
      {{"convert", "cycle.graph", "-o", "b.graph"}, "cycle"},
      {{"convert", "short.txt", "-o", "b.graph"}, "short.txt:1"},
      {{"explain", "a.graph", "--option", "donate"}, "write KEY=VALUE"},
      {{"explain", "a.graph", "--option", "ge.exec.inputReuseMemIndexes=x"}, "'x' is not an input number"},
      {{"explain", "a.graph", "--option", "ge.exec.outputReuseInputMemIndexes=0,9"}, "output 9"},
      {{"explain", "a.graph", "--effects", "bad.effects"}, "bad.effects:1"},
      {{"explain", "a.graph", "nobody"}, "no node is named 'nobody'"},
      {{"explain", "a.graph", "r"}, "its type is Relu"},
      {{"verify", "a.graph"}, "give two files, or one folder"},
      {{"verify", ".", "a.graph"}, "is a folder"},
      {{"verify", "-", "-"}, "only one"},
      {{"verify", "a.graph", "other.graph"}, "'f'"},
  };
  for (auto [words, message] : cases) {
    SCOPED_TRACE(fmt::format("{}", fmt::join(words, " ")));
    words.emplace_back("--json");
    const Ran ran = Copyproof(words);
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
    EXPECT_THAT(ran.json().at("error").get<std::string>(), HasSubstr(message));
    EXPECT_FALSE(ran.json().contains("verdict"));
  }
  EXPECT_EQ(Listing(), files);
}

TEST_F(UsageTest, AnExportedProgramOfAnyNameAndSizeIsSentToThePythonPackage) {
  const std::string header = "PK\x03\x04" + std::string(26, '\0');
  const std::string directory = "m/models/model.json m/archive_format";
  Write("model.air", header + directory);
  Write("a.graph", kGuarded);
  for (const Words& words : {Words{"explain", "model.air"}, Words{"optimize", "model.air", "-o", "b.graph"},
                             Words{"verify", "model.air", "a.graph"}, Words{"verify", "a.graph", "model.air"},
                             Words{"convert", "model.air", "-o", "b.graph"}}) {
    const Ran ran = Copyproof(words);
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr("python -m copyproof explain model.air\n"));
  }

  Write("large.pt2", header);
  std::filesystem::resize_file("large.pt2", std::uintmax_t{5} << 30);  // A hole, which takes no space.
  std::ofstream("large.pt2", std::ios::app) << directory;
  EXPECT_THAT(Copyproof({"explain", "large.pt2"}).err, HasSubstr("python -m copyproof explain large.pt2"));

  Write("compiled.pt2", header + "m/data/aotinductor/model/a.so m/archive_format");
  EXPECT_THAT(Copyproof({"explain", "compiled.pt2"}).err, HasSubstr("a zip that PyTorch saved"));
}

TEST_F(UsageTest, AnOptionTakesOneValueAndTheLastOfAKeyWins) {
  Write("a.graph", "x = Data(0); m = TensorMove(x); w = Scatter(inout m); r = Relu(w); return r");
  const Ran ran = Copyproof({"explain", "--option", "ge.exec.inputReuseMemIndexes=", "--option",
                             "ge.exec.inputReuseMemIndexes=0", "a.graph", "m", "--json"});
  EXPECT_EQ(ran.json().at("copies").at(0).at("verdict"), "proved");
}

TEST_F(UsageTest, WarnsOfAMisspeltReuseOption) {
  const Ran ran = Copyproof({"--json", "verify", kExample, kExample, "--option",
                             "ge.exec.inputReuseMemIndex=3", "--option", "ge.oo.level=O3"});
  EXPECT_THAT(ran.json().at("warnings").get<Words>(),
              ElementsAre(HasSubstr("did you mean ge.exec.inputReuseMemIndexes")));
}

TEST(CommandLineTest, AnInternalErrorIsLoudAndNoVerdict) {
  struct Faulty : Command {
    Usage Describe() override { return {.name = "faulty"}; }
    Exit Run(Context& context) override {
      context.json().Set("verdict", "proved");
      throw InternalError("the judges disagree");
    }
  };
  Commands commands;
  commands.push_back(std::make_unique<Faulty>());
  std::ostringstream out;
  std::ostringstream err;
  Console console(out, err);
  EXPECT_EQ(static_cast<int>(RunCommandLine(commands, {"faulty", "--json"}, console)), 4);
  EXPECT_THAT(err.str(), HasSubstr("INTERNAL ERROR: the judges disagree"));
  EXPECT_EQ(out.str(), "{\"error\":\"the judges disagree\",\"internal\":true}\n");
}

TEST_F(UsageTest, AGraphCanBePipedThrough) {
  Write("a.graph", "x = Data(0); f = Relu(x); m = TensorMove(f); return m");
  const Ran ran = Copyproof({"optimize", "-", "-o", "-"}, "a.graph");
  EXPECT_THAT(ran.err, HasSubstr("Deleted 1 copy"));
  Write("b.graph", ran.out);
  EXPECT_EQ(Copyproof({"verify", "a.graph", "b.graph", "--json"}).json().at("deleted"), Words{"m"});
}

TEST_F(UsageTest, AFullStandardOutputIsAnError) {
  const Ran ran = Await(Start({COPYPROOF_BINARY, "explain", kExample}, "/dev/null", "/dev/full"));
  EXPECT_EQ(ran.exit, 2);
  EXPECT_THAT(ran.err, HasSubstr("cannot write to standard output"));
}

TEST_F(UsageTest, ColourIsOnlyForATerminalThatWantsIt) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  const int held_open = open(ptsname(terminal), O_RDWR | O_NOCTTY);
  const auto shown = [&](const std::string& setting) {
    Await(Start({"env", "TERM=xterm", setting, COPYPROOF_BINARY, "verify", kExample, kExample}, "/dev/null",
                ptsname(terminal)));
    std::string line;
    for (char c = 0; c != '\n' && read(terminal, &c, 1) == 1;) line += c;
    return line;
  };
  EXPECT_THAT(shown("NO_COLOR="), HasSubstr("\x1b[32mproved\x1b[0m"));
  EXPECT_THAT(shown("NO_COLOR=1"), testing::StartsWith("proved"));
  EXPECT_THAT(Copyproof({"verify", kExample, kExample}).out, testing::StartsWith("proved"));
  close(held_open);
  close(terminal);
}

TEST_F(UsageTest, CtrlCWhileWritingLeavesTheOldFileOrAllOfTheNew) {
  std::string chain = "n0 = Data(0)\n";
  for (int k = 1; k <= 20000; ++k) chain += fmt::format("n{} = Relu(n{})\n", k, k - 1);
  Write("a.graph", chain);
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "whole.txt"}).exit, 0);
  Write("results/b.txt", "old");
  pollfd watch = {.fd = inotify_init1(IN_CLOEXEC), .events = POLLIN};
  ASSERT_GE(inotify_add_watch(watch.fd, "results", IN_MODIFY | IN_CREATE), 0);
  const pid_t child = Start({COPYPROOF_BINARY, "convert", "a.graph", "-o", "results/b.txt"});
  EXPECT_EQ(poll(&watch, 1, 60000), 1);
  kill(child, SIGINT);
  EXPECT_THAT(Await(child).exit, AnyOf(128 + SIGINT, 0));
  close(watch.fd);
  EXPECT_THAT(Listing("results"), ElementsAre("b.txt"));
  const std::string left = Read("results/b.txt");
  EXPECT_TRUE(left == "old" || left == Read("whole.txt")) << left.size() << " bytes";
}

TEST_F(UsageTest, NamesCannotControlTheTerminalOrBreakTheJson) {
  Write("a.graph", R"(x = Data(0); f = Transpose(x); "r\x1b[2J\n" = Relu(f); "m\xff\x07" = TensorMove(f)
                      w = Scatter(inout "m\xff\x07"); return "r\x1b[2J\n", w)");
  for (Words words : {Words{"explain", "a.graph"}, Words{"optimize", "a.graph", "-o", "b.graph"}}) {
    const Ran ran = Copyproof(words);
    EXPECT_THAT(ran.out, HasSubstr(R"(m\xff\x07)"));
    EXPECT_THAT(ran.out + ran.err, Not(AnyOf(HasSubstr("\x1b"), HasSubstr("\x07"), HasSubstr("\xff"))));
    words.emplace_back("--json");
    EXPECT_EQ(Copyproof(words).json().at("copies").at(0).at("name"), "m\uFFFD\x07");
  }
  EXPECT_THAT(Copyproof({"explain", "a.graph", "\x1b[2J"}).err, HasSubstr(R"('\x1b[2J')"));
}

TEST(TextTest, EscapesOnlyWhatIsNotText) {
  EXPECT_EQ(Printable("层/a b:0"), "层/a b:0");
  EXPECT_EQ(Printable("\xc2\x9b\xe2\x80\xae"), R"(\u009b\u202e)");
  EXPECT_EQ(Printable("\xc0\x80 \xed\xa0\x80 \xe5\xb1"), R"(\xc0\x80 \xed\xa0\x80 \xe5\xb1)");
}

TEST(TextTest, ShortensBetweenCharacters) {
  EXPECT_EQ(Shortened("model/layer_17/copy", 19), "model/layer_17/copy");
  EXPECT_EQ(Shortened("model/layer_17/copy", 12), "mode…7/copy");
  EXPECT_EQ(Shortened("一二三四五六七八九十", 10), "一…八九十");
}

TEST(TextTest, TellsSizesAndLists) {
  EXPECT_EQ(SizeText(std::nullopt), "unknown size");
  EXPECT_EQ(SizeText(1023), "1023 B");
  EXPECT_EQ(SizeText(1536), "1.5 KiB");
  EXPECT_EQ(SizeText(~std::uint64_t{0}), "16.0 EiB");
  EXPECT_EQ(Listed({"a", "b", "c"}, 3), "a, b and c");
  EXPECT_EQ(Listed({"a", "b", "c", "d"}, 3), "a, b and 2 more");
}

}  // namespace
}  // namespace copyproof::cli
