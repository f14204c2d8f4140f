// The kinds of .om file that hold their graph differently from an ordinary one.
#include "tests/formats/support.h"

namespace copyproof {
namespace {

constexpr const char* kFirst = "x = Data(0)\nreturn x\n";
constexpr char kOrdinary = 0;
constexpr char kFlowOrHiai = 3;
constexpr char kBundle = 5;

struct Partition {
  std::uint32_t type = 0;
  std::string bytes;
};

std::string Number(std::uint64_t value, std::size_t width) {
  return std::string(reinterpret_cast<const char*>(&value), width);
}

std::string Container(char type, std::size_t width, const std::vector<Partition>& partitions) {
  std::string body = Number(partitions.size(), width);
  for (const Partition& p : partitions)
    body += Number(p.type, width) + Number(0, width) + Number(p.bytes.size(), width);
  for (const Partition& p : partitions) body += p.bytes;
  std::string header = "IMOD";
  header.resize(256);
  header[82] = type;
  if (type == kBundle) return header.replace(184, 8, Number(256 + body.size(), 8)) + body;
  return header.replace(76, 4, Number(body.size(), 4)) + body;
}

Partition Model(const char* notation) { return {0, Convert(notation, Format::kGeBinary)}; }

TEST(Om, TellsHiaisTableFromAFlowModels) {
  for (const std::size_t width : {4, 8}) {
    EXPECT_EQ(AsNotation(Container(kFlowOrHiai, width, {Model(kFirst)})), kFirst);
    EXPECT_EQ(AsNotation(Container(kFlowOrHiai, width, {{1, "weights"}, Model(kFirst)})), kFirst);
  }
}

TEST(Om, ReadsTheFirstModelOfABundleAndSaysSo) {
  const auto member = [](const char* notation) {
    return Partition{24, Container(kOrdinary, 4, {Model(notation)})};
  };
  const Partition variables = {25, Number(0, 8)};
  const std::string two = Container(kBundle, 8, {variables, member(kFirst), member("y = Const()")});
  EXPECT_EQ(AsNotation(two), kFirst);
  const auto warns = testing::Contains(HasSubstr("a bundle of 2 models"));
  EXPECT_THAT(Read(two).warnings, warns);
  EXPECT_THAT(Read(Container(kBundle, 8, {member(kFirst)})).warnings,
              Not(testing::Contains(HasSubstr("bundle"))));
  EXPECT_THAT(ReadError(two.substr(0, two.size() - 1)), HasSubstr("cut short"));
  EXPECT_THAT(ReadError(Container(kBundle, 8, {variables})), HasSubstr("holds no graph"));
}

}  // namespace
}  // namespace copyproof
