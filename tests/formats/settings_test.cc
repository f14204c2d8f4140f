// Options and declarations that have no effect are not passed over in silence.
#include <fmt/format.h>

#include "graph/formats/effects.h"
#include "graph/formats/nearest_name.h"
#include "tests/formats/support.h"

namespace copyproof {
namespace {

constexpr const char* kGraph = "x = Data(0); w = CacheUpdate(x); return w";

std::string WithOption(std::string_view key, std::string_view value) {
  return fmt::format("option {} \"{}\"\n{}", key, value, kGraph);
}

TEST(NearestName, CountsEditsWhateverTheCase) {
  EXPECT_EQ(EditDistance("Kitten", "sITTING"), 3);
  EXPECT_EQ(EditDistance("", "abc"), 3);
  EXPECT_EQ(NearestName("relu6", std::vector<std::string>{"Gelu", "Relu"}), "Relu");
  EXPECT_EQ(NearestName("a", std::vector<std::string>{}), "");
}

TEST(Settings, AMisspeltOptionGetsTheNearestName) {
  const std::map<std::string, std::string_view> slips = {
      {"ge.exec.inputReuseMemIndices", kDonateOption},
      {"GE.EXEC.INPUTREUSEMEMINDEXES", kDonateOption},
      {"inputResueMemIndexes", kDonateOption},
      {"ge.exec.output_reuse_input_mem_indexes", kPairOption},
      {"ge.outputReuseInputMemIndex", kPairOption}};
  for (const auto& [key, meant] : slips) {
    const auto warns = ElementsAre(fmt::format("in: option {} has no effect; did you mean {}?", key, meant));
    EXPECT_THAT(Read(WithOption(key, "0")).warnings, warns);
    EXPECT_THAT(Read(kGraph, {.overrides = {{key, "0"}}}).warnings, warns);
  }
}

TEST(Settings, GesOtherOptionsGetNoWarning) {
  for (const char* key : {"ge.exec.outputReuseMemIndexes", "ge.exec.disableReuseMemory", "ge.inputShape",
                          "ge.exec.reuseZeroCopyMemory", "ge.exec.hostInputIndexes"}) {
    EXPECT_THAT(Read(WithOption(key, "0")).warnings, IsEmpty()) << key;
  }
}

TEST(Settings, ADonationOutOfRangeIsAnErrorOnlyInAnOverride) {
  const Document document = Read(WithOption(kDonateOption, "0,3"));
  EXPECT_THAT(document.warnings, ElementsAre(HasSubstr("input 3 is out of range")));
  EXPECT_THAT(document.graph.reuse().donated, ElementsAre(0));
  EXPECT_THAT(Read(kGraph, {.replacement = document.graph.options()}).warnings, IsEmpty());
  EXPECT_THAT(ErrorOf(ReadBytes(kGraph, "in", {.overrides = {{std::string(kDonateOption), "3"}}})),
              HasSubstr("input 3 is out of range"));
}

TEST(Settings, ADeclarationThatMatchesNoNodeGetsTheNearestType) {
  const auto warnings = [](const char* graph, const char* effects) {
    return Read(graph, {.operators = std::make_shared<OperatorTable>(Must(ParseEffects(effects, "e")))})
        .warnings;
  };
  EXPECT_THAT(
      warnings(kGraph, "\nCacheupdate: inout 0"),
      ElementsAre("in: no node has the type Cacheupdate, which e:2 declares; the nearest type here is "
                  "CacheUpdate"));
  EXPECT_THAT(warnings(kGraph, "# Empty."), ElementsAre(HasSubstr("declares nothing")));
  EXPECT_THAT(warnings(kGraph, "CacheUpdate: inout 0"), IsEmpty());
  EXPECT_THAT(warnings(R"(y = FrameworkOp() with (original_type = "Mine"))", "Mine: plain"), IsEmpty());
}

TEST(Settings, TheFilesOwnOptionsAreKeptApart) {
  const Options given = {{"a", "given"}};
  EXPECT_EQ(Read(kGraph, {.overrides = given}).file_options, std::nullopt);
  EXPECT_EQ(Read(WithOption("a", "own"), {.replacement = given}).file_options, (Options{{"a", "own"}}));
}

}  // namespace
}  // namespace copyproof
