// Reading and `optimize` give the same for any number of jobs. CI runs these under ThreadSanitizer too.
#include <fmt/format.h>

#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Enough ops for three threads. Layers 100 and 150 have an operator that no table knows.
std::string Layers() {
  std::string text = "h0 = Data(0) -> float[4]\n";
  for (int k = 0; k < 200; ++k) {
    text += fmt::format(
        "f{0} = Relu(h{0}) -> float[4]; m{0} = TensorMove(f{0}) -> float[4]; g{0} = {2}(m{0}) -> float[4]\n"
        "h{1} = PartitionedCall(g{0}) {{ p{0} = Data(0); e{0} = Exp(p{0}); n{0} = TensorMove(e{0}); return "
        "n{0} }}\n",
        k, k + 1, k == 100 || k == 150 ? "Mystery" : "Abs");
  }
  return text + "return h200\n";
}

class ParallelTest : public CommandTest {
 protected:
  static std::string LayersAs(const std::string& file) {
    Write("layers.graph", Layers());
    EXPECT_EQ(Copyproof({"convert", "layers.graph", "-o", file}).exit, 0);
    return Read(file);
  }

  static void AddToOp(std::string& text, std::string_view op, std::string_view fields) {
    text.insert(text.find(fmt::format("name: \"{}\"", op)), fmt::format("{} ", fields));
  }

  // Runs the command with one job and with three, and gives the outcome, without the times.
  static Ran Either(Words arguments, const std::string& output) {
    arguments.insert(arguments.end(), {"-o", output, "-j", ""});
    const auto run = [&](const char* jobs) {
      arguments.back() = jobs;
      std::filesystem::remove(output);
      Ran ran = Copyproof(arguments);
      ran.out = ran.out.substr(0, ran.out.find("Time: "));
      return std::pair(ran, Read(output));
    };
    const auto [one, file_of_one] = run("1");
    const auto [three, file_of_three] = run("3");
    EXPECT_EQ(one.exit, three.exit);
    EXPECT_EQ(one.err, three.err);
    EXPECT_TRUE(one.out == three.out);
    EXPECT_TRUE(file_of_one == file_of_three);
    return three;
  }
};

TEST_F(ParallelTest, ReadingGivesOneGraph) {
  for (const std::string file : {"a.txt", "a.air"}) {
    LayersAs(file);
    EXPECT_EQ(Either({"convert", file}, "b.graph").exit, 0);
    EXPECT_THAT(Read("b.graph"), HasSubstr("n199 = TensorMove(e199)"));
  }
}

TEST_F(ParallelTest, ReadingNamesTheSameUnknownFields) {
  std::string text = LayersAs("a.txt");
  for (int k = 0; k < 20; ++k) AddToOp(text, fmt::format("f{}", 10 * k), fmt::format("new_{}: 1", 29 - k));
  AddToOp(text, "e199", "attr_groups {}");
  Write("a.txt", text);
  EXPECT_THAT(Either({"convert", "a.txt"}, "b.graph").err,
              HasSubstr("no effect: new_10, new_11, new_12, new_13, new_14, new_15, new_16, new_17\n"));
}

TEST_F(ParallelTest, ReadingMeetsTheSameFaultFirst) {
  // A body comes late in the file, and is read right after its wrapper.
  const std::string sound = LayersAs("a.txt");
  for (const auto& [fault, message] : {std::pair("id: x", "Expected integer, got: x"),
                                       {"input: \"p3:x\"", "node 'e3': input 'p3:x' does not end"}}) {
    std::string text = sound;
    AddToOp(text, "f150", "id: y");
    AddToOp(text, "e3", fault);
    Write("a.txt", text);
    const Ran ran = Either({"convert", "a.txt"}, "b.graph");
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
}

TEST_F(ParallelTest, OptimizeGivesOneOutput) {
  LayersAs("a.txt");
  for (const char* output : {"b.txt", "b.graph"}) {
    const Ran ran = Either({"optimize", "a.txt", "--rules", "maximal"}, output);
    EXPECT_EQ(ran.exit, 0);
    EXPECT_THAT(ran.out, AllOf(HasSubstr("Deleted 400 copies"), HasSubstr("The checker confirmed")));
  }
}

TEST_F(ParallelTest, OptimizeTakesBackWhatThePassDidAheadOfARejection) {
  LayersAs("a.txt");
  const Ran ran = Either({"optimize", "a.txt", "--rules", "maximal", "--strict"}, "b.txt");
  EXPECT_EQ(ran.exit, 3);
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("rejected m100"), HasSubstr("rejected m150"), HasSubstr("Deleted 398 copies")));
  EXPECT_THAT(Read("b.txt"), AllOf(HasSubstr("\"m100\""), HasSubstr("\"m150\""), Not(HasSubstr("\"m151\""))));
}

}  // namespace
}  // namespace copyproof::cli
